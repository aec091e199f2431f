"""Which boots an architecture gets: an earlier run's, the plan's, and more for the change."""

import itertools
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from faultfarm.engine.boot_setup import BootSetup
from faultfarm.engine.context import EarlierBoot, RunContext
from faultfarm.engine.coverage.focus import change_first, extra_boots
from faultfarm.engine.coverage.recorder import LineRecorder
from faultfarm.engine.findings import Event, Findings
from faultfarm.engine.plan_runner import PlanRunner
from faultfarm.instruments.base import INSTRUMENTS
from faultfarm.model.progress import Progress
from faultfarm.model.run import Result
from faultfarm.suites.plan import Planned


@dataclass
class ArchBoots:
    context: RunContext
    setup: BootSetup
    findings: Findings
    record: Callable[[Event], None]  # adds to the findings
    instruments: Sequence[str]

    def __post_init__(self) -> None:
        self.recorder: LineRecorder | None = None  # if there is coverage to measure
        self.repeated = Counter[str]()  # how often each case ran again with a new seed
        self._arch = self.setup.kernel.arch.name
        self._numbers = itertools.count(1)

    def run(self, plan: Sequence[Planned], every_case: Mapping[str, Planned]) -> None:
        """`every_case` also has the suites' cases that are not in the plan."""
        context, scope = self.context, self.context.request.coverage
        if scope == "all" or (scope != "off" and context.source.changed):
            self.recorder = LineRecorder(scope, context.source, self.setup)
        for boot in context.selection.repeat.boots_on(self._arch):
            self._repeat(boot, every_case)
        if not self._must_stop():
            left = [planned for planned in plan if planned.id not in self.findings.results]
            self.runner(self._record_if_new, context.progress).run(self._ordered(left))
        if self.recorder and not context.selection.repeat.run:
            self._run_longer(plan, self.recorder)

    def runner(
        self, emit: Callable[[Event], None], progress: Progress, seed: int | None = None
    ) -> PlanRunner:
        request, recorder = self.context.request, self.recorder
        setup = self.setup if seed is None else replace(self.setup, seed=seed)
        instruments = [INSTRUMENTS.find(name) for name in self.instruments]
        instruments = list(dict.fromkeys(instruments + (recorder.instruments if recorder else [])))
        how = (self._numbers, instruments, request.fail_fast, recorder, seed)
        return PlanRunner(setup, self.context.staging, emit, progress, *how)

    def _must_stop(self) -> bool:
        return self.context.request.fail_fast and self.findings.has_failure

    def _ordered(self, plan: list[Planned]) -> list[Planned]:
        repeat = self.context.selection.repeat
        if repeat.run or repeat.orders:
            places = {name: n for n, name in enumerate(repeat.orders.get(self._arch, ()))}
            return sorted(plan, key=lambda planned: places.get(planned.id, len(places)))
        if self.recorder and self.recorder.instruments:
            return change_first(plan, self.context.change, self._arch)
        return plan

    def _repeat(self, earlier: EarlierBoot, known: Mapping[str, Planned]) -> None:
        selection, info = self.context.selection, earlier.info
        cases = earlier.cases_for(selection.is_wanted)
        names = info.cases if info.deterministic else cases
        plan = [known[name] for name in names if name in known and not known[name].preset_outcome]
        if not any(planned.id in cases for planned in plan) or self._must_stop():
            return
        self.runner(self._record_if_new, self.context.progress, info.seed).run_start(plan, cases)
        latest = list(self.findings.boots.values())[-1]
        if selection.repeat.run and latest.fingerprint != info.fingerprint:
            cause = "the kernel, QEMU, a suite or a guest program has changed"
            self.record(Event(note=f"the {self._arch} guest is not the earlier one: {cause}"))

    def _run_longer(self, plan: Sequence[Planned], recorder: LineRecorder) -> None:
        request, results, lines = self.context.request, self.findings.results, recorder.lines
        counted = self.context.change.counted(lines, lines)
        boots = extra_boots(plan, results, lines, counted, request.extra_time)
        for number, cases in enumerate(boots, start=1):
            is_whole = all(planned.id in results for planned in plan)
            if not is_whole or not all(result.outcome.is_good for result in results.values()):
                return
            seed = (request.seed + number) % 2**63
            self.runner(self._record_if_new, self.context.progress, seed).run(cases)
            self.repeated.update(planned.id for planned in cases)

    def _record_if_new(self, event: Event) -> None:
        """A result from a later boot counts only if it is worse."""
        result = event.result
        earlier = self.findings.results.get(result.id) if result else None
        is_same_boot = result and earlier and _log_of(result) == _log_of(earlier)
        if not result or is_same_boot or self.findings.is_worse(result):
            self.record(event)


def _log_of(result: Result) -> str | None:
    return result.log.file if result.log else None
