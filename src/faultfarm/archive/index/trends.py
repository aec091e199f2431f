"""Each metric of a branch over its recent runs, and the steps in it."""

import functools
import itertools
import math
import statistics
from dataclasses import dataclass
from typing import NamedTuple

from faultfarm.archive.index.catalog import Branch, Catalog
from faultfarm.archive.index.metrics import Metric, work_metric
from faultfarm.archive.index.run_summary import RunSummary
from faultfarm.archive.index.steps import MIN_EFFECT, MIN_RUNS, steps_in
from faultfarm.model.comparison import FLOOR_EVENTS, FLOOR_PER_OPERATION
from faultfarm.model.costs import COST_FLOOR, COST_METRICS, COUNTED
from faultfarm.model.defaults import DEFAULT_COST_EFFECT
from faultfarm.system.cache import digest
from faultfarm.system.formatting import change

Column = tuple[float | None, ...]  # a metric in each of a branch's recent runs


class TrendStep(NamedTuple):
    metric: Metric
    last: RunSummary  # at the old level
    first: RunSummary  # at the new one
    before: float
    after: float
    is_latest: bool  # of its metric's steps

    @property
    def ratio(self) -> float:
        return self.after / self.before if self.before else math.inf

    @property
    def change(self) -> str:
        return "from 0" if not self.before else change(self.ratio) if self.after else "to 0"

    @property
    def size(self) -> float:
        """In either direction."""
        return max(self.ratio, 1 / self.ratio) if self.after else math.inf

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
    if len(branch.summaries) < 2 * MIN_RUNS:
        return []
    name, summaries = digest(branch.name, branch.setup), branch.recent
    found = catalog.store.memo(name, branch.stamp, lambda: _find_steps(catalog, branch))
    steps = [
        TrendStep(catalog.store.metric(number), summaries[last], summaries[first], *levels)
        for number, last, first, *levels in found
    ]
    return sorted(steps, key=lambda s: (s.first.started, s.size), reverse=True)


def trends_on(catalog: Catalog, branch: Branch) -> list[Trend]:
    """The cases' own metrics, and those of the kernel's counters that have a step."""
    steps: dict[Metric, list[TrendStep]] = {}
    for step in reversed(steps_on(catalog, branch)):
        steps.setdefault(step.metric, []).append(step)
    return [
        Trend(metric, places, values, steps.get(metric, []))
        for number, column in _columns(catalog, branch).items()
        for metric in [catalog.store.metric(number)]
        if metric in steps or not metric.is_counter
        for places, values in [_present(column)]
        if values
    ]


@functools.lru_cache(1)
def _columns(catalog: Catalog, branch: Branch) -> dict[int, Column]:
    runs = [catalog.store.readings(summary.id) for summary in branch.recent]
    numbers = sorted(set().union(*runs))
    rows = [map(readings.get, numbers) for readings in runs]
    return dict(zip(numbers, zip(*rows, strict=True), strict=True))


def _present(column: Column) -> tuple[list[int], list[float]]:
    """A chart starts at zero, and has no place for less."""
    values = [value for value in column if value is not None and value >= 0]
    if len(values) == len(column):
        return list(range(len(column))), values
    return [n for n, value in enumerate(column) if value is not None and value >= 0], values


def _find_steps(catalog: Catalog, branch: Branch) -> list[tuple[object, ...]]:
    found: list[tuple[object, ...]] = []
    numbered = _columns(catalog, branch)
    columns = {catalog.store.metric(number): column for number, column in numbered.items()}
    for number, (metric, column) in zip(numbered, columns.items(), strict=True):
        if not metric.better or not any(column):
            continue
        places, values = _present(column)
        floor = _floor(metric, values, columns.get(work_metric(metric.case, metric.arch), ()))
        # The floor only decides where the steps are. Their levels are as measured.
        judged = values if min(values, default=0) >= floor else [max(v, floor) for v in values]
        effect = DEFAULT_COST_EFFECT if metric.name in COST_METRICS else MIN_EFFECT
        if splits := steps_in(judged, effect):
            edges = itertools.pairwise([0, *splits, len(values)])
            levels = [statistics.median_low(values[start:end]) for start, end in edges]
            found += [
                (number, places[split - 1], places[split], before, after, split == splits[-1])
                for split, (before, after) in zip(splits, itertools.pairwise(levels), strict=True)
                if before != after
            ]
    return found


def _floor(metric: Metric, values: list[float], work: Column) -> float:
    """Values below this are next to nothing, and their ratios mean nothing."""
    if metric.name in COUNTED:
        return COST_FLOOR
    if metric.is_counter:
        typical = statistics.median_low(list(filter(None, work)) or [math.inf])
        return max(FLOOR_PER_OPERATION, FLOOR_EVENTS / typical)
    return min(filter(None, values), default=1) / (1 if all(values) else 10)
