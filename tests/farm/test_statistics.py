"""What samples may, and may not, be called a change."""

import math
import random

import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from simulation import CASE, false_alarms, power

from faultfarm.compare.analysis import Trial
from faultfarm.compare.schedule import until_clear
from faultfarm.compare.statistics import FIRST_LOOK, estimate, plain_estimate
from faultfarm.compare.wording import cells
from faultfarm.model.comparison import Round, verdicts_of
from faultfarm.system.formatting import amount, change


def trial_of(old, new, rounds=8):
    """The same two sets of numbers in every round, but for a little noise in the rate."""
    trial = Trial("any", {"a": CASE}, ["old", "new"], min_effect=0.03)
    for number in range(rounds):
        base = {"rate": 100 + number % 2 / 100, "operations": 10_000}
        samples = {"old": {"a": base | old}, "new": {"a": base | new}}
        trial.rounds.append(Round(arch="any", cases=["a"], seconds=100, samples=samples))
    return trial


def measures(old, new, **more):
    return {measure.name: measure for measure in trial_of(old, new, **more).measures("emulated")}


def test_the_interval_is_students():
    logs = [0.1, 0.3, -0.2, 0.25, 0.4]
    expected = scipy.stats.ttest_1samp(logs, 0).confidence_interval(0.99)
    found = plain_estimate(logs, 0.01)
    assert (math.log(found.low), math.log(found.high)) == pytest.approx(tuple(expected))


def test_looking_after_every_round_fools_a_plain_interval_and_not_ours():
    def fooled(rule):
        dice = random.Random(1)
        runs = ([dice.gauss() for _ in range(40)] for _ in range(300))
        looks = range(FIRST_LOOK, 41)
        return sum(any(rule(run[:n], 0.05).excludes_one for n in looks) for run in runs) / 300

    assert fooled(estimate) <= 0.05 < 0.2 < fooled(plain_estimate)


def test_false_alarms_and_power_with_drift_and_heavy_tails():
    assert false_alarms(60, cases=10, budget=120) <= 0.05
    assert power(20, cases=10, slowdown=0.4) >= 0.8


@pytest.mark.parametrize(
    ("rate", "rounds", "verdict"),
    [(80, 8, "worse"), (120, 8, "better"), (102, 8, "same"), (80, 5, "inconclusive")],
)
def test_verdicts(rate, rounds, verdict):
    assert measures({}, {"rate": rate}, rounds=rounds)["rate"].verdict == verdict


def test_counters_are_judged_for_each_operation():
    busier = measures({"pgfault": 10_000}, {"pgfault": 20_000, "operations": 20_000})
    assert busier["pgfault"].verdict == "same"
    found = measures({"pgfault": 10_000}, {"pgfault": 20_000, "pswpin": 900})["pgfault"]
    assert (found.verdict, found.ratio, found.timing) == ("worse", pytest.approx(2), None)
    assert [levels.name for levels in found.moved] == ["pswpin"]


def test_tiny_and_zero_baselines():
    assert measures({"pgfault": 1}, {"pgfault": 19})["pgfault"].verdict == "same"
    found = measures({"pgfault": 0}, {"pgfault": 10_000})["pgfault"]
    assert (found.verdict, found.is_near_zero, round(found.ratio)) == ("worse", True, 500)
    assert measures({"rate": 0}, {"rate": 0})["rate"].verdict == "same"


def test_levels_agree_with_the_change():
    trial = trial_of({}, {})
    for done, (old, new) in zip(trial.rounds, [(100, 99), (101, 100), (50, 100)] * 3, strict=False):
        done.samples["old"]["a"]["rate"], done.samples["new"]["a"]["rate"] = old, new
    (found,) = trial.measures("emulated")
    assert found.after / found.before == pytest.approx(found.ratio)


def test_what_is_no_percentage_is_put_in_words():
    assert cells(measures({"pgfault": 10_000}, {"pgfault": 0})["pgfault"]) == ("-100%", "")
    assert cells(measures({"pgfault": 0}, {"pgfault": 10_000})["pgfault"]) == ("from 0", "")
    assert verdicts_of([measures({"pgfault": 0}, {"pgfault": 0})["pgfault"]]) == []
    noisy = trial_of({}, {}, rounds=3)
    noisy.rounds[0].samples["new"]["a"]["rate"] = 900
    assert cells(noisy.measures("emulated")[0])[1] == "too wide to tell"


def test_what_only_one_kernel_counts_is_not_judged():
    assert "mutex_waits" not in measures({}, {"mutex_waits": 5000})
    locks_off = {"vma_lock_retry": 0, "vma_lock_success": 0}
    assert "vma_lock_retry" not in measures(locks_off, locks_off | {"vma_lock_retry": 5000})


def test_a_spent_budget_still_confirms_a_large_change():
    assert until_clear(0)(trial_of({}, {"rate": 50}, rounds=5)) == ["a"]
    assert until_clear(0)(trial_of({}, {"rate": 50}, rounds=6)) == []
    late = trial_of({}, {"rate": 50}, rounds=4)
    late.rounds += [Round(arch="any", cases=[], seconds=100)] * 3
    assert until_clear(0)(late) == ["a"]
    assert until_clear(10_000)(trial_of({}, {}, rounds=3)) == []


@given(st.floats(-1e15, 1e15), st.floats(1e-12, 1e12))
def test_every_number_fits_its_column(value, ratio):
    assert len(amount(value)) <= 7
    assert len(change(ratio)) <= 6
