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

    def levels(self) -> Levels:
        before, after, floor = map(statistics.median, zip(*self.pairs, strict=True))
        return Levels(
            name=self.name,
            unit=self.unit,
            before=before,
            after=after,
            is_near_zero=min(before, after) < floor,
        )


Both = list[tuple[Metrics, Metrics]]


def samples_of(rounds: Sequence[Round], case_id: str, baseline: str, variant: str) -> Both:
    """From the rounds in which the case passed on both kernels."""
    sides = ([r.samples.get(name, {}).get(case_id) for name in (baseline, variant)] for r in rounds)
    return [(before, after) for before, after in sides if before and after]


def series_of(case_id: str, case: Case, variant: str, both: Both) -> Iterator[Series]:
    for name, info in case.metrics.items():
        # An instrument may measure only some cases.
        measured = ((old, new) for old, new in both if name in old and name in new)
        pairs = [_own_pair(old[name], new[name], info.kind) for old, new in measured]
        if info.better and pairs:
            is_time = info.kind == "time"
            yield Series(case_id, name, variant, info.unit, info.better, False, is_time, pairs)
    names = {name for sides in both for side in sides for name in side}
    for name in sorted(names - {*case.metrics, case.per}):
        is_judged = case.per and name not in case.not_per and _is_judged(name, both)
        better: Better | None = "lower" if is_judged else None
        pairs = [_counter_pair(old, new, name, case.per) for old, new in both]
        unit, is_time = "per op" if case.per else "", name.endswith("_us")
        yield Series(case_id, name, variant, unit, better, True, is_time, pairs)


def _own_pair(before: float, after: float, kind: str) -> Pair:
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
