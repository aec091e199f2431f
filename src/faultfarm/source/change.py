"""Which C, header and assembly files the user has changed."""

import os
from collections.abc import Sequence
from pathlib import Path

from faultfarm import process
from faultfarm.source.store import Store

CODE = (".c", ".h", ".S")
MAIN_BRANCHES = ("main", "master", "origin/main", "origin/master")

_DIFF = ("diff-tree", "-r", "-z", "--name-only", "--no-renames", "--diff-filter=d")


def between_trees(before: str, after: str) -> list[str]:
    """Both are in the store."""
    return _code(Store().git(*_DIFF, before, after)) if before != after else []


def since_fork(repository: Path, commit: str, bases: Sequence[str]) -> list[str]:
    """Since it left those of the bases that exist. Nothing if one of them has the commit."""
    git: list[str | Path] = ["git", "-C", repository]
    asked = "".join(f"{name}^{{commit}}\n" for name in bases).encode()
    answers = process.run([*git, "cat-file", "--batch-check"], feed=asked).splitlines()
    tips = [words[0] for words in map(str.split, answers) if words[1:2] == ["commit"]]
    if not tips or commit in tips:
        return []
    fork = os.fsdecode(process.attempt([*git, "merge-base", commit, *tips]).stdout).strip()
    return _code(process.run([*git, *_DIFF, fork, commit])) if fork not in ("", commit) else []


def still_in(tree: str, names: Sequence[str]) -> set[str]:
    if not names:
        return set()
    asked = "".join(f"{tree}:{name}\n" for name in names).encode()
    kinds = Store().git("cat-file", "--batch-check=%(objecttype)", feed=asked).splitlines()
    return {name for name, kind in zip(names, kinds, strict=True) if kind == "blob"}


def _code(listing: str) -> list[str]:
    # Kbuild cannot compile a name that is not printable, and JSON could not hold it.
    return [name for name in listing.split("\0") if name.endswith(CODE) and name.isprintable()]
