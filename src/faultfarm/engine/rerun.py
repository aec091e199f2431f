"""Repeat an archived run, or finish a pending one, on the very same source."""

from dataclasses import replace
from pathlib import Path

from faultfarm.archive.folders import Archive
from faultfarm.engine.context import Repeat
from faultfarm.engine.run import opened, run
from faultfarm.errors import InputError
from faultfarm.kernel.build import prebuilt
from faultfarm.kernel.source.origin import Origin, fetch
from faultfarm.kernel.source.patches import Patch
from faultfarm.kernel.source.prepare import Source, changed_by_patches, diff_since, patched
from faultfarm.kernel.source.store import Store
from faultfarm.model.coverage import DIFF_FILE
from faultfarm.model.progress import Progress
from faultfarm.model.request import Request
from faultfarm.model.run import Run
from faultfarm.targets.base import QueueOptions, RunInputs


def rerun(
    earlier: Run, changes: dict[str, object], archive: Archive, progress: Progress, *, replay: bool
) -> Run:
    request, source = inputs_of(earlier, archive)
    repeat = Repeat.of(earlier, replay=replay, keeps_seed="seed" not in changes)
    return run(request.model_copy(update=changes), archive, progress, source=source, repeat=repeat)


def inputs_of(earlier: Run, archive: Archive) -> tuple[Request, Source]:
    if not earlier.request or not earlier.source:
        raise InputError(f"run {earlier.id} was read from a log, and cannot be run again")
    if built := earlier.request.kernel.build_dir:
        if (source := prebuilt.source_of(Path(built))).tree != earlier.source.tree:
            raise InputError(f"the kernel in {built} has been built again since that run")
        return earlier.request, source
    folder, info = archive.runs.folder(earlier.id), earlier.source
    patches = [
        Patch(patch.subject, patch.subject, (folder / patch.file).read_bytes(), patch.series)
        for patch in info.patches
    ]
    origin = Origin(info.base_tree, info.commit, info.subject, info.branch, info.uncommitted)
    source = same_source(earlier.request, origin, patches)
    source = replace(
        source,
        changed=info.changed or changed_by_patches(source),
        earlier=info.earlier,
        commits=info.commits,
    )
    if (folder / DIFF_FILE).exists():
        source = replace(source, diff=(folder / DIFF_FILE).read_bytes().decode(errors="replace"))
    elif source.latest == changed_by_patches(source):
        source = replace(source, diff=diff_since(source.origin.tree, source))
    return earlier.request, source


def resume(inputs: RunInputs, archive: Archive, progress: Progress, *, waits: bool) -> Run:
    """Unless it waits, this raises PendingError if a boot has yet to end."""
    tree = same_source(inputs.request, inputs.source.origin, inputs.source.patches).tree
    what = (replace(inputs.source, tree=tree), Repeat(inputs.rerun_of, inputs.replays))
    queue = QueueOptions(is_whole=True, waits=waits, resumes=inputs.id)
    with opened(
        inputs.request, archive, progress, *what, suites=inputs.suites, queue=queue
    ) as active:
        return active.run()


def same_source(request: Request, origin: Origin, patches: list[Patch]) -> Source:
    if not Store().has(origin.tree):
        commit = None if origin.uncommitted else origin.commit
        if fetch(request.kernel.source, commit).tree != origin.tree:
            raise InputError(
                f"{request.kernel.source} has changed since that run, "
                "and the cache has no copy of the old source"
            )
    return patched(origin, patches)
