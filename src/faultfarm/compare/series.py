"""One number of one case, paired round by round between the baseline and a variant."""

import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from faultfarm.compare.statistics import Better
from faultfarm.model.comparison import (
    FLOOR_EVENTS,
    FLOOR_PER_OPERATION,
    JUDGED_COUNTERS,
    Levels,
    Metrics,
    Round,
)
from faultfarm.model.costs import (
    COST_FLOOR,
    COST_METRICS,
    INSTRUCTIONS,
    ZONE_FLOOR,
    ZONE_INSTRUCTIONS,
)
from faultfarm.suites.schema import Case


class Pair(NamedTuple):
    before: float
    after: float
    floor: float


@dataclass(frozen=True)
class Series:
    case: str
    name: str
    variant: str
    unit: str
    better: Better | None  # None if it is not judged
    is_counter: bool
    is_time: bool
    pairs: list[Pair]

    @cached_property
    def log_ratios(self) -> list[float]:
        return [math.log(max(p.after, p.floor) / max(p.before, p.floor)) for p in self.pairs]

    @property
    def is_cost(self) -> bool:
        return self.name in COST_METRICS and not self.is_counter

    def levels(self) -> Levels:
        """Geometric means, whose ratio is the estimated change. Medians if one is next to zero."""
        before, after, floor = map(statistics.median, zip(*self.pairs, strict=True))
        is_near_zero = min(before, after) < floor
        if not is_near_zero:
            before = _geometric_mean([max(p.before, p.floor) for p in self.pairs])
            after = _geometric_mean([max(p.after, p.floor) for p in self.pairs])
        return Levels(
            name=self.name, unit=self.unit, before=before, after=after, is_near_zero=is_near_zero
        )


def _geometric_mean(values: list[float]) -> float:
    return values[0] if len(set(values)) == 1 else statistics.geometric_mean(values)


Both = list[tuple[Metrics, Metrics]]


def samples_of(rounds: Sequence[Round], case_id: str, baseline: str, variant: str) -> Both:
    """From the rounds in which the case passed on both kernels."""
    sides = ([r.samples.get(name, {}).get(case_id) for name in (baseline, variant)] for r in rounds)
    return [(before, after) for before, after in sides if before and after]


def series_of(case_id: str, case: Case, variant: str, both: Both) -> Iterator[Series]:
    for name, info in case.metrics.items():
        # An instrument may measure only some cases.
        measured = ((old, new) for old, new in both if name in old and name in new)
        pairs = [_own_pair(old, new, name, info.kind) for old, new in measured]
        if info.better and pairs:
            how = (info.better, name == ZONE_INSTRUCTIONS, info.kind == "time")
            yield Series(case_id, name, variant, info.unit, *how, pairs)
    names = {name for sides in both for side in sides for name in side}
    for name in sorted(names - {*case.metrics, case.per}):
        is_judged = case.per and name not in case.not_per and _is_judged(name, both)
        better: Better | None = "lower" if is_judged else None
        pairs = [_counter_pair(old, new, name, case.per) for old, new in both]
        unit, is_time = "per op" if case.per else "", name.endswith("_us")
        yield Series(case_id, name, variant, unit, better, True, is_time, pairs)


def _own_pair(old: Metrics, new: Metrics, name: str, kind: str) -> Pair:
    before, after = old[name], new[name]
    if name == ZONE_INSTRUCTIONS:
        return Pair(before, after, max(old.get(INSTRUCTIONS, 0) * ZONE_FLOOR, COST_FLOOR))
    if name in COST_METRICS:
        return Pair(before, after, COST_FLOOR)
    if min(before, after) > 0:
        return Pair(before, after, 0)
    return Pair(before, after, 1 if kind == "count" else max(before, after, 0) / 100 or 1)


def _counter_pair(old: Metrics, new: Metrics, name: str, per: str | None) -> Pair:
    old_work, new_work = (max(1, side.get(per, 1)) if per else 1 for side in (old, new))
    floor = max(FLOOR_PER_OPERATION, FLOOR_EVENTS / min(old_work, new_work))
    return Pair(old.get(name, 0) / old_work, new.get(name, 0) / new_work, floor)


def _is_judged(name: str, both: Both) -> bool:
    """Only what both kernels count: one may lack lock statistics, or a patch's counter."""
    old, new = both[0]
    if name == "vma_lock_retry" and not all(map(_tries_vma_locks, (old, new))):
        return False  # a kernel that never tries the VMA lock never retries either
    return name in JUDGED_COUNTERS and name in old and name in new


def _tries_vma_locks(side: Metrics) -> bool:
    return any(count for name, count in side.items() if name.startswith("vma_lock_"))
