"""The numbers of a run that can be followed from one run to the next."""

from collections.abc import Iterator
from typing import NamedTuple

from faultfarm.model.comparison import JUDGED_COUNTERS
from faultfarm.model.costs import ZONE_INSTRUCTIONS
from faultfarm.model.run import Outcome, Result, Run

_LARGEST = 1e30  # they are stored as single floats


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


def work_of(run: Run) -> dict[Metric, float]:
    """The operations that each case's counters were divided by."""
    done = ((result, work_in(result)) for result in run.results if result.per)
    return {work_metric(result.id, result.arch): work for result, work in done if work}


def work_metric(case: str, arch: str) -> Metric:
    """Never judged or shown. It tells how many events a counter's share stands for."""
    return Metric(case, "", arch, "", "", "", True)


def work_in(result: Result) -> float:
    work = result.metrics.get(result.per or "", 0)
    return work if result.outcome is Outcome.PASS and 0 < work < _LARGEST else 0


def metrics_in(result: Result) -> list[tuple[Metric, float]]:
    found = _metrics(result) if result.outcome is Outcome.PASS else ()
    return [(metric, value) for metric, value in found if abs(value) < _LARGEST]


def _metrics(result: Result) -> Iterator[tuple[Metric, float]]:
    case, arch, values, timing = result.id, result.arch, result.metrics, result.timing or ""
    for name, info in result.metric_info.items():
        if info.better and name in values:
            how = timing if info.kind == "time" else ""
            is_counter = name == ZONE_INSTRUCTIONS
            yield Metric(case, name, arch, info.unit, info.better, how, is_counter), values[name]
    if work := work_in(result):
        for name in JUDGED_COUNTERS:
            if name in values and name not in result.not_per and name not in result.metric_info:
                how = timing if name.endswith("_us") else ""
                yield Metric(case, name, arch, "per op", "lower", how, True), values[name] / work
