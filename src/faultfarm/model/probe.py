"""One build or boot of a bisection, as its journal stores it."""

from faultfarm.model.base import DataModel
from faultfarm.model.run import Result


class CrashSummary(DataModel):
    """A crash, less its report."""

    case: str
    kind: str
    title: str


class Probe(DataModel):
    """One build or one boot."""

    kernel: str | None = None  # equal for commits that build the same kernel; None if it failed
    results: list[Result] = []
    splats: list[CrashSummary] = []
    is_lab_fault: bool = False
    run: str | None = None  # in the archive: this one, or an earlier one that went the same way
    command: str = ""  # repeats that run

    def result(self, case: str) -> Result | None:
        return next((result for result in self.results if result.id == case), None)

    def trouble(self, case: str | None) -> str:
        """Why it tells nothing about the case."""
        own = self.result(case or "")
        unsound = [result for result in self.results if not result.outcome.is_good]
        worst = max(unsound, key=lambda result: result.outcome.severity, default=own)
        if not worst:
            return f"this commit has no case {case}"
        return f"{worst.id}: {worst.outcome}: {worst.reason}".splitlines()[0]
