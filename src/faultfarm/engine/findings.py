"""What a run finds on one architecture, as events and as their sum."""

from dataclasses import dataclass, field

from faultfarm.model.base import DataModel
from faultfarm.model.run import BootInfo, BuildInfo, Crash, Result, Run


class Event(DataModel):
    """One of these fields is set. A later result or boot replaces the earlier one of its name."""

    plan: Run | None = None  # the run as it starts, with every case missing
    build: BuildInfo | None = None
    boot: BootInfo | None = None
    crash: Crash | None = None
    result: Result | None = None
    note: str | None = None
    # A result that counts only if the run is killed before the case is judged
    provisional: Result | None = None
    is_amendment: bool = False  # the result only adds metrics to one that has been shown


@dataclass
class Findings:
    results: dict[str, Result] = field(default_factory=dict)
    builds: list[BuildInfo] = field(default_factory=list)
    boots: dict[str, BootInfo] = field(default_factory=dict)  # by the name of the log
    crashes: list[Crash] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def has_failure(self) -> bool:
        return any(result.outcome.blames_kernel for result in list(self.results.values()))

    def is_worse(self, result: Result) -> bool:
        """Than the case's result so far, if it has one."""
        earlier = self.results.get(result.id)
        return not earlier or result.outcome.severity > earlier.outcome.severity

    def add(self, event: Event) -> bool:
        """False if it repeats a crash or a note."""
        if crash := event.crash:
            if any((c.case, c.title) == (crash.case, crash.title) for c in self.crashes):
                return False
            self.crashes.append(crash)
        elif event.note:
            if event.note in self.notes:
                return False
            self.notes.append(event.note)
        elif event.result:
            self.results[event.result.id] = event.result
        elif event.boot:
            self.boots[event.boot.log] = event.boot
        elif event.build:
            self.builds.append(event.build)
        return True
