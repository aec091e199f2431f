"""Which finds a race for less host CPU: ordinary emulation, or a deterministic guest?"""

import resource
from dataclasses import dataclass
from pathlib import Path

import click
from detection import first_catch

import faultfarm
from faultfarm.cli import options, run_command

REGRESSIONS = Path(__file__).parents[1] / "kernel/regressions"
# A regression, and the cases that could show it
TRIALS = (
    ("fork-no-vma-lock", "races/race-anonymous"),
    ("hugetlb-dontneed-race", "races/race-hugetlb-private-full"),
    ("hugetlb-migration-sigbus", "races/race-hugetlb-private-full"),
    ("mbind-no-vma-lock", "races/race-anonymous"),
    ("cow-stale-tlb", "races/race-file-private"),
    ("fork-no-vma-lock", "stress/churn-anonymous"),
    ("hugetlb-dontneed-race", "hugetlb/last-page-private"),
    ("mbind-no-vma-lock", "numa/spill-read"),
)
MODES = {"Ordinary": "no_deterministic", "Deterministic": "deterministic"}


@dataclass
class Tally:
    tries: int = 0
    catches: int = 0
    minutes: float = 0

    def add(self, *, is_caught: bool, seconds: float) -> None:
        self.tries, self.catches = self.tries + 1, self.catches + is_caught
        self.minutes += seconds / 60

    def __str__(self) -> str:
        return f"{self.catches} of {self.tries} | {self.catches / self.minutes:.1f}"


def _cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@click.command()
@click.option("--seeds", type=click.IntRange(1), default=6, show_default=True)
@options.archive
def race_rates(seeds: int, results: Path) -> None:
    """The CPU time includes the boot, and shrinking a failure."""
    click.echo(f"| Bug | Case |{''.join(f' {mode} | Catches a minute |' for mode in MODES)}")
    click.echo("|---" * 6 + "|")
    totals = {mode: Tally() for mode in MODES}
    for bug, case in TRIALS:
        kernel = {"patches": REGRESSIONS / f"{bug}.patch", "arches": "x86_64", "accel": "tcg"}
        # This builds the kernel, which is no part of the time.
        faultfarm.run(faultfarm.make_request(**kernel, keyword="smoke/shape"), results)
        tallies = {mode: Tally() for mode in MODES}
        for seed in range(1, seeds + 1):
            for mode, flag in MODES.items():
                cases = {"suites": case.partition("/")[0], "keyword": case, "seed": seed}
                request = faultfarm.make_request(**kernel, **cases, **{flag: True}, coverage="off")
                before = _cpu_seconds()
                catch = first_catch(faultfarm.run(request, results))
                seconds = _cpu_seconds() - before
                for tally in [tallies[mode], *[totals[mode]] * case.startswith("races/")]:
                    tally.add(is_caught=bool(catch), seconds=seconds)
                found = catch.reason.partition("\n")[0][:70] if catch else "missed"
                click.echo(f"{bug}, {mode}, seed {seed}, {seconds:.0f} s: {found}", err=True)
        click.echo(f"| {bug} | `{case}` | {' | '.join(map(str, tallies.values()))} |")
    click.echo(f"| All in `races` | | {' | '.join(map(str, totals.values()))} |")


if __name__ == "__main__":
    run_command(race_rates)
