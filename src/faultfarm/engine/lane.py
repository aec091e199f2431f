"""One architecture's way through a run: build, boot, and account for every case."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from faultfarm.arch import Arch
from faultfarm.archive import Draft
from faultfarm.build.kconfig import VIRTUAL, wanted_options
from faultfarm.build.kernel import Kernel, build_kernel
from faultfarm.build.selftests import build_selftests
from faultfarm.engine.journal import Event
from faultfarm.engine.rig import Rig, lab_rig, qemu_rig
from faultfarm.engine.session import Findings, Session
from faultfarm.errors import CompileError, FarmError
from faultfarm.guest.image import Userland
from faultfarm.guest.rootfs import rootfs_for
from faultfarm.guest.workloads import build_workloads
from faultfarm.lava.boards import board_for
from faultfarm.model import BOOT, BUILD, BuildInfo, LogSpan, Outcome, Result
from faultfarm.progress import Progress
from faultfarm.request import Request
from faultfarm.source.origin import without_password
from faultfarm.source.prepare import Source
from faultfarm.suites.load import Suite
from faultfarm.suites.plan import Planned, fit_to_kernel, plan_suite
from faultfarm.suites.select import Matcher

if TYPE_CHECKING:
    from faultfarm.lava.lab import Lab


@dataclass(frozen=True)
class Repeat:
    run: str | None = None
    replays: dict[tuple[str, str], list[str]] = field(default_factory=dict)  # by arch and case


@dataclass(frozen=True)
class Job:
    """What the lanes of a run share."""

    request: Request
    source: Source
    suites: Sequence[Suite]
    is_wanted: Matcher
    repeat: Repeat
    draft: Draft
    progress: Progress
    lab: "Lab | None" = None

    @property
    def public_request(self) -> Request:
        return self.request.with_kernel(source=without_password(self.request.kernel.source))


@dataclass
class Lane:
    job: Job
    arch: Arch
    findings: Findings = field(default_factory=Findings)
    builds: list[BuildInfo] = field(default_factory=list)
    why_missing: str = "the run stopped before it"
    rig: Rig | None = None
    compiled: frozenset[str] | None = None  # of the changed files; None until that is known

    def __post_init__(self) -> None:
        self.board = board_for(self.job.request, self.arch.name)
        self._platform = self.board.platform if self.board else VIRTUAL
        self.request = self.board.shaped(self.job.request) if self.board else self.job.request
        self.plan = self._wanted([p for s in self.job.suites for p in plan_suite(s, self.request)])

    def walk(self) -> None:
        """Like the other steps, this raises only for bad input."""
        self.prepare()
        if self.rig:
            with self._keeping_errors():
                self._session(self.rig, self.findings, self.job.progress).run(self.plan)

    def prepare(self) -> None:
        """Build all that a boot needs. Unless that fails, there is then a rig."""
        with self._keeping_errors():
            self.rig = self._prepare()

    def warm_up(self) -> None:
        """A boot whose numbers are thrown away, so that the host has the files in memory."""
        self.sample([planned.id for planned in self.plan if not planned.settled][:1])

    def sample(self, case_ids: Sequence[str]) -> list[Result]:
        """Run these cases once more, alone on the host. Of a case's outcomes the worst is kept."""
        assert self.rig
        plan = [
            replace(planned, shape=planned.shape.model_copy(update={"timed": True}))
            for planned in self.plan
            if planned.id in case_ids
        ]
        found = replace(self.findings, results={})
        with self._keeping_errors():
            try:
                self._session(self.rig, found, Progress()).run(plan)
            finally:
                for result in found.results.values():
                    self.findings.keep_if_graver(result, self.job.progress)
        return [result for result in found.results.values() if result.id != BOOT]

    @property
    def only_skipped(self) -> bool:
        cases = [result for result in self.results() if result.id not in (BUILD, BOOT)]
        return bool(cases) and all(result.outcome is Outcome.SKIP for result in cases)

    def results(self) -> list[Result]:
        found, why = self.findings.results, self.why_missing
        if BOOT in found and not found[BOOT].outcome.is_good:
            why = "the boot failed"
        steps = [BUILD, BOOT] if any(not p.settled for p in self.plan) else [BUILD]
        return [
            found.get(name)
            or Result(id=name, arch=self.arch.name, outcome=Outcome.MISSING, reason=why)
            for name in steps + [planned.id for planned in self.plan]
        ]

    @contextmanager
    def _keeping_errors(self) -> Iterator[None]:
        try:
            yield
        except CompileError as error:
            self._keep(BUILD, Outcome.FAIL, str(error), self._build_log(error.log))
            self.why_missing = "the kernel did not build"
        except (FarmError, OSError) as error:
            self._blame_farm(str(error))
        finally:
            self.job.progress.doing(self.arch.name, None)

    def _session(self, rig: Rig, findings: Findings, progress: Progress) -> Session:
        how = (self.request.seed, self.request.fail_fast, rig.patience)
        return Session(rig, self.job.draft, findings, progress, *how)

    def _prepare(self) -> Rig:
        job, request = self.job, self.request
        job.progress.doing(self.arch.name, "preparing the guest's programs")
        # First what is quick, so that a bad file of the user's shows before a long build.
        sources = list(dict.fromkeys(path for suite in job.suites for path in suite.sources))
        programs = {name for planned in self.plan for name in planned.case.programs}
        workloads = build_workloads(self.arch, sources)
        userland = Userland(rootfs_for(request, self.arch, programs, job.progress), workloads)
        kernel = self._build()
        userland = self._add_selftests(userland)
        if job.source.changed:
            inputs = kernel.inputs.union(*(each.inputs for each in userland.selftests))
            self.compiled = inputs.intersection(job.source.changed)
        what = (self.arch.name, job.source.version, kernel.config, request.kernel.series)
        options = wanted_options(request.kernel, self.arch, self._platform)
        self.plan = fit_to_kernel(self.plan, *what, {o.name for o in options if o.value == "y"})
        if job.lab and self.board:
            return lab_rig(kernel, userland, request, job.progress, job.lab, self.board)
        return qemu_rig(kernel, userland, request, job.progress)

    def _build(self) -> Kernel:
        job, started = self.job, time.monotonic()
        kernel = build_kernel(
            job.source, job.request.kernel, self.arch, job.progress, self._platform
        )
        config = job.draft.copy(f"{self.arch.name}/config", kernel.folder / "config")
        build = BuildInfo(arch=self.arch.name, compiler=kernel.compiler, config=config)
        build.warnings = kernel.warnings_in(job.source.changed)
        self.builds.append(build)
        self.findings.journal.write(Event(build=build))
        log = self._build_log((kernel.folder / "build.log").read_text())
        self._keep(BUILD, Outcome.PASS, "", log, time.monotonic() - started)
        self.findings.notes += [
            f"{patch.name} adds {option}, which is off on {self.arch.name}: "
            f"to test it, add --kconfig {option}=y"
            for patch in job.source.patches
            for option in patch.new_options
            if option not in kernel.config and not patch.series
        ]
        return kernel

    def _add_selftests(self, userland: Userland) -> Userland:
        job, plan, built = self.job, [], []
        for suite in job.suites:
            selftests = None
            if suite.selftests:
                collection = suite.selftests.collection
                selftests = build_selftests(job.source, collection, self.arch, job.progress)
                name = f"{self.arch.name}/selftests-{collection.replace('/', '-')}.log.gz"
                job.draft.write_log(name, selftests.log.read_text())
                built.append(selftests)
                self.builds[-1].warnings += selftests.complaints_about(job.source.changed)
            plan += plan_suite(suite, self.request, selftests)
        self.plan = self._wanted(plan)
        return replace(userland, selftests=built)

    def _wanted(self, plan: Sequence[Planned]) -> list[Planned]:
        return [self._replaying(planned) for planned in plan if self.job.is_wanted(planned.id)]

    def _replaying(self, planned: Planned) -> Planned:
        extra = self.job.repeat.replays.get((self.arch.name, planned.id))
        if not extra:
            return planned
        # A replay is too short to prove that paths ran; it is there to fail again.
        changes = {"command": planned.case.command + extra, "expect": [], "metrics": {}}
        return replace(planned, case=planned.case.model_copy(update=changes), is_replay=True)

    def _blame_farm(self, cause: str) -> None:
        """The first step that has no outcome is the one that the farm failed at."""
        self.why_missing = cause.splitlines()[0]
        unsettled = [
            result.id for result in self.results() if result.id not in self.findings.results
        ]
        self._keep(unsettled[0] if unsettled else BOOT, Outcome.ERROR, cause)

    def _build_log(self, text: str) -> LogSpan:
        name = self.job.draft.write_log(f"{self.arch.name}/build.log.gz", text)
        return LogSpan(file=name, first=1, last=text.count("\n"))

    def _keep(
        self,
        name: str,
        outcome: Outcome,
        reason: str,
        log: LogSpan | None = None,
        seconds: float | None = None,
    ) -> None:
        arch = self.arch.name
        result = Result(
            id=name, arch=arch, outcome=outcome, reason=reason, log=log, seconds=seconds
        )
        self.findings.keep_if_graver(result, self.job.progress)
