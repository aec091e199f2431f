"""Repeat an archived run on the very same source, whatever has become of the user's files."""

from faultfarm.archive import Archive
from faultfarm.engine.run import run
from faultfarm.errors import InputError
from faultfarm.model import Run, SourceInfo
from faultfarm.progress import Progress
from faultfarm.request import Request
from faultfarm.source.origin import Origin, fetch
from faultfarm.source.patches import Patch
from faultfarm.source.prepare import patched
from faultfarm.source.store import Store


def rerun(
    earlier: Run, changes: dict[str, object], archive: Archive, progress: Progress, *, replay: bool
) -> Run:
    if not earlier.request or not earlier.source:
        raise InputError(f"run {earlier.id} was read from a log, and cannot be run again")
    folder, info = archive.runs.folder(earlier.id), earlier.source
    patches = [
        Patch(patch.subject, patch.subject, (folder / patch.file).read_bytes(), patch.series)
        for patch in info.patches
    ]
    source = patched(_same_origin(earlier.request, info), patches)
    request = earlier.request.model_copy(update=changes)
    replays = {(r.arch, r.id): r.replay for r in earlier.results if r.replay and replay}
    return run(request, archive, progress, source=source, replays=replays)


def _same_origin(request: Request, info: SourceInfo) -> Origin:
    if not Store().has(info.base_tree):
        commit = None if info.uncommitted else info.commit
        if fetch(request.kernel.source, commit).tree != info.base_tree:
            raise InputError(
                f"{request.kernel.source} has changed since that run (Linux {info.version}), "
                "and the cache has no copy of it as it was"
            )
    return Origin(info.base_tree, info.commit, info.subject, info.branch, info.uncommitted)
