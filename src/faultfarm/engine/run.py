"""One run: every architecture side by side, then one folder in the archive."""

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property

from faultfarm import process
from faultfarm.arch import find_arch
from faultfarm.archive import Archive, Draft
from faultfarm.build.selftests import collection_path
from faultfarm.engine.change import judge_change
from faultfarm.engine.errand import Errand
from faultfarm.engine.finish import finish
from faultfarm.engine.journal import Event, Journal
from faultfarm.engine.lane import Job, Lane, Repeat
from faultfarm.engine.preflight import check_request
from faultfarm.engine.recover import recover
from faultfarm.errors import StillInLabError
from faultfarm.interrupts import shielded
from faultfarm.lava.boards import is_lab
from faultfarm.model import PatchInfo, Run, SourceInfo
from faultfarm.progress import Progress
from faultfarm.request import Request
from faultfarm.running import announced
from faultfarm.source.origin import without_password
from faultfarm.source.prepare import Source, prepare_source
from faultfarm.suites.load import Suite, load_suites
from faultfarm.suites.select import Matcher, matcher
from faultfarm.verdicts.known import UNEXPECTED_PASS


@dataclass(frozen=True)
class OpenRun:
    job: Job
    lanes: list[Lane]
    archive: Archive

    @cached_property
    def source(self) -> SourceInfo:
        return _keep_source(self.job.source, self.job.draft)

    def walk(self) -> Run:
        """Even an interrupted run is archived, with what it had found, unless a lab has it."""
        lab = self.job.lab
        self.keep_journal()
        is_whole = _walk_together(self.lanes, fail_fast=self.job.request.fail_fast)
        with shielded():
            if not is_whole and lab and lab.journal.arches:
                raise StillInLabError("interrupted")
            return self.finish()

    def keep_journal(self) -> None:
        """From now on, a kill loses nothing. A lab keeps the logs of its runs itself."""
        if not self.job.lab:
            journal = Journal(self.job.draft.folder)
            journal.write(Event(plan=_assemble(self.job, self.lanes, self.source)))
            for lane in self.lanes:
                lane.findings.journal = journal

    def finish(self) -> Run:
        run = _assemble(self.job, self.lanes, self.source)
        judge_change(run, self.lanes)
        return finish(run, self.job.draft, self.archive)


def run(
    request: Request,
    archive: Archive,
    progress: Progress,
    *,
    source: Source | None = None,
    repeat: Repeat | None = None,
    is_wanted: Matcher | None = None,
    detach: bool = False,
) -> Run:
    """With `detach`, this raises StillInLabError as soon as a lab has the jobs."""
    suites, errand = check_request(request), Errand(is_whole=not is_wanted, waits=not detach)
    what = (source, repeat, is_wanted)
    recover(archive)
    with opened(request, archive, progress, *what, suites=suites, errand=errand) as under_way:
        return under_way.walk()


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
    errand: Errand | None = None,
) -> Iterator[OpenRun]:
    """A run with its source ready and nothing built."""
    suites, is_wanted = suites or load_suites(request.suites), is_wanted or matcher(request.keyword)
    with archive.lasting_draft() as draft:
        source = source or _prepare(request, progress)
        for suite in suites:
            if suite.selftests:
                collection_path(source, suite.selftests.collection)
        job = Job(request, source, suites, is_wanted, repeat or Repeat(), draft, progress)
        with (
            _placed(job, archive, errand or Errand()) as job,
            announced(archive, draft, job.public_request.command(), progress) as shown,
        ):
            job = replace(job, progress=shown)
            lanes = [Lane(job, find_arch(name)) for name in request.arches]
            yield OpenRun(job, lanes, archive)


def _placed(job: Job, archive: Archive, errand: Errand) -> AbstractContextManager[Job]:
    if not is_lab(job.request.target):
        return nullcontext(job)
    from faultfarm.engine.tickets import booked

    return booked(job, archive, errand)


def _prepare(request: Request, progress: Progress) -> Source:
    progress.doing("source", f"reading {without_password(request.kernel.source)}")
    try:
        return prepare_source(request.kernel)
    finally:
        progress.doing("source", None)


def _walk_together(lanes: Sequence[Lane], *, fail_fast: bool) -> bool:
    """False if it was interrupted."""
    left_in_lab: list[StillInLabError] = []

    def walk(lane: Lane) -> None:
        try:
            lane.walk()
        except StillInLabError as error:  # the other lanes have their own jobs to submit
            left_in_lab.append(error)

    try:
        with ThreadPoolExecutor(len(lanes)) as pool:
            try:
                pending = {pool.submit(walk, lane) for lane in lanes}
                while pending and not (fail_fast and _ended_badly(lanes)):
                    done, pending = wait(pending, return_when=FIRST_COMPLETED)
                    for future in done:
                        future.result()
            except KeyboardInterrupt:
                return False
            finally:
                with shielded():
                    process.interrupt()
                    pool.shutdown()
    finally:
        process.resume()
    if left_in_lab and not (fail_fast and _ended_badly(lanes)):
        raise max(left_in_lab, key=lambda error: error.cause)
    return True


def _ended_badly(lanes: Sequence[Lane]) -> bool:
    return any(lane.findings.has_failure for lane in lanes)


def _assemble(job: Job, lanes: Sequence[Lane], source: SourceInfo) -> Run:
    request = job.public_request
    results = [result for lane in lanes for result in lane.results()]
    surprises = [f"{r.arch} {r.id}: {r.reason}" for r in results if UNEXPECTED_PASS in r.reason]
    return Run(
        id=job.draft.id,
        started=job.draft.started,
        command=request.command(),
        request=request,
        rerun_of=job.repeat.run,
        source=source,
        builds=[build for lane in lanes for build in lane.builds],
        boots=[boot for lane in lanes for boot in lane.findings.boots],
        results=results,
        crashes=[crash for lane in lanes for crash in lane.findings.crashes],
        notes=[
            *job.source.notes,
            *(note for lane in lanes for note in lane.findings.notes),
            *surprises,
            *(f"nothing was tested on {lane.arch.name}" for lane in lanes if lane.only_skipped),
        ],
    )


def _keep_source(source: Source, draft: Draft) -> SourceInfo:
    patches = []
    for number, patch in enumerate(source.patches, start=1):
        slug = re.sub(r"[^A-Za-z0-9_]+", "-", patch.subject.removesuffix(".patch"))[:50].strip("-")
        name = f"patches/{number:04}-{slug}.patch"
        draft.path(name).write_bytes(patch.text)
        patches.append(PatchInfo(subject=patch.subject, series=patch.series, file=name))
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
    )
