"""The patched source of a run."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from faultfarm.errors import InputError
from faultfarm.kernel.source import change
from faultfarm.kernel.source.apply import apply_patches
from faultfarm.kernel.source.origin import (
    NoSuchRevisionError,
    Origin,
    commits_of,
    committed_tree,
    fetch,
    has_history,
    is_local,
)
from faultfarm.kernel.source.patches import Patch, find_patches
from faultfarm.kernel.source.store import Store
from faultfarm.model.request import KernelRequest


@dataclass(frozen=True)
class Source:
    origin: Origin
    patches: list[Patch]
    tree: str
    version: str  # "6.12.122"
    notes: list[str]
    changed: list[str] = field(default_factory=list)  # the code files of the user's change
    earlier: list[str] = field(default_factory=list)  # those that only its branch's commits touch

    @property
    def release_line(self) -> str:
        """Such as 6.12: sources this close share a checkout and its build trees."""
        return ".".join(self.version.split(".")[:2])


def prepare_source(request: KernelRequest, since: str | None = None) -> Source:
    """The commits after `since` count as the user's change too."""
    stack = find_patches(request.series, request.patches)
    origin, notes = _origin(request, stack.base)
    try:
        source = patched(origin, stack.patches)
    except InputError as error:
        raise InputError("\n".join([str(error), *(f"note: {note}" for note in notes)])) from None
    source = replace(source, notes=[*stack.notes, *notes, *source.notes])
    return _with_change(request, source, since)


def changed_by_patches(source: Source) -> list[str]:
    ours = [patch for patch in source.patches if patch.series]
    if len(ours) == len(source.patches):
        return []
    return change.between_trees(apply_patches(source.origin.tree, ours)[0], source.tree)


def _with_change(request: KernelRequest, source: Source, since: str | None) -> Source:
    names, origin, folder = changed_by_patches(source), source.origin, Path(request.source)
    branch: list[str] = []
    if origin.commit and origin.uncommitted:
        names += change.uncommitted(committed_tree(folder, origin.commit), origin.tree)
    if origin.commit and since:
        repository, bases = commits_of(request.source, [since])
        names += change.since_fork(repository, origin.commit, bases)
    elif origin.commit and is_local(request.source):
        branch = change.since_main(folder, origin.commit)
    # A later step may have deleted what an earlier one changed.
    changed = change.still_in(source.tree, names + branch)
    earlier = changed.difference(names) if changed.intersection(names) else set()
    return replace(source, changed=sorted(changed), earlier=sorted(earlier))


def _origin(request: KernelRequest, base: str | None) -> tuple[Origin, list[str]]:
    """A series goes on the commit that it names, unless the user names another."""
    if base and not request.rev and has_history(request.source):
        try:
            origin = fetch(request.source, base)
        except NoSuchRevisionError as error:
            raise InputError(
                f"{error}, the base-commit of the patches; fetch it, or give --rev"
            ) from None
        return origin, [
            f"built on {base[:12]}, the base-commit of the patches, without uncommitted edits"
        ]
    origin = fetch(request.source, request.rev)
    if base and not (origin.commit or "").startswith(base):
        return origin, [f"the patches were written for {base[:12]}, which is not this source"]
    return origin, []


def patched(origin: Origin, patches: list[Patch]) -> Source:
    tree, notes = apply_patches(origin.tree, patches)
    return Source(origin, patches, tree, _version(tree), notes)


def _version(tree: str) -> str:
    makefile = Store().read(tree, "Makefile") or ""
    pattern = r"^(?:VERSION|PATCHLEVEL|SUBLEVEL) *= *(\d+)"
    numbers = re.findall(pattern, makefile, re.MULTILINE)[:3]
    if len(numbers) < 3:
        raise InputError("the source is not a kernel tree: it has no Makefile with a VERSION")
    return ".".join(numbers)
