"""The commit that a branch is compared with."""

from collections.abc import Sequence
from pathlib import Path

from faultfarm.errors import InputError
from faultfarm.kernel.source.commits import MAIN_BRANCHES, commits_named, merge_base

DEFAULT_NAMES = MAIN_BRANCHES
SEEDED = "refs/seed/"  # in a remote: the refs of the tree that it was made from

_PLACES = ("", "origin/", *(SEEDED + p for p in ("heads/", "tags/", "remotes/", "remotes/origin/")))


def base_tips(repository: Path, name: str | None) -> list[str]:
    """The base branch as each place has it. Some may be stale."""
    names = [name] if name else DEFAULT_NAMES
    tips = commits_named(repository, [place + each for each in names for place in _PLACES])
    if name and not tips:
        raise InputError(f"the base {name!r} is not in {repository}")
    return tips


def fork_point(
    repository: Path, commit: str, tips: Sequence[str], previous: str | None
) -> str | None:
    """The newest ancestor that the base has too. On the base itself, that is its previous tip."""
    behind = [tip for tip in tips if merge_base(repository, commit, [tip]) != commit]
    if previous and (len(behind) < len(tips) or not tips):
        known = commits_named(repository, [previous])
        behind += [tip for tip in known if merge_base(repository, commit, [tip]) != commit]
    found = merge_base(repository, commit, behind) if behind else None
    return found or next(iter(commits_named(repository, [f"{commit}~1"])), None)
