"""One run: every architecture side by side, then one folder in the archive."""

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass

from faultfarm import process
from faultfarm.arch import find_arch
from faultfarm.archive import Archive, Draft
from faultfarm.build.kconfig import wanted_options
from faultfarm.build.selftests import collection_path
from faultfarm.engine.finish import finish
from faultfarm.engine.lane import Job, Lane
from faultfarm.engine.rig import check_where
from faultfarm.errors import InputError
from faultfarm.guest.rootfs import check_rootfs
from faultfarm.model import PatchInfo, Run, SourceInfo
from faultfarm.progress import Progress
from faultfarm.request import Request
from faultfarm.source.origin import without_password
from faultfarm.source.prepare import Source, prepare_source
from faultfarm.suites.load import load_suites
from faultfarm.suites.plan import plan_suite
from faultfarm.suites.select import Matcher, matcher
from faultfarm.verdicts.known import UNEXPECTED_PASS

Replays = dict[tuple[str, str], list[str]]


@dataclass(frozen=True)
class OpenRun:
    job: Job
    lanes: list[Lane]
    archive: Archive

    def finish(self) -> Run:
        return finish(_assemble(self.job, self.lanes), self.job.draft, self.archive)


def run(
    request: Request,
    archive: Archive,
    progress: Progress,
    *,
    source: Source | None = None,
    replays: Replays | None = None,
    is_wanted: Matcher | None = None,
) -> Run:
    """Even an interrupted run is archived, with what it had found."""
    check_request(request)
    with opened(request, archive, progress, source, replays, is_wanted) as under_way:
        _walk_together(under_way.lanes, fail_fast=request.fail_fast)
        return under_way.finish()


@contextmanager
def opened(
    request: Request,
    archive: Archive,
    progress: Progress,
    source: Source | None = None,
    replays: Replays | None = None,
    is_wanted: Matcher | None = None,
) -> Iterator[OpenRun]:
    """A run with its source ready and nothing built."""
    suites, is_wanted = load_suites(request.suites), is_wanted or matcher(request.keyword)
    with archive.draft() as draft:
        source = source or _prepare(request, progress)
        for suite in suites:
            if suite.selftests:
                collection_path(source, suite.selftests.collection)
        job = Job(request, source, suites, is_wanted, replays or {}, draft, progress)
        yield OpenRun(job, [Lane(job, find_arch(name)) for name in request.arches], archive)


def check_request(request: Request) -> None:
    """Whatever can be refused before any slow work."""
    suites, is_wanted = load_suites(request.suites), matcher(request.keyword)
    check_where(request)
    for name in request.arches:
        wanted_options(request.kernel, find_arch(name))
    check_rootfs(request)
    ids = [planned.id for suite in suites for planned in plan_suite(suite, request)]
    if not any(map(is_wanted, ids)) and not any(suite.selftests for suite in suites):
        names = ", ".join(suite.name for suite in suites)
        raise InputError(f"-k {request.keyword!r} matches no case of {names}")


def _prepare(request: Request, progress: Progress) -> Source:
    progress.doing("source", f"reading {without_password(request.kernel.source)}")
    try:
        return prepare_source(request.kernel)
    finally:
        progress.doing("source", None)


def _walk_together(lanes: Sequence[Lane], *, fail_fast: bool) -> None:
    try:
        with ThreadPoolExecutor(len(lanes)) as pool:
            pending = {pool.submit(lane.walk) for lane in lanes}
            try:
                while pending and not (fail_fast and _ended_badly(lanes)):
                    done, pending = wait(pending, return_when=FIRST_COMPLETED)
                    for future in done:
                        future.result()
            except KeyboardInterrupt:
                pass
            finally:
                process.interrupt()
    finally:
        process.resume()


def _ended_badly(lanes: Sequence[Lane]) -> bool:
    return any(lane.findings.has_failure for lane in lanes)


def _assemble(job: Job, lanes: Sequence[Lane]) -> Run:
    public_source = without_password(job.request.kernel.source)
    kernel = job.request.kernel.model_copy(update={"source": public_source})
    request = job.request.model_copy(update={"kernel": kernel})
    results = [result for lane in lanes for result in lane.results()]
    surprises = [f"{r.arch} {r.id}: {r.reason}" for r in results if UNEXPECTED_PASS in r.reason]
    return Run(
        id=job.draft.id,
        started=job.draft.started,
        command=request.command(),
        request=request,
        source=_keep_source(job.source, job.draft),
        builds=[build for lane in lanes for build in lane.builds],
        boots=[boot for lane in lanes for boot in lane.findings.boots],
        results=results,
        crashes=[crash for lane in lanes for crash in lane.findings.crashes],
        notes=[*job.source.notes, *(note for lane in lanes for note in lane.notes), *surprises],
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
    )
