"""Which C, header and assembly files the user has changed."""

from collections.abc import Sequence
from pathlib import Path

from faultfarm.kernel.source.commits import MAIN_BRANCHES, commits_named, merge_base
from faultfarm.kernel.source.store import Store
from faultfarm.system import process

CODE = (".c", ".h", ".S")
MAX_COMMITS = 200  # that a run records of its branch

_DIFF = ("diff-tree", "-r", "-z", "--name-only", "--no-renames", "--diff-filter=d")


def between_trees(before: str, after: str) -> list[str]:
    """Both are in the store."""
    return _code(Store().git(*_DIFF, before, after)) if before != after else []


def uncommitted(commit_tree: str, tree: str) -> list[str]:
    """Less new files, such as a reproducer, that lie outside the kernel's own folders."""
    folders = tuple(f"{name}/" for name in Store().listing(commit_tree, []))
    return [name for name in between_trees(commit_tree, tree) if name.startswith(folders)]


def between_commits(repository: Path, before: str, after: str) -> list[str]:
    return _code(process.run(["git", "-C", repository, *_DIFF, before, after]))


def commits_between(repository: Path, fork: str, tip: str) -> list[str]:
    listing = ["log", "--no-show-signature", f"-{MAX_COMMITS}", "--format=%H %s", f"{fork}..{tip}"]
    said = process.attempt(["git", "-C", repository, *listing])
    return said.stdout.decode(errors="replace").split("\n")[:-1]


def fork_from(repository: Path, commit: str, bases: Sequence[str]) -> str | None:
    """Where it left the bases. None if one of them has the commit."""
    fork = merge_base(repository, commit, bases) if bases else None
    return fork if fork != commit else None


def fork_from_main(repository: Path, commit: str) -> str | None:
    """On the main branch itself, where it left the remote's."""
    own = commits_named(repository, MAIN_BRANCHES)
    behind = [tip for tip in own if merge_base(repository, commit, [tip]) != commit]
    remote = commits_named(repository, [f"origin/{name}" for name in MAIN_BRANCHES])
    is_on_main = len(behind) < len(own)
    return fork_from(repository, commit, remote + ([] if is_on_main else behind))


def still_in(tree: str, names: Sequence[str]) -> set[str]:
    if not names:
        return set()
    asked = "".join(f"{tree}:{name}\n" for name in names).encode()
    kinds = Store().git("cat-file", "--batch-check=%(objecttype)", feed=asked).splitlines()
    return {name for name, kind in zip(names, kinds, strict=True) if kind == "blob"}


def _code(listing: str) -> list[str]:
    # Kbuild cannot compile a name that is not printable, and JSON could not hold it.
    return [name for name in listing.split("\0") if name.endswith(CODE) and name.isprintable()]
