"""Conditions on a case's metrics, such as `numa_pages_migrated >= 0.9 * pages`."""

import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Self

_COMPARISONS: dict[str, Callable[[float, float], bool]] = {
    ">=": operator.ge,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    "<": operator.lt,
}
_NAME, _NUMBER = r"[A-Za-z_]\w*", r"-?\d+(?:\.\d+)?"
_CONDITION = re.compile(
    rf"({_NAME})({'|'.join(_COMPARISONS)})(?:({_NUMBER})|(?:({_NUMBER})\*)?({_NAME}))"
)


@dataclass(frozen=True)
class Condition:
    metric: str
    comparison: str
    factor: float
    other: str | None

    @classmethod
    def parse(cls, text: str) -> Self:
        match = _CONDITION.fullmatch("".join(text.split()))
        if not match:
            raise ValueError(
                f"{text!r} is not a condition such as 'faults > 0' or 'moved >= 0.9 * pages'"
            )
        return cls(match[1], match[2], float(match[3] or match[4] or 1), match[5])

    @property
    def names(self) -> list[str]:
        return [self.metric, self.other] if self.other else [self.metric]

    def holds(self, metrics: Mapping[str, float]) -> bool:
        bound = self.factor * (metrics[self.other] if self.other else 1)
        return _COMPARISONS[self.comparison](metrics[self.metric], bound)
