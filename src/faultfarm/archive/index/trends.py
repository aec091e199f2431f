"""Each metric of a branch over its recent runs, and the steps in it."""

import functools
import itertools
import statistics
from dataclasses import dataclass
from typing import NamedTuple

from faultfarm.archive.index.catalog import Branch, Catalog
from faultfarm.archive.index.metrics import Metric
from faultfarm.archive.index.run_summary import RunSummary
from faultfarm.archive.index.steps import MIN_EFFECT, steps_in
from faultfarm.model.costs import COST_METRICS
from faultfarm.model.defaults import DEFAULT_COST_EFFECT
from faultfarm.system.cache import digest


class TrendStep(NamedTuple):
    metric: Metric
    last: RunSummary  # at the old level
    first: RunSummary  # at the new one
    before: float
    after: float
    is_latest: bool  # of its metric's steps

    @property
    def ratio(self) -> float:
        return self.after / self.before

    @property
    def verdict(self) -> str:
        return "better" if (self.ratio > 1) == (self.metric.better == "higher") else "worse"


@dataclass(frozen=True)
class Trend:
    metric: Metric
    places: list[int]  # among the branch's recent runs
    values: list[float]
    steps: list[TrendStep]


def steps_on(catalog: Catalog, branch: Branch) -> list[TrendStep]:
    """The latest is first, and of those in one run the largest."""
    name, summaries = digest(branch.name, branch.setup), branch.recent
    found = catalog.store.memo(name, branch.stamp, lambda: _find_steps(catalog, branch))
    steps = [
        TrendStep(catalog.store.metric(number), summaries[last], summaries[first], *levels)
        for number, last, first, *levels in found
    ]
    return sorted(steps, key=lambda s: (s.first.started, max(s.ratio, 1 / s.ratio)), reverse=True)


def trends_on(catalog: Catalog, branch: Branch) -> list[Trend]:
    """The cases' own metrics, and those of the kernel's counters that have a step."""
    steps: dict[Metric, list[TrendStep]] = {}
    for step in reversed(steps_on(catalog, branch)):
        steps.setdefault(step.metric, []).append(step)
    return [
        Trend(metric, *_present(column), steps.get(metric, []))
        for number, column in _columns(catalog, branch).items()
        for metric in [catalog.store.metric(number)]
        if metric in steps or not metric.is_counter
    ]


@functools.lru_cache(1)
def _columns(catalog: Catalog, branch: Branch) -> dict[int, tuple[float | None, ...]]:
    runs = [catalog.store.readings(summary.id) for summary in branch.recent]
    numbers = sorted(set().union(*runs))
    rows = [map(readings.get, numbers) for readings in runs]
    return dict(zip(numbers, zip(*rows, strict=True), strict=True))


def _present(column: tuple[float | None, ...]) -> tuple[list[int], list[float]]:
    return list(itertools.compress(range(len(column)), column)), list(filter(None, column))


def _find_steps(catalog: Catalog, branch: Branch) -> list[tuple[object, ...]]:
    found: list[tuple[object, ...]] = []
    for number, column in _columns(catalog, branch).items():
        places, values = _present(column)
        is_cost = catalog.store.metric(number).name in COST_METRICS
        if splits := steps_in(values, DEFAULT_COST_EFFECT if is_cost else MIN_EFFECT):
            edges = itertools.pairwise([0, *splits, len(values)])
            levels = [statistics.median(values[start:end]) for start, end in edges]
            found += [
                (number, places[split - 1], places[split], before, after, split == splits[-1])
                for split, (before, after) in zip(splits, itertools.pairwise(levels), strict=True)
            ]
    return found
