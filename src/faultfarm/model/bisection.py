"""A bisection, as bisection.json stores it. See docs/reference/archive-format.md."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from faultfarm.model.base import DataModel
from faultfarm.model.defaults import DEFAULT_MIN_EFFECT
from faultfarm.model.run import FORMAT, PartOf, Verdict

Mark = Literal["good", "bad", "skip"]
UNFINISHED = "not finished"  # the detail of a step that has no evidence yet


class Question(DataModel, frozen=True):
    """The failure or metric to bisect."""

    case: str | None = None  # or "build" or "boot"
    crash: str | None = None  # a part of its title
    metric: str | None = None  # of the case
    any_failure: bool = False  # of the case, whatever its signature
    min_effect: float = DEFAULT_MIN_EFFECT
    skipped: bool = Field(False, repr=False)  # a skip of the case counts as its failure

    def __str__(self) -> str:
        return f"{self.case}:{self.metric}" if self.metric else self.case or self.crash or ""


class Commit(DataModel):
    id: str
    subject: str
    author: str = ""  # "Name <address>"

    def __str__(self) -> str:
        """As the kernel's commit messages cite one."""
        return f'{self.id[:12]} ("{self.subject}")'


class Step(DataModel):
    """The result of testing one commit."""

    commit: Commit
    mark: Mark
    detail: str  # such as "failed 1 of 4 boots", or why it was skipped
    boots: int = 0  # none if it did not build, or has the kernel of an earlier step
    run: str | None = None  # holds the logs that the mark rests on


class Bisection(DataModel):
    format: int = FORMAT
    id: str
    started: datetime
    seconds: float
    verdict: Verdict  # "fail" with a culprit, and otherwise "error"
    command: str
    subject: str  # what was followed: a case, a crash's title, or "CASE:METRIC"
    arch: str | None = None  # None if no architecture showed it
    signature: str = ""  # the failure, or how far the metric moved
    trace: str = ""  # of the crash, on the culprit
    good: Commit
    bad: Commit
    steps: list[Step] = []  # in order, the ends first
    culprit: str | None = None
    candidates: list[Commit] = []  # newest first; the culprit alone, if there is one
    confidence: float = 0  # that the commit at fault is among the candidates
    why_undecided: str = ""
    rate: float | None = None  # the share of a bad kernel's boots that fail
    revert: Step | None = None  # the bad commit with the culprit reverted; "good" confirms it
    notes: list[str] = []
    reproduce: str = ""  # the command that shows it on the culprit
    part_of: PartOf | None = None

    @property
    def boots(self) -> int:
        return sum(step.boots for step in [*self.steps, self.revert] if step)
