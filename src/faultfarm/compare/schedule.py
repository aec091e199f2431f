"""Which cases the next round runs. No choice made here can make an interval wrong."""

from collections.abc import Callable

from faultfarm.compare.analysis import Finding, Trial
from faultfarm.compare.statistics import FIRST_LOOK, ROUNDS_FOR_A_CHANGE, plain_estimate

Schedule = Callable[[Trial], list[str]]  # an empty list ends the trial

PROMISING_ALPHA = 0.05


def until_clear(budget: float) -> Schedule:
    """Everything at first; then what looks like a change; then whatever is still open."""

    def next_cases(trial: Trial) -> list[str]:
        if not trial.rounds:
            return list(trial.cases)
        alive = still_passing(trial)
        if len(trial.rounds) < FIRST_LOOK:
            return _cases(trial, {s.case for s in trial.series() if s.better} & alive)
        unsettled = [
            f for f in trial.findings() if f.verdict == "inconclusive" and f.series.case in alive
        ]
        promising = [f for f in unsettled if _is_promising(f, trial.min_effect)]
        cases = _cases(trial, {finding.series.case for finding in promising or unsettled})
        if fits(trial, cases, budget):
            return cases
        # A small budget must not hide a large change.
        owed = {f.series.case for f in promising if f.estimate.rounds < ROUNDS_FOR_A_CHANGE}
        return _cases(trial, owed) if len(trial.rounds) < ROUNDS_FOR_A_CHANGE else []

    return next_cases


def still_passing(trial: Trial) -> set[str]:
    """A case that failed is not run again: its failure is the result."""
    return set(trial.cases) - {
        case
        for done in trial.rounds
        for passed in done.samples.values()
        for case in done.cases
        if case not in passed
    }


def fits(trial: Trial, cases: list[str], budget: float) -> bool:
    at_most = min(r.seconds for r in trial.rounds if set(cases) <= set(r.cases))
    return sum(done.seconds for done in trial.rounds) + at_most <= budget


def _is_promising(finding: Finding, min_effect: float) -> bool:
    uncorrected = plain_estimate(finding.series.log_ratios, PROMISING_ALPHA)
    return uncorrected.excludes_one and uncorrected.is_beyond(min_effect)


def _cases(trial: Trial, wanted: set[str]) -> list[str]:
    return [case for case in trial.cases if case in wanted]
