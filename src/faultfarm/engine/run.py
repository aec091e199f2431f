"""One run: every architecture side by side, then one folder in the archive."""

import platform
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from faultfarm.archive.folders import Archive, StagingDir
from faultfarm.archive.running import announced
from faultfarm.engine.arch_run import ArchRun
from faultfarm.engine.change import judge_change
from faultfarm.engine.context import Repeat, RunContext, Selection
from faultfarm.engine.finish import finish
from faultfarm.engine.preflight import check_request
from faultfarm.engine.recover import recover
from faultfarm.errors import InputError, PendingError
from faultfarm.kernel.build import prebuilt
from faultfarm.kernel.build.selftests import collection_path
from faultfarm.kernel.source.origin import without_password
from faultfarm.kernel.source.prepare import Source, prepare_source
from faultfarm.kernel.variants import find_arch
from faultfarm.model.coverage import DIFF_FILE
from faultfarm.model.progress import Progress
from faultfarm.model.request import Request
from faultfarm.model.run import Cause, PartOf, PatchInfo, Run, SourceInfo
from faultfarm.suites.load import Suite, load_suites
from faultfarm.suites.select import Matcher, matcher
from faultfarm.system import process
from faultfarm.system.interrupts import shielded
from faultfarm.targets.base import QueueOptions, RunInputs, Target, target_class, target_for


def run(
    request: Request,
    archive: Archive,
    progress: Progress,
    *,
    source: Source | None = None,
    repeat: Repeat | None = None,
    is_wanted: Matcher | None = None,
    detach: bool = False,
    part_of: PartOf | None = None,
) -> Run:
    """With `detach`, this raises PendingError as soon as the target has queued the boots."""
    if detach and not target_class(request.target).has_queue:
        raise InputError("--detach needs --target lava:DEVICE_TYPE")
    suites, queue = check_request(request), QueueOptions(is_whole=not is_wanted, waits=not detach)
    what = (source, repeat, is_wanted)
    recover(archive)
    with opened(
        request, archive, progress, *what, suites=suites, queue=queue, part_of=part_of
    ) as active:
        return active.run()


@dataclass(frozen=True)
class ActiveRun:
    context: RunContext
    target: Target
    arch_runs: list[ArchRun]
    archive: Archive

    def run(self) -> Run:
        """Even an interrupted run is archived with what it had found, unless it is pending."""
        self.keep_journal()
        is_whole, pending = True, list[PendingError]()
        for group in self._in_groups():
            if is_whole and not self._must_stop():
                is_whole, pending = self.side_by_side([arch_run.run for arch_run in group])
        with shielded():
            if not is_whole and self.target.has_pending_work:
                raise PendingError("interrupted")
            if is_whole and pending and not self._must_stop():
                raise max(pending, key=lambda error: error.cause)
            return self.finish()

    def _in_groups(self) -> list[list[ArchRun]]:
        """Builds from nothing would share the cores, and all verdicts would come at the end."""
        own = [each for each in self.arch_runs if each.arch.is_native(platform.machine())]
        others = [each for each in self.arch_runs if each not in own]
        if not own or self.target.has_queue or not any(each.is_cold for each in others):
            return [self.arch_runs]
        for each in others:
            self.context.progress.doing(each.arch.name, f"waiting for {own[0].arch.name} to finish")
        return [own, others]

    def side_by_side(self, tasks: Sequence[Callable[[], None]]) -> tuple[bool, list[PendingError]]:
        """Whether they ended with no interrupt, and what they have left waiting in a queue."""
        is_whole, pending = True, list[PendingError]()
        try:
            with ThreadPoolExecutor(len(tasks) or 1) as pool:
                try:
                    left = {pool.submit(task) for task in tasks}
                    while left and not self._must_stop():
                        done, left = wait(left, return_when=FIRST_COMPLETED)
                        for error in filter(None, (future.exception() for future in done)):
                            if not isinstance(error, PendingError):
                                raise error
                            pending.append(error)  # the others have their own boots to queue
                except KeyboardInterrupt:
                    is_whole = False
                finally:
                    with shielded():
                        process.interrupt()
                        pool.shutdown()
        finally:
            process.resume()
        return is_whole, pending

    def keep_journal(self) -> None:
        """From now on, a kill loses nothing. A target with a queue keeps the consoles itself."""
        if not self.target.has_queue:
            self.context.journal.start(self.context.staging.folder, self.so_far())

    def finish(self, amend: Callable[[Run], None] = lambda _: None) -> Run:
        amend(run := self.so_far())
        judge_change(run, self.arch_runs)
        return finish(run, self.context.staging, self.archive)

    def _must_stop(self) -> bool:
        return self.context.request.fail_fast and any(
            arch_run.findings.has_failure for arch_run in self.arch_runs
        )

    @cached_property
    def _source(self) -> SourceInfo:
        return _keep_source(self.context.source, self.context.staging)

    def so_far(self) -> Run:
        context, request = self.context, _public(self.context.request)
        used = dict.fromkeys(name for arch_run in self.arch_runs for name in arch_run.instruments)
        request = request.model_copy(update={"instruments": tuple(used)})
        findings = [arch_run.findings for arch_run in self.arch_runs]
        results = [result for arch_run in self.arch_runs for result in arch_run.results()]
        return Run(
            id=context.staging.id,
            started=context.staging.started,
            command=request.command(),
            request=request,
            rerun_of=context.selection.repeat.run,
            part_of=context.part_of,
            source=self._source,
            builds=[build for found in findings for build in found.builds],
            boots=[boot for found in findings for boot in found.boots.values()],
            results=results,
            crashes=[crash for found in findings for crash in found.crashes],
            notes=[
                *context.source.notes,
                *(note for found in findings for note in found.notes),
                *(
                    f"{r.arch} {r.id}: {r.reason}"
                    for r in results
                    if r.cause is Cause.UNEXPECTED_PASS
                ),
                *(f"nothing was tested on {a.arch.name}" for a in self.arch_runs if a.only_skipped),
            ],
        )


@contextmanager
def opened(
    request: Request,
    archive: Archive,
    progress: Progress,
    source: Source | None = None,
    repeat: Repeat | None = None,
    is_wanted: Matcher | None = None,
    *,
    suites: Sequence[Suite] = (),
    queue: QueueOptions | None = None,
    part_of: PartOf | None = None,
) -> Iterator[ActiveRun]:
    """A run with its source ready and nothing built."""
    suites, repeat = suites or load_suites(request.suites), repeat or Repeat()
    selection = Selection(suites, is_wanted or matcher(request.keyword), repeat)
    target = target_for(request)
    machines = [target.machine(find_arch(name)) for name in request.arches]
    plans = {machine.arch.name: selection.plan(request, machine) for machine in machines}
    with archive.durable_staging() as staging:
        source = source or _prepare(request, progress)
        for suite in suites:
            if suite.selftests:
                collection_path(source, suite.selftests.collection)
        what = (_public(request), source, suites, repeat.replays, repeat.run)
        inputs = RunInputs(staging.id, staging.started, *what)
        with target.attach(inputs, plans, archive, queue or QueueOptions(), progress) as inputs:
            staging.id, staging.started = inputs.id, inputs.started
            request = request.model_copy(update={"seed": inputs.request.seed})
            with announced(
                archive, staging, _public(request).command(), progress, part_of, source.name
            ) as shown:
                context = RunContext(request, source, selection, staging, shown, part_of=part_of)
                yield ActiveRun(context, target, [ArchRun(context, m) for m in machines], archive)


def _public(request: Request) -> Request:
    return request.with_kernel(source=without_password(request.kernel.source))


def _prepare(request: Request, progress: Progress) -> Source:
    progress.doing("source", f"reading {without_password(request.kernel.source)}")
    try:
        built = request.kernel.build_dir
        return prebuilt.source_of(Path(built)) if built else prepare_source(request.kernel)
    finally:
        progress.doing("source", None)


def _keep_source(source: Source, staging: StagingDir) -> SourceInfo:
    patches = []
    for number, patch in enumerate(source.patches, start=1):
        slug = re.sub(r"[^A-Za-z0-9_]+", "-", patch.subject.removesuffix(".patch"))[:50].strip("-")
        name = f"patches/{number:04}-{slug}.patch"
        staging.path(name).write_bytes(patch.text)
        patches.append(PatchInfo(subject=patch.subject, series=patch.series, file=name))
    if source.changed and source.diff is not None:
        staging.path(DIFF_FILE).write_bytes(source.diff.encode())
    origin = source.origin
    return SourceInfo(
        version=source.version,
        commit=origin.commit,
        subject=origin.subject,
        branch=origin.branch,
        uncommitted=origin.uncommitted,
        base_tree=origin.tree,
        tree=source.tree,
        patches=patches,
        changed=source.changed,
        earlier=source.earlier,
        commits=source.commits,
    )
