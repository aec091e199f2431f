"""The numbers of a run that can be followed from one run to the next."""

from collections.abc import Iterator
from typing import NamedTuple

from faultfarm.model.comparison import FLOOR_EVENTS, FLOOR_PER_OPERATION, JUDGED_COUNTERS
from faultfarm.model.costs import ZONE_INSTRUCTIONS
from faultfarm.model.run import Outcome, Result, Run

_SMALLEST, _LARGEST = 1e-30, 1e30  # they are stored as single floats, and judged as ratios


class Metric(NamedTuple):
    case: str
    name: str
    arch: str
    unit: str
    better: str
    timing: str  # empty for a count; times that were taken in different ways never mix
    is_counter: bool


def metrics_of(run: Run) -> dict[Metric, float]:
    return dict(pair for result in run.results if result.metrics for pair in metrics_in(result))


def metrics_in(result: Result) -> list[tuple[Metric, float]]:
    found = _metrics(result) if result.outcome is Outcome.PASS else ()
    return [(metric, value) for metric, value in found if _SMALLEST < value < _LARGEST]


def _metrics(result: Result) -> Iterator[tuple[Metric, float]]:
    case, arch, values, timing = result.id, result.arch, result.metrics, result.timing or ""
    for name, info in result.metric_info.items():
        if info.better and name in values:
            how = timing if info.kind == "time" else ""
            is_counter = name == ZONE_INSTRUCTIONS
            yield Metric(case, name, arch, info.unit, info.better, how, is_counter), values[name]
    if result.per and (work := values.get(result.per, 0)) > 0:
        for name in JUDGED_COUNTERS:
            if name in values and name not in result.not_per and name not in result.metric_info:
                how = timing if name.endswith("_us") else ""
                share = values[name] / work if values[name] >= FLOOR_EVENTS else 0
                metric = Metric(case, name, arch, "per op", "lower", how, True)
                yield metric, max(share, FLOOR_PER_OPERATION)
