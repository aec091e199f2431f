"""What commands share that make several runs, one after another."""

from collections.abc import Iterable

from faultfarm.interrupts import passing_on_interrupts
from faultfarm.model import Verdict

__all__ = ["passing_on_interrupts", "worst_of"]


def worst_of(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=("pass", "error", "fail").index)
