"""Builds and boots for a bisection: each is a small run, and is written in its journal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

from faultfarm.archive.bisect_journal import BisectJournal
from faultfarm.archive.folders import Archive
from faultfarm.bisect.history import History
from faultfarm.bisect.signature import signatures
from faultfarm.engine import run as runs
from faultfarm.engine.boot_setup import BootSetup
from faultfarm.engine.context import Selection
from faultfarm.errors import FarmError, InputError
from faultfarm.kernel.source.origin import fetch
from faultfarm.kernel.source.patches import Patch
from faultfarm.kernel.source.prepare import Source, fitted
from faultfarm.kernel.variants import find_arch
from faultfarm.model.bisection import Question
from faultfarm.model.probe import CrashSummary, Probe
from faultfarm.model.progress import Progress, Routine, TroublesOnly
from faultfarm.model.request import Request
from faultfarm.model.run import BOOT, BUILD, Outcome, PartOf, Result
from faultfarm.suites.load import load_suites
from faultfarm.suites.select import Matcher
from faultfarm.system.cache import digest
from faultfarm.targets.base import target_for

LAB_ATTEMPTS = 3


@dataclass
class RunTester:
    request: Request  # for one architecture
    question: Question
    is_wanted: Matcher
    patches: list[Patch]
    history: History
    journal: BisectJournal
    archive: Archive
    progress: Progress
    keeps_seed: bool
    part_of: PartOf | None = None
    before_run: Callable[[], None] = lambda: None
    _sources: dict[str, Source] = field(default_factory=dict)
    _kernels: dict[str, str | None] = field(default_factory=dict)
    _archived: dict[str, Probe] = field(default_factory=dict)  # by how they went
    _control: str | None = None  # a commit that the lab has booted

    def build(self, commit: str) -> Probe:
        key = f"build {self._arch} {commit}"
        if not (probe := self.journal.recall(key)):
            probe = self._build(commit)
            self.journal.record(key, probe)
        self._kernels[commit] = probe.kernel
        return probe

    def boot(self, commit: str) -> Probe:
        key = f"boot {self._arch} {self._kernels[commit]}"
        if not (probe := self.journal.recall(key)):
            probe = self._boot_despite_the_lab(commit)
            if probe.is_lab_fault:
                return probe
            self.journal.record(key, probe)
        self._archived.setdefault(_course(probe), probe)
        self._control = commit
        return probe

    @property
    def _arch(self) -> str:
        return self.request.arches[0]

    @cached_property
    def _is_deterministic(self) -> bool:
        machine = target_for(self.request).machine(find_arch(self._arch))
        plan = Selection(load_suites(self.request.suites), self.is_wanted).plan(
            self.request, machine
        )
        return any(planned.guest.deterministic for planned in plan)

    def _build(self, commit: str) -> Probe:
        try:
            with self._opened(commit) as active:
                arch_run = active.arch_runs[0]
                arch_run.prepare()
                if arch_run.setup:
                    passed = Result(id=BUILD, arch=self._arch, outcome=Outcome.PASS)
                    return Probe(kernel=_identity(arch_run.setup), results=[passed])
                probe = Probe(results=arch_run.results())
                if not arch_run.findings.has_failure:
                    raise FarmError(probe.trouble(BUILD))
                run = active.finish()
                return probe.model_copy(update={"run": run.id, "command": run.command})
        except InputError as error:
            # A patch or an option may not suit some of the commits. It must suit the ends.
            if commit in (self.history.good, self.history.bad):
                raise InputError(f"at {commit[:12]}: {error}") from None
            reason = " ".join(str(error).split())
            unfit = Result(id=BUILD, arch=self._arch, outcome=Outcome.ERROR, reason=reason)
            return Probe(results=[unfit])

    def _boot_despite_the_lab(self, commit: str) -> Probe:
        for _ in range(LAB_ATTEMPTS):
            if not (probe := self._boot(commit)).is_lab_fault:
                return probe
        # If another kernel still boots, it is only this one that the lab cannot test.
        if self._control and self._control != commit and not self._boot(self._control).is_lab_fault:
            return probe
        raise FarmError(f"the lab failed {LAB_ATTEMPTS} times: {probe.trouble(None)}")

    def _boot(self, commit: str) -> Probe:
        case = self.question.case
        with self._opened(commit) as active:
            arch_run = active.arch_runs[0]
            if not self.question.metric:
                arch_run.run()
            else:
                arch_run.prepare()
                if arch_run.setup:
                    arch_run.sample([planned.id for planned in arch_run.plan])
            probe = Probe(
                kernel=self._kernels[commit],
                results=[r.model_copy(update={"subtests": []}) for r in arch_run.results()],
                splats=[
                    CrashSummary(case=crash.case or BOOT, kind=crash.kind, title=crash.title)
                    for crash in arch_run.findings.crashes
                ],
            )
            if self.question.skipped and (own := probe.result(case or "")):
                own.outcome = Outcome.FAIL if own.outcome is Outcome.SKIP else own.outcome
            watched = [result for result in probe.results if case in (None, result.id)]
            probe.is_lab_fault = not arch_run.findings.has_failure and not all(
                result.outcome.is_good or result.outcome.blames_kernel for result in watched
            )
            if earlier := self._archived.get(_course(probe)):
                probe.run, probe.command = earlier.run, earlier.command
            else:
                run = active.finish()
                probe.run, probe.command = run.id, run.command
                self._archived[_course(probe)] = probe
            return probe

    @contextmanager
    def _opened(self, commit: str) -> Iterator[runs.ActiveRun]:
        if commit not in self._sources:
            self._sources[commit] = fitted(fetch(str(self.history.path), commit), self.patches)
        # With one seed for all boots, a failure that depends on it might never show.
        # A deterministic guest would then not even interleave its CPUs in another way.
        keeps_seed = self.keeps_seed and not self._is_deterministic
        seed = self.request.seed + (0 if keeps_seed else self.journal.length)
        request = self.request.with_kernel(rev=commit).model_copy(update={"seed": seed})
        progress = _Activities(self.progress, commit[:12])
        source = self._sources[commit]
        self.before_run()
        what = (source, None, self.is_wanted)
        with runs.opened(request, self.archive, progress, *what, part_of=self.part_of) as opened:
            yield opened


def _identity(setup: BootSetup) -> str:
    """All that a commit can change of what is booted."""
    built = [setup.kernel.image, setup.kernel.dtb, setup.kernel.modules]
    selftests = [each.folder for each in setup.userland.selftests]
    return digest(*(path for path in built if path.exists()), *selftests)


def _course(probe: Probe) -> str:
    """Of the boots of one kernel that went the same way, the archive needs only one."""
    outcomes = [(result.id, result.outcome) for result in probe.results]
    return digest(probe.kernel, outcomes, [found.gist for found in signatures(probe)])


class _Activities(TroublesOnly):
    """Builds and boots, under the commit's name. The search itself says how they went."""

    def routine(self, subject: str, activity: str, kind: Routine) -> None:
        pass

    def result(self, result: Result) -> None:
        pass
