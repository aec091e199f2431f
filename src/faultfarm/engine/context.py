"""What the architectures of a run share, and the plan that follows from it for each."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from faultfarm.archive.folders import StagingDir
from faultfarm.engine.journal import RunJournal
from faultfarm.kernel.build.selftests import Selftests
from faultfarm.kernel.source.prepare import Source
from faultfarm.model.progress import Progress
from faultfarm.model.request import Request
from faultfarm.suites.load import Suite
from faultfarm.suites.plan import Planned, plan_suite
from faultfarm.suites.select import Matcher
from faultfarm.targets.base import Machine


@dataclass(frozen=True)
class Repeat:
    run: str | None = None
    replays: Mapping[tuple[str, str], list[str]] = field(default_factory=dict)  # by arch and case


@dataclass(frozen=True)
class Selection:
    """The cases that a run is to do."""

    suites: Sequence[Suite]
    is_wanted: Matcher
    repeat: Repeat = field(default_factory=Repeat)

    def plan(
        self, request: Request, machine: Machine, selftests: Iterable[Selftests] = ()
    ) -> list[Planned]:
        request, built = machine.fit(request), {each.collection: each for each in selftests}
        return [
            _as_replay(planned, self.repeat.replays.get((machine.arch.name, planned.id)))
            for suite in self.suites
            for planned in plan_suite(
                suite, request, built.get(suite.selftests.collection) if suite.selftests else None
            )
            if self.is_wanted(planned.id)
        ]


def _as_replay(planned: Planned, arguments: list[str] | None) -> Planned:
    if not arguments:
        return planned
    # A replay is too short to prove that paths ran; it is there to fail again.
    changes = {"command": planned.case.command + arguments, "expect": [], "metrics": {}}
    return replace(planned, case=planned.case.model_copy(update=changes), is_replay=True)


@dataclass(frozen=True)
class RunContext:
    request: Request
    source: Source
    selection: Selection
    staging: StagingDir
    progress: Progress
    journal: RunJournal = field(default_factory=RunJournal)
