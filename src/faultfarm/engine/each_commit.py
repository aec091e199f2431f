"""Does every commit of a series build and boot? Otherwise it will trip someone's bisection."""

from dataclasses import dataclass, replace

from faultfarm.archive.folders import Archive
from faultfarm.engine import run as runs
from faultfarm.engine.multi_run import Unarchived
from faultfarm.engine.preflight import check_request
from faultfarm.errors import InputError
from faultfarm.kernel.source.origin import Origin, commits_of, fetch
from faultfarm.kernel.source.prepare import Source, fitted, patched, prepare_source
from faultfarm.model.progress import Progress, TroublesOnly
from faultfarm.model.request import Request
from faultfarm.model.run import PartOf, Run
from faultfarm.system import process
from faultfarm.system.interrupts import passing_on_interrupts

MAX_COMMITS = 200
_ONLY_BOOT = {"suites": ("smoke",), "keyword": "smoke/shape"}


@dataclass(frozen=True)
class SeriesStep:
    """A state of the source on the way to the end of the series."""

    subject: str
    source: Source


def run_each_commit(
    request: Request,
    since: str | None,
    archive: Archive,
    progress: Progress,
    unarchived: Unarchived | None = None,
) -> list[tuple[str, Run]]:
    """The subject and run of each, in order. The last runs the suites; the others only boot."""
    check_request(request)
    run_one = unarchived.run if unarchived else runs.run
    *earlier, last = _steps(request, since)
    finished = []
    for number, step in enumerate(earlier, start=1):
        name = f"{number}/{len(earlier) + 1}"
        at_step = request.with_kernel(rev=step.source.origin.commit, patches=())
        booting = at_step.without("coverage").model_copy(update=_ONLY_BOOT)
        part_of = PartOf(collection="", id="", role=f"commit {name} of a series")
        origin = replace(step.source.origin, branch=None)
        notes = [f"this run is only commit {name} of a series; repeat it with `faultfarm rerun`"]
        source = replace(step.source, origin=origin, notes=notes)
        with passing_on_interrupts():
            run = run_one(
                booting, archive, TroublesOnly(progress, name), source=source, part_of=part_of
            )
        finished.append((step.subject, run))
    return [*finished, (last.subject, run_one(request, archive, progress, source=last.source))]


def _steps(request: Request, since: str | None) -> list[SeriesStep]:
    whole = prepare_source(request.kernel, since)
    ours = [patch for patch in whole.patches if patch.series]
    origins = _commits(request.kernel.source, since, whole.origin.commit) if since else []
    steps = [SeriesStep(origin.subject or "", fitted(origin, ours)) for origin in origins]
    if since and whole.origin.uncommitted:
        steps.append(SeriesStep("uncommitted edits", patched(whole.origin, ours)))
    for count, patch in enumerate(whole.patches, start=1):
        if not patch.series:
            steps.append(SeriesStep(patch.subject, patched(whole.origin, whole.patches[:count])))
    if not steps:
        raise InputError(
            "there are no commits to test: --each-commit needs --patch, "
            "or a --since revision that is older than the source"
        )
    return [*steps[:-1], replace(steps[-1], source=whole)]


def _commits(source: str, since: str, until: str | None) -> list[Origin]:
    repository, (base, tip) = commits_of(source, [since, until or "HEAD"])
    listing = ["rev-list", "--reverse", "--topo-order", tip, f"^{base}"]
    ids = process.run(["git", "-C", repository, *listing]).split()
    if len(ids) > MAX_COMMITS:
        raise InputError(f"{len(ids)} commits follow {since}, and the limit is {MAX_COMMITS}")
    return [fetch(str(repository), commit) for commit in ids]
