"""What `reproduce` found, as reproduction.json stores it. See docs/reference/archive-format.md."""

from datetime import datetime
from typing import Literal

from faultfarm.model.base import DataModel
from faultfarm.model.comparison import Levels
from faultfarm.model.run import FORMAT, Timing, Verdict

ClaimVerdict = Literal["reproduced", "contradicted", "inconclusive", "needs-hardware"]


class Statement(DataModel):
    """A claim as it was defined when it was checked."""

    id: str
    posting: str
    says: str
    figure: str
    hardware: str
    holds_if: str


class Answer(DataModel):
    id: str
    arch: str
    verdict: ClaimVerdict
    posting: str
    reason: str = ""
    levels: Levels | None = None
    ratio: float | None = None
    interval: tuple[float, float] | None = None
    share_of: str | None = None  # the ratio is to this counter, not to the old kernel's value
    rounds: int = 0
    timing: Timing | None = None
    comparison: str | None = None  # in the archive
    kernel_verdict: Verdict | None = None  # of the experiment's runs

    @property
    def share(self) -> str:
        """Empty unless the ratio is a share, which would read as a drop if shown as a change."""
        if not (self.share_of and self.levels and self.ratio and self.interval):
            return ""
        low, high = self.interval
        if self.levels.is_near_zero:
            return f"at most {high:.1%}"
        return f"{self.ratio:.1%} [{low:.1%}, {high:.1%}]"


class Reproduction(DataModel):
    format: int = FORMAT
    id: str
    started: datetime
    seconds: float
    command: str
    claims: list[Statement]
    answers: list[Answer]
