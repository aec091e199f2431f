"""Comparisons of made-up kernels on a noisy, drifting host, through the real schedule and rule.

Run as a program, it prints the table in docs/reference/statistics.md.
"""

import math
import random

from faultfarm.compare.analysis import Trial
from faultfarm.compare.schedule import until_clear
from faultfarm.model.comparison import Round
from faultfarm.model.defaults import DEFAULT_BUDGET
from faultfarm.suites.schema import Case

RATE = {"rate": {"unit": "ops/s", "kind": "time", "better": "higher"}}
CASE = Case(name="any", command="t", metrics=RATE, per="operations")
BOOT_SECONDS, CASE_SECONDS = 3, 0.3


def heavy_tailed(dice):
    """Student's t with three degrees of freedom, and now and then a stall of the host."""
    stall = dice.expovariate(1 / 5) if dice.random() < 0.03 else 0
    return dice.gauss() / math.sqrt(dice.gammavariate(1.5, 2) / 3) - stall


def simulate(seed, *, slowdown=0.0, noise=0.05, cases=60, budget=DEFAULT_BUDGET):
    """The verdicts by metric. The first case of the new kernel is slower by `slowdown`."""
    dice, drift = random.Random(seed), 0.0
    trial = Trial("any", {f"case-{n}": CASE for n in range(cases)}, ["old", "new"], 0.03)
    while wanted := until_clear(budget)(trial):
        seconds = 2 * (BOOT_SECONDS + CASE_SECONDS * len(wanted))
        done = Round(arch="any", cases=wanted, seconds=seconds)
        for variant in dice.sample(trial.variants, 2):
            drift += noise * (dice.gauss() - 1) / 3  # the host wanders, and grows slower
            boot = drift + noise * heavy_tailed(dice) / 2
            done.samples[variant] = {
                case: {
                    "rate": math.exp(boot + noise * heavy_tailed(dice))
                    * (1 - slowdown * ((case, variant) == ("case-0", "new"))),
                    "operations": 1000,
                    # A count with two usual values is the worst case for Student's interval.
                    "pgfault": dice.choice([1000, 2000]) if case.endswith("7") else 1000,
                }
                for case in wanted
            }
        trial.rounds.append(done)
    return {f"{f.series.case}:{f.series.name}": f.verdict for f in trial.findings()}


def false_alarms(runs, **world):
    verdicts = (simulate(seed, **world).values() for seed in range(runs))
    return sum("better" in found or "worse" in found for found in verdicts) / runs


def power(runs, **world):
    return sum(simulate(seed, **world)["case-0:rate"] == "worse" for seed in range(runs)) / runs


if __name__ == "__main__":
    slowdowns = (0.05, 0.1, 0.2, 0.4)
    print("| Cases | Noise | False alarms |", *(f"{s:.0%} slower |" for s in slowdowns))
    print("|---" * (3 + len(slowdowns)) + "|")
    for cases, noise in ((60, 0.01), (60, 0.05), (3, 0.01), (3, 0.05)):
        world = {"cases": cases, "noise": noise}
        found = (f"{power(100, slowdown=s, **world):.0%} |" for s in slowdowns)
        print(f"| {cases} | {noise:.0%} | {false_alarms(400, **world):.1%} |", *found, flush=True)
