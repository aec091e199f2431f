"""Does every commit of a series build and boot? Otherwise it will trip someone's bisection."""

from dataclasses import dataclass, replace

from faultfarm import process
from faultfarm.archive import Archive
from faultfarm.engine import run as runs
from faultfarm.engine.chain import Unarchived, passing_on_interrupts
from faultfarm.engine.preflight import check_request
from faultfarm.errors import InputError
from faultfarm.model import Run
from faultfarm.progress import Progress, TroublesOnly
from faultfarm.request import Request
from faultfarm.source.origin import Origin, commits_of, fetch
from faultfarm.source.prepare import Source, patched, prepare_source

MAX_COMMITS = 200
_ONLY_BOOT = {"suites": ("smoke",), "keyword": "smoke/shape"}


@dataclass(frozen=True)
class Stop:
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
    *earlier, last = _stops(request, since)
    finished = []
    for number, stop in enumerate(earlier, start=1):
        name = f"{number}/{len(earlier) + 1}"
        at_stop = request.with_kernel(rev=stop.source.origin.commit, patches=())
        booting = at_stop.model_copy(update=_ONLY_BOOT)
        # Not a state of any branch, which the archive follows from run to run
        origin = replace(stop.source.origin, branch=None)
        notes = [f"only commit {name} of a series; `faultfarm rerun` repeats it"]
        source = replace(stop.source, origin=origin, notes=notes)
        with passing_on_interrupts():
            run = run_one(booting, archive, TroublesOnly(progress, name), source=source)
        finished.append((stop.subject, run))
    return [*finished, (last.subject, run_one(request, archive, progress, source=last.source))]


def _stops(request: Request, since: str | None) -> list[Stop]:
    whole = prepare_source(request.kernel, since)
    ours = [patch for patch in whole.patches if patch.series]
    origins = _commits(request.kernel.source, since, whole.origin.commit) if since else []
    stops = [Stop(origin.subject or "", patched(origin, ours)) for origin in origins]
    if since and whole.origin.uncommitted:
        stops.append(Stop("uncommitted edits", patched(whole.origin, ours)))
    for count, patch in enumerate(whole.patches, start=1):
        if not patch.series:
            stops.append(Stop(patch.subject, patched(whole.origin, whole.patches[:count])))
    if not stops:
        raise InputError("--each-commit needs --patch, or a --since that is behind the source")
    return [*stops[:-1], replace(stops[-1], source=whole)]


def _commits(source: str, since: str, until: str | None) -> list[Origin]:
    repository, (base, tip) = commits_of(source, [since, until or "HEAD"])
    listing = ["rev-list", "--reverse", "--topo-order", tip, f"^{base}"]
    ids = process.run(["git", "-C", repository, *listing]).split()
    if len(ids) > MAX_COMMITS:
        raise InputError(f"{len(ids)} commits follow {since}, and the limit is {MAX_COMMITS}")
    return [fetch(str(repository), commit) for commit in ids]
