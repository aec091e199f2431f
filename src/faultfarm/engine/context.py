"""What the architectures of a run share, and the plan that follows from it for each."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from faultfarm.archive.folders import StagingDir
from faultfarm.engine.coverage.changed_lines import ChangedLines
from faultfarm.engine.journal import RunJournal
from faultfarm.instruments.base import adapted
from faultfarm.kernel.build.selftests import Selftests
from faultfarm.kernel.source.prepare import Source
from faultfarm.model.progress import Progress
from faultfarm.model.request import Request
from faultfarm.model.run import BOOT, BootInfo, PartOf, Run
from faultfarm.suites.load import Suite
from faultfarm.suites.plan import Planned, plan_suite
from faultfarm.suites.select import Matcher
from faultfarm.targets.base import Machine


@dataclass(frozen=True)
class EarlierBoot:
    """A boot whose results come back only with its own plan and seed."""

    info: BootInfo
    judged: Sequence[str]  # the cases that got their results in it; all if it failed to boot

    def cases_for(self, is_wanted: Matcher) -> list[str]:
        """In a deterministic guest, a case depends on all that ran before it."""
        wanted = [name for name in self.info.cases if name in self.judged and is_wanted(name)]
        if wanted and self.info.deterministic:
            return self.info.cases[: self.info.cases.index(wanted[-1]) + 1]
        return wanted


@dataclass(frozen=True)
class Repeat:
    run: str | None = None
    replays: Mapping[tuple[str, str], list[str]] = field(default_factory=dict)  # by arch and case
    boots: Sequence[EarlierBoot] = ()
    orders: Mapping[str, Sequence[str]] = field(default_factory=dict)  # of the cases, by arch

    @classmethod
    def of(cls, earlier: Run, *, replay: bool, keeps_seed: bool) -> Self:
        """A deterministic guest is booted as it was, which is surer than any shortened replay."""
        boots, orders = [], dict[str, list[str]]()
        for boot in earlier.boots:
            order = orders.setdefault(boot.arch, [])
            order += [name for name in boot.cases if name not in order]
            if keeps_seed and (boot.deterministic or boot.seed is not None):
                results = [r for r in earlier.results if r.log and r.log.file == boot.log]
                has_failed = any(r.id == BOOT and not r.outcome.is_good for r in results)
                boots.append(
                    EarlierBoot(boot, boot.cases if has_failed else [r.id for r in results])
                )
        exact = {
            (b.info.arch, case) for b in boots if b.info.deterministic for case in b.info.cases
        }
        replays = {(r.arch, r.id): r.replay for r in earlier.results if r.replay and replay}
        replays = {case: words for case, words in replays.items() if case not in exact}
        return cls(earlier.id, replays, boots, orders)

    def boots_on(self, arch: str) -> list[EarlierBoot]:
        return [boot for boot in self.boots if boot.info.arch == arch]


@dataclass(frozen=True)
class Selection:
    """The cases that a run is to do."""

    suites: Sequence[Suite]
    is_wanted: Matcher
    repeat: Repeat = field(default_factory=Repeat)

    def plan(
        self, request: Request, machine: Machine, selftests: Iterable[Selftests] = ()
    ) -> list[Planned]:
        boots = self.repeat.boots_on(machine.arch.name)
        needed = {name for boot in boots for name in boot.cases_for(self.is_wanted)}
        every = self.every_case(request, machine, selftests)
        return [planned for planned in every if planned.id in needed or self.is_wanted(planned.id)]

    def every_case(
        self, request: Request, machine: Machine, selftests: Iterable[Selftests] = ()
    ) -> list[Planned]:
        """Of the suites, wanted or not."""
        request, built = machine.fit(request), {each.collection: each for each in selftests}
        if not machine.can_be_deterministic:
            request = request.model_copy(update={"no_deterministic": True})
        return [
            _as_replay(measured, self.repeat.replays.get((machine.arch.name, planned.id)))
            for suite in self.suites
            for planned in plan_suite(
                suite, request, built.get(suite.selftests.collection) if suite.selftests else None
            )
            for measured in [adapted(planned, request.instruments)]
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
    part_of: PartOf | None = None

    @cached_property
    def change(self) -> ChangedLines:
        return ChangedLines(self.source)
