"""From reports on a console to the crashes of a run."""

from collections.abc import Sequence

from faultfarm.console.preamble import details_of
from faultfarm.console.reports import Report
from faultfarm.console.stacks import stacks_of
from faultfarm.console.symbols import Symbols
from faultfarm.console.titles import title_of
from faultfarm.model.run import Crash, LogSpan

# After the first few, a broken kernel only repeats itself, and resolving takes time.
MAX_RESOLVED = 5


def crashes_of(
    reports: Sequence[Report], arch: str, case: str | None, log: str, symbols: Symbols | None
) -> list[Crash]:
    """One crash for each title, in order of first appearance."""
    crashes: dict[str, Crash] = {}
    for index, report in enumerate(reports):
        stacks = stacks_of(report, symbols if index < MAX_RESOLVED else None)
        crash = Crash(
            title=title_of(report, stacks),
            kind=report.kind,
            arch=arch,
            case=case,
            report="\n".join(report.preamble + report.lines),
            details=details_of(report.preamble, report.lines),
            stacks=stacks,
            log=LogSpan(file=log, first=report.first, last=report.last),
        )
        crashes.setdefault(crash.title, crash)
    return list(crashes.values())
