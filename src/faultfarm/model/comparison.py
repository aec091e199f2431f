"""A comparison, as comparison.json stores it. See docs/reference/archive-format.md."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from faultfarm.model.base import DataModel
from faultfarm.model.costs import COST_METRICS
from faultfarm.model.run import FORMAT, Cause, Outcome, PartOf, Timing, Verdict

Change = Literal["better", "worse", "same", "inconclusive"]
Metrics = dict[str, int | float]


# Counters of the kernel's work for each operation, where lower is better
JUDGED_COUNTERS = (
    "pgfault",
    "pgmajfault",
    "pgalloc",
    "mmap_lock_faults",
    "vma_lock_retry",
    "tlb_shootdowns",
    "tlb_flushes",
    "pgmigrate_pte_accessible",
    "rwsem_read_waits",
    "rwsem_write_waits",
    "mutex_waits",
    "mmap_lock_read_contentions",
    "hugetlb_mutex_wait_us",
)

# Below both of these a counter is background, and the ratio of two such means nothing.
FLOOR_PER_OPERATION = 0.001
FLOOR_EVENTS = 20


class Round(DataModel):
    """One boot of each variant, running the same cases."""

    arch: str
    cases: list[str]
    seconds: float = 0
    seed: int | None = None  # of its deterministic guests, if it counted costs
    # By variant, in the order of the boots, and then by the case that passed
    samples: dict[str, dict[str, Metrics]] = {}


class Levels(DataModel):
    """A number's typical size in the baseline and in a variant."""

    name: str
    unit: str
    before: float
    after: float
    is_near_zero: bool  # on either side; the ratio is then only a bound


class FunctionCost(DataModel):
    """A function's part of a cost, for each operation."""

    name: str
    before: float
    after: float
    location: str | None = None  # file:line of its busiest shared write
    variable: str | None = None  # what that wrote, if it is static


class Measure(Levels):
    metric: str  # "CASE:NAME"
    case: str
    arch: str
    variant: str
    ratio: float
    interval: tuple[float, float]
    verdict: Change
    rounds: int
    is_counter: bool  # the kernel's count, not the case's own metric
    timing: Timing | None  # None for a count
    moved: list[Levels] = []  # other counters of the case that changed too
    functions: list[FunctionCost] = []  # of a counted cost; the largest change is first

    @property
    def is_change(self) -> bool:
        return self.verdict in ("better", "worse")

    @property
    def is_cost(self) -> bool:
        return self.name in COST_METRICS and not self.is_counter

    @property
    def is_idle(self) -> bool:
        """Both kernels did none of it, or next to none."""
        is_zero = self.before == self.after == 0 and not self.is_change
        return is_zero or (self.is_near_zero and self.verdict == "same")


class OutcomeChange(DataModel):
    arch: str
    case: str
    variant: str
    before: Outcome
    after: Outcome
    reason: str
    cause: Cause | None = None
    failed_subtest: str | None = None


class VariantInfo(DataModel):
    name: str
    run: str  # holds its outcomes, logs, patches and config
    verdict: Verdict
    kernel: str
    debugging: list[str] = []  # options of its config that add to every cost


class Comparison(DataModel):
    format: int = FORMAT
    id: str
    started: datetime
    seconds: float
    verdict: Verdict
    command: str
    min_effect: float
    cost_effect: float | None = None  # the same for costs, if any were counted
    levels: Literal["medians", "geometric means"] = "medians"
    host: str | None = None  # if the guests ran on it
    variants: list[VariantInfo]  # the first is the baseline
    machines: dict[str, str]  # by architecture
    outcome_changes: list[OutcomeChange]
    comparisons: list[Measure]
    rounds: list[Round]
    notes: list[str]
    was_interrupted: bool = False
    part_of: PartOf | None = None


def verdicts_of(measures: Sequence[Measure]) -> list[str]:
    return [m.verdict for m in measures if not m.is_idle]


def is_conclusive(measures: Sequence[Measure]) -> bool:
    """Counters of waits vary too much to be shown unchanged, so they do not count."""
    return all(m.verdict != "inconclusive" for m in measures if not (m.is_counter or m.is_idle))
