"""Repeat an archived run on the very same source, whatever has become of the user's files."""

from dataclasses import replace

from faultfarm.archive import Archive
from faultfarm.engine.lane import Repeat
from faultfarm.engine.run import run
from faultfarm.errors import InputError
from faultfarm.model import Run
from faultfarm.progress import Progress
from faultfarm.request import Request
from faultfarm.source.origin import Origin, fetch
from faultfarm.source.patches import Patch
from faultfarm.source.prepare import Source, changed_by_patches, patched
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
    origin = Origin(info.base_tree, info.commit, info.subject, info.branch, info.uncommitted)
    source = same_source(earlier.request, origin, patches)
    source = replace(
        source, changed=info.changed or changed_by_patches(source), earlier=info.earlier
    )
    request = earlier.request.model_copy(update=changes)
    replays = {(r.arch, r.id): r.replay for r in earlier.results if r.replay and replay}
    return run(request, archive, progress, source=source, repeat=Repeat(earlier.id, replays))


def same_source(request: Request, origin: Origin, patches: list[Patch]) -> Source:
    if not Store().has(origin.tree):
        commit = None if origin.uncommitted else origin.commit
        if fetch(request.kernel.source, commit).tree != origin.tree:
            raise InputError(
                f"{request.kernel.source} has changed since that run, "
                "and the cache has no copy of it as it was"
            )
    return patched(origin, patches)
