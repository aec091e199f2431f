"""Make a lasting build tree give what an empty one would.

Make goes by times, and keeps using an output whose source or rule is gone.
"""

import os
import re
import shutil
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from faultfarm.errors import FarmError, FaultfarmError
from faultfarm.kernel.build.dependencies import outputs, remove_users
from faultfarm.kernel.source.store import Store
from faultfarm.model.base import DataModel
from faultfarm.system.cache import digest
from faultfarm.system.files import replace_file

_LINK = "120000"
_HEADERS = (".h", ".inc", ".def")
_UNREAD = re.compile(r"(Documentation|LICENSES|tools/testing)/.*|[A-Z]+|\.[^/]*|.*/\.gitignore")
# Kbuild follows changes to these by itself.
_TRACKED = re.compile(r"(?!scripts/)(.*\.[chS]|(.*/)?Kconfig[^/]*|.*_defconfig)")
_OBJECT_LIST = re.compile(
    r"\s*#.*|(\s*[\w-]+-(y|objs|\$\(\w+\))\s*[+:]?=)?(\s*+[\w./-]++(?:(?<=\.o)|(?<=/)))*[\s\\]*"
)
# A file server's clock may be a little ahead of ours.
_CLOCK_SLACK_NS = 2 * 10**9


class _State(DataModel):
    """Of a build tree, when make last stopped in good order."""

    setting: str
    source: str
    newest_ns: int  # of its outputs


class _Change(NamedTuple):
    name: str
    status: str  # git's letter
    is_link: bool


@contextmanager
def without_stale_outputs(tree: Path, checkout: Path, source: str, setting: str) -> Iterator[None]:
    """For a block that runs make in `tree`, with the git tree `source` in `checkout`.

    No output is kept from a build with another `setting`.
    """
    state, marker = tree / ".faultfarm-state", tree / ".faultfarm-building"

    def stopped_in_good_order() -> None:
        now = _State(setting=setting, source=source, newest_ns=_newest(tree))
        replace_file(state, now.model_dump_json())
        marker.unlink(missing_ok=True)

    if marker.exists():
        _remove_unfinished_work(tree, marker.stat().st_mtime_ns)
    last = None
    with suppress(OSError, ValueError):
        last = _State.model_validate_json(state.read_bytes())
    if not (last and last.setting == setting and _catch_up(tree, checkout, last, source)):
        empty(tree)
    marker.touch()
    try:
        yield
    except FaultfarmError as error:
        if not isinstance(error, FarmError):
            stopped_in_good_order()
        raise
    stopped_in_good_order()


def empty(tree: Path) -> None:
    (tree / ".faultfarm-state").unlink(missing_ok=True)
    shutil.rmtree(tree, ignore_errors=True)
    tree.mkdir()


def is_in_the_future(time_ns: int) -> bool:
    return time_ns > time.time_ns() + _CLOCK_SLACK_NS


def namesakes(source: str) -> str:
    """A key for the headers that share a name. Neither make nor ccache sees one hide another."""
    names = Store().git("ls-tree", "-r", "-z", "--name-only", source).split("\0")
    headers = [name for name in names if name.endswith(_HEADERS) and not _UNREAD.fullmatch(name)]
    counts = Counter(name.rpartition("/")[2] for name in headers)
    return digest([name for name in headers if counts[name.rpartition("/")[2]] > 1])


@contextmanager
def generating_anew(tree: Path) -> Iterator[set[str]]:
    """Remove the generated sources, whose rules may be gone, and yield their names.

    Those that the block makes again unchanged get their times back, so their users stay.
    """
    before = {p: (digest(p), p.stat()) for p in outputs(tree) if _is_generated(p.relative_to(tree))}
    for path in before:
        path.unlink()
    try:
        yield {path.name for path in before}
    finally:
        for path, (contents, status) in before.items():
            if path.exists() and digest(path) == contents:
                os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
        remove_users(tree, {path for path in before if not path.exists()})


def _is_generated(path: Path) -> bool:
    is_kbuilds_own = path.parts[0] in ("scripts", "tools") or path.name == "autoconf.h"
    is_by_product = path.name.startswith(".") or path.name.endswith(".mod.c")
    return path.suffix in (".c", ".h", ".S") and not (is_kbuilds_own or is_by_product)


def _remove_unfinished_work(tree: Path, since_ns: int) -> None:
    """A killed compiler or a full disk leaves half a file, which make takes for up to date."""
    for path in list(outputs(tree)):
        if path.lstat().st_mtime_ns >= since_ns:
            path.unlink()


def _newest(tree: Path) -> int:
    return max((path.lstat().st_mtime_ns for path in outputs(tree)), default=0)


def _catch_up(tree: Path, checkout: Path, last: _State, source: str) -> bool:
    """Remove what make would wrongly keep. False if nothing in the tree can be trusted."""
    if (changes := _changes(last.source, source)) is None:
        return False
    if any(_may_change_a_rule(change, last.source, source) for change in changes):
        return False
    deleted = [PurePosixPath(change.name) for change in changes if change.status == "D"]
    _remove_outputs_of(tree, deleted)
    # Before make 4.4, kbuild does not notice a header that has gone.
    remove_users(tree, {checkout / name for name in deleted})
    newest = _newest(tree)
    present = (checkout / change.name for change in changes if change.status != "D")
    return not (
        newest > last.newest_ns  # someone has touched or copied it
        or is_in_the_future(newest)
        or any(change.is_link for change in changes)  # make sees only its target's time
        or any(path.lstat().st_mtime_ns <= newest for path in present)
    )


def _may_change_a_rule(change: _Change, before: str, after: str) -> bool:
    """Make keeps an output whose rule, generator or input has gone or broken."""
    if _UNREAD.fullmatch(change.name) or _TRACKED.fullmatch(change.name):
        return False
    if change.status != "M" or not change.name.endswith(("/Makefile", "/Kbuild")):
        return True
    old, new = ((Store().read(tree, change.name) or "").splitlines() for tree in (before, after))
    rules = [[line for line in lines if not _OBJECT_LIST.fullmatch(line)] for lines in (old, new)]
    return rules[0] != rules[1]


def _changes(before: str, after: str) -> list[_Change] | None:
    done = Store().attempt("diff-tree", "-r", "-z", "--no-renames", before, after)
    fields = os.fsdecode(done.stdout).split("\0")
    pairs = zip(fields[::2], fields[1::2], strict=False)
    changes = [_Change(name, how[-1], _LINK in how[:14]) for how, name in pairs]
    return None if done.returncode else changes


def _remove_outputs_of(tree: Path, sources: list[PurePosixPath]) -> None:
    """With no source, no pattern rule applies, and the old output counts as a source."""
    objects = {f"{source.stem}.o" for source in sources if source.suffix != ".h"}
    stems = {tree / source.parent / source.name.partition(".")[0] for source in sources}
    for path in list(outputs(tree)) if sources else []:
        stem = path.name.partition(".")[0]
        if path.name in objects or (stem and path.with_name(stem) in stems):
            path.unlink()
