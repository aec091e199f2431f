"""Verdicts for all the numbers of one architecture, corrected for how many there are."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from faultfarm.compare import statistics
from faultfarm.compare.functions import function_costs
from faultfarm.compare.series import Series, samples_of, series_of
from faultfarm.compare.statistics import ALPHA, FIRST_COUNT, FIRST_LOOK, Better, Estimate
from faultfarm.model.comparison import Change, FunctionCost, Levels, Measure, Round
from faultfarm.model.costs import COST_FLOOR, LEAST_SHARED_WRITES, SHARED_WRITES, Profile
from faultfarm.model.defaults import DEFAULT_COST_EFFECT
from faultfarm.model.run import Timing
from faultfarm.suites.schema import Case

# What "moved with it" takes. This describes a change and decides nothing.
MOVED_ALPHA, MOVED_EFFECT, MAX_MOVED = 0.01, 0.5, 4


@dataclass(frozen=True)
class SeriesVerdict:
    series: Series
    estimate: Estimate
    verdict: Change


@dataclass
class Trial:
    """The rounds so far on one architecture."""

    arch: str
    cases: Mapping[str, Case]
    variants: Sequence[str]  # the first is the baseline
    min_effect: float
    alpha: float = ALPHA
    rounds: list[Round] = field(default_factory=list)
    cost_effect: float = DEFAULT_COST_EFFECT
    is_counted: bool = False  # its guests are deterministic, and each round has a new seed
    spent: float = 0  # seconds of the budget, on this architecture's other cases
    # One for each round, by variant, case and metric
    profiles: dict[tuple[str, str, str], list[Profile]] = field(default_factory=dict)

    @property
    def first_look(self) -> int:
        return FIRST_COUNT if self.is_counted else FIRST_LOOK

    def effect_for(self, series: Series) -> float:
        if series.is_cost and series.name == SHARED_WRITES:
            return max(
                self.cost_effect, LEAST_SHARED_WRITES / max(series.levels().before, COST_FLOOR)
            )
        return self.cost_effect if series.is_cost else self.min_effect

    def series(self) -> list[Series]:
        baseline, *others = self.variants
        return [
            series
            for name, case in self.cases.items()
            for variant in others
            for series in series_of(
                name, case, variant, samples_of(self.rounds, name, baseline, variant)
            )
        ]

    def findings(self) -> list[SeriesVerdict]:
        return self._judge(self.series())

    def _judge(self, everything: list[Series]) -> list[SeriesVerdict]:
        judged = [series for series in everything if series.better]
        # Counters outnumber the cases' own metrics, and would take their power.
        families = Counter(series.is_counter for series in judged)
        findings = []
        for series in judged:
            if series.better and len(series.pairs) >= self.first_look:
                alpha = self.alpha / len(families) / families[series.is_counter]
                findings.append(self._verdict_on(series, series.better, alpha))
        return findings

    def _verdict_on(self, series: Series, better: Better, alpha: float) -> SeriesVerdict:
        found, effect = statistics.estimate(series.log_ratios, alpha), self.effect_for(series)
        if not self.is_counted:
            return SeriesVerdict(series, found, statistics.verdict(found, better, effect))
        # Only a change can be a false alarm, so only a change needs the corrected interval.
        own = statistics.plain_estimate(series.log_ratios, ALPHA)
        verdict = statistics.verdict(found, better, effect)
        return SeriesVerdict(series, own, "same" if own.is_within(effect) else verdict)

    def _functions_of(self, series: Series) -> list[FunctionCost]:
        names = (self.variants[0], series.variant)
        return function_costs(
            *(self.profiles.get((n, series.case, series.name), []) for n in names)
        )

    def measures(self, timing: Timing | None) -> list[Measure]:
        everything = self.series()
        findings = self._judge(everything)
        changed = [f.series for f in findings if f.verdict in ("better", "worse")]
        return [
            Measure(
                **series.levels().model_dump(),
                metric=f"{series.case}:{series.name}",
                case=series.case,
                arch=self.arch,
                variant=series.variant,
                ratio=finding.estimate.ratio,
                interval=(finding.estimate.low, finding.estimate.high),
                verdict=finding.verdict,
                rounds=finding.estimate.rounds,
                is_counter=series.is_counter,
                timing=timing if series.is_time else None,
                moved=_moved_with(series, everything, changed) if series in changed else [],
                functions=self._functions_of(series),
            )
            for finding in findings
            for series in [finding.series]
        ]


def _moved_with(own: Series, everything: list[Series], changed: list[Series]) -> list[Levels]:
    moved = []
    for other in everything:
        if other.is_counter and (other.case, other.variant) == (own.case, own.variant):
            found = statistics.plain_estimate(other.log_ratios, MOVED_ALPHA)
            if found.excludes_one and found.is_beyond(MOVED_EFFECT) and other not in changed:
                moved.append((-abs(math.log(found.ratio)), other.name, other.levels()))
    return [levels for *_, levels in sorted(moved)[:MAX_MOVED]]
