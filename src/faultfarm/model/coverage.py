"""Which lines ran. docs/reference/archive-format.md describes every field.

A range is written as "mm/memory.c:12-14", or as "mm/memory.c:12".
"""

from typing import Literal, Self

from faultfarm.model.base import DataModel

# In a run's folder
DIFF_FILE = "change.diff"
MARKED_FILE = "coverage/change.json"
LCOV_FILE = "coverage/lcov.info.gz"


class LineCount(DataModel):
    lines: int  # that have code
    ran: int


class ArchCoverage(LineCount):
    not_run: list[str] = []
    cases: dict[str, list[str]] = {}  # the ranges that ran in each case, or in "boot"
    repeated: dict[str, int] = {}  # the cases that ran again with new seeds, and how often


class ChangeCoverage(DataModel):
    """A line ran if it ran on any architecture."""

    lines: int | None = None  # None if no architecture was measured
    ran: int | None = None
    not_run: list[str] = []
    not_built: list[str] = []  # the changed files that no build of the run compiled
    needs: dict[str, list[str]] = {}  # for each of those, the options that would compile it
    no_code: list[str] = []  # hunks that cannot be counted, though they are more than comments
    has_uncounted_statements: bool = False  # whether any of those is inside a function
    functions: dict[str, str] = {}  # of the ranges in `not_run`
    # For those ranges, the suites or cases outside the run that are known to reach them
    reached_by: dict[str, list[str]] = {}
    function_reached_by: dict[str, list[str]] = {}  # or to reach their function
    arches: dict[str, ArchCoverage] = {}

    @property
    def none_ran(self) -> bool:
        return bool(self.lines) and not self.ran


class Coverage(DataModel):
    changed: ChangeCoverage
    files: dict[str, LineCount] = {}  # with --coverage all
    not_measured: dict[str, str] = {}  # why, for each architecture
    required: float | None = None  # the percentage that a verdict needs

    def of_change(self) -> Self:
        return self.model_copy(update={"files": {}})

    @property
    def shortfall(self) -> str | None:
        """Why --require-coverage is not met."""
        changed, wanted = self.changed, f"--require-coverage asks for {self.required or 0:g}%"
        if not self.required:
            return None
        if self.not_measured or changed.lines is None or changed.ran is None:
            return f"coverage was not measured, and {wanted}"
        if not changed.lines and (changed.no_code or changed.not_built):
            return f"no line of your change is known to have run, and {wanted}"
        if 100 * changed.ran < self.required * changed.lines:
            return f"{100 * changed.ran // changed.lines}% of your change ran, and {wanted}"
        return None


class MarkedLine(DataModel):
    sign: Literal["+", "-", " ", "@"]  # "@" heads a hunk
    number: int | None = None  # in the new file
    text: str
    is_counted: bool = False  # as a line of the change
    ran: dict[str, bool] = {}  # for each architecture on which it has code


class MarkedChange(DataModel):
    files: dict[str, list[MarkedLine]]
