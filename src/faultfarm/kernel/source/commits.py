"""Questions about the history of a git repository."""

import os
from collections.abc import Sequence
from pathlib import Path

from faultfarm.system import process

MAIN_BRANCHES = ("main", "master")


def commits_named(repository: Path, names: Sequence[str]) -> list[str]:
    """Those that exist, of the commits that the names stand for."""
    asked = "".join(f"{name}^{{commit}}\n" for name in names if name.isprintable())
    command: list[str | Path] = ["git", "-C", repository, "cat-file", "--batch-check"]
    answers = map(str.split, process.run(command, feed=os.fsencode(asked)).splitlines())
    return list(dict.fromkeys(words[0] for words in answers if words[1:2] == ["commit"]))


def merge_base(repository: Path, commit: str, others: Sequence[str]) -> str | None:
    done = process.attempt(["git", "-C", repository, "merge-base", commit, *others])
    return done.stdout.decode().strip() or None
