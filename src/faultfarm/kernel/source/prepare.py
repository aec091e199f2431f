"""The patched source of a run."""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from faultfarm.errors import InputError
from faultfarm.kernel.source import change, hunks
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
from faultfarm.kernel.source.patches import Patch, find_patches, for_version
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
    diff: str | None = None  # of the `latest` files; None if there are too many
    commits: list[str] = field(default_factory=list)  # as SourceInfo has them

    @property
    def name(self) -> str:
        """In a few words."""
        origin, own = self.origin, [patch.subject for patch in self.patches if not patch.series]
        base = " ".join(filter(None, [origin.branch, (origin.commit or "")[:12]]))
        patches = own if len(own) < 2 else [f"{len(own)} patches"]
        return " + ".join([base or f"Linux {self.version}", *patches])

    @property
    def latest(self) -> list[str]:
        """The changed files whose lines count: a patch's or an edit's, or else the branch's."""
        return sorted(set(self.changed) - set(self.earlier))

    @property
    def release_line(self) -> str:
        """Such as 6.12: sources this close share a checkout and its build trees."""
        return ".".join(self.version.split(".")[:2])


def prepare_source(request: KernelRequest, since: str | None = None) -> Source:
    """The commits after `since` count as the user's change too."""
    stack = find_patches(request.series, request.patches)
    origin, notes = _origin(request, stack.base)
    try:
        source = fitted(origin, stack.patches)
    except InputError as error:
        raise InputError("\n".join([str(error), *(f"note: {note}" for note in notes)])) from None
    source = replace(source, notes=[*stack.notes, *notes, *source.notes])
    return _with_change(request, source, since)


def diff_since(base: str, source: Source) -> str | None:
    """From the tree before the user's change. faultfarm's own series are no part of that change."""
    if len(source.latest) > hunks.MAX_FILES:
        return None
    with suppress(InputError):  # the series may need the user's commits
        base = apply_patches(base, [patch for patch in source.patches if patch.series])[0]
    return hunks.diff_between(base, source.tree, source.latest) if source.latest else ""


def changed_by_patches(source: Source) -> list[str]:
    ours = [patch for patch in source.patches if patch.series]
    if len(ours) == len(source.patches):
        return []
    return change.between_trees(apply_patches(source.origin.tree, ours)[0], source.tree)


def _with_change(request: KernelRequest, source: Source, since: str | None) -> Source:
    names, origin, folder = changed_by_patches(source), source.origin, Path(request.source)
    branch: list[str] = []
    base, fork = origin.tree, None
    if origin.commit and origin.uncommitted:
        base = committed_tree(folder, origin.commit)
        names += change.uncommitted(base, origin.tree)
    if origin.commit and since:
        folder, bases = commits_of(request.source, [since])
        fork = change.fork_from(folder, origin.commit, bases)
        names += change.between_commits(folder, fork, origin.commit) if fork else []
    elif origin.commit and is_local(request.source):
        fork = change.fork_from_main(folder, origin.commit)
        branch = change.between_commits(folder, fork, origin.commit) if fork else []
    # A later step may have deleted what an earlier one changed.
    changed = change.still_in(source.tree, names + branch)
    earlier = changed.difference(names) if changed.intersection(names) else set()
    source = replace(source, changed=sorted(changed), earlier=sorted(earlier))
    if fork and origin.commit:
        source = replace(source, commits=change.commits_between(folder, fork, origin.commit))
    is_branch = since or not changed.intersection(names)
    if fork and is_branch and 0 < len(changed) <= hunks.MAX_FILES:
        base = committed_tree(folder, fork)
    return replace(source, diff=diff_since(base, source)) if changed else source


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


def fitted(origin: Origin, patches: list[Patch]) -> Source:
    """As `patched`, with each series in its form for the origin's version."""
    if any(patch.series for patch in patches):
        patches = for_version(patches, _version(origin.tree))
    return patched(origin, patches)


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
