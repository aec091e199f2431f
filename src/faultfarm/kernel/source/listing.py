"""Which files of a folder are the source: all that a build could read, and none that it wrote."""

import os
import posixpath
import re
from collections.abc import Iterator, Set
from pathlib import Path

from faultfarm.errors import InputError
from faultfarm.kernel.source import build_output
from faultfarm.kernel.source.limits import MAX_ENTRIES
from faultfarm.kernel.source.links import is_unread
from faultfarm.kernel.source.store import FILE, Store, split_names
from faultfarm.system import process
from faultfarm.system.cache import scratch

# At the top of a tree, these hold copies of sources that no build reads.
_OTHER_TOOLS = re.compile(r"(\.(cache|ccls-cache|clangd|pc|venv|worktrees|tmp_[^/]*))/")
_PACKAGING = re.compile(r"(debian|pacman|rpmbuild|snap|tar-install)/")
_TOP_FILES = {"COPYING", "CREDITS", "Kbuild", "Kconfig", "MAINTAINERS", "Makefile", "README"}
_ANY_OBJECT = "1" * 40


def list_sources(
    folder: Path, *, is_repository: bool, is_ignored: bool = False
) -> tuple[set[str], set[str]]:
    """The paths to copy, and those of them that git ignores. A path may be a nested repository."""
    tracked: set[str] = set()
    if is_repository:
        tracked = _git_lists(folder)
        entries = _git_lists(folder, "--others", "--directory")
        found = {path for entry in entries for path in _expand(folder, entry)}
    else:
        found = set(_expand(folder, ""))
    if not found:
        return tracked, set()
    found -= build_output.recorded_output(found)
    if is_ignored:
        ignored, found, tracked = found | tracked, found | tracked, set()
    elif is_repository:
        ignored = _ignored(folder, found, tracked, is_repository=True)
    elif build_output.is_built_in_place(folder):
        sources = {path for path in found if path.endswith(("/Makefile", "/Kbuild", ".h"))}
        ignored = _ignored(folder, found, sources, is_repository=False)
    else:
        ignored = set()
    # kbuild refuses a source tree that holds these, whether or not git ignores them.
    ignored |= {path for path in found if path.startswith((".config", "include/config/"))}
    plain = tracked | (found - ignored)
    needed = {path for path in ignored if _may_be_read(folder, path, plain)}
    return plain | needed, needed


def _git_lists(folder: Path, *options: str, env: dict[str, str] | None = None) -> set[str]:
    done = process.attempt(["git", "-C", folder, "ls-files", "-z", *options], env=env)
    if done.returncode:
        raise InputError(f"git cannot list the files of {folder}: {process.complaint(done)}")
    return split_names(os.fsdecode(done.stdout))


def _expand(top: Path, entry: str) -> Iterator[str]:
    """An untracked file, or the files below an untracked "folder/"."""
    if entry and not entry.endswith("/"):
        yield from [entry] * (not is_unread(entry) or not (top / entry).is_symlink())
        return
    waiting, count = [entry], 0
    while waiting:
        prefix = waiting.pop()
        if _OTHER_TOOLS.fullmatch(prefix):
            continue
        try:
            children = list(os.scandir(f"{top}/{prefix}"))
        except OSError as error:
            if not prefix:
                raise InputError(f"cannot read {top}: {error.strerror}") from None
            yield prefix.removesuffix("/")  # refused later, unless git ignores it
            continue
        if (count := count + len(children)) > MAX_ENTRIES:
            raise InputError(f"{top / entry} has more than the limit of {MAX_ENTRIES:,} files")
        names = {child.name for child in children}
        if prefix and build_output.is_build_folder(f"{top}/{prefix}", names):
            continue
        if prefix and ".git" in names:
            yield prefix.removesuffix("/")
            continue
        for child in children:
            path = prefix + child.name
            if child.name == ".git":
                continue
            if child.is_dir(follow_symlinks=False):
                waiting.append(f"{path}/")
            elif not is_unread(path) if child.is_symlink() else child.is_file():
                yield path


def _ignored(folder: Path, paths: Set[str], known: Set[str], *, is_repository: bool) -> set[str]:
    """git judges the paths of a throw-away index, which spares a second walk of the folder."""
    # Debian's .gitignore hides the whole tree: undo that.
    top = {path.partition("/")[0] for path in known if "/" in path} | _TOP_FILES
    options = ["--cached", "--ignored", "--exclude-standard"]
    options += [f"--exclude=!/{name}" for name in sorted(top)]
    with scratch() as temporary:
        store = Store(index=temporary / "index", work_tree=folder)
        feed = "".join(f"{FILE} {_ANY_OBJECT}\t{path}\0" for path in sorted(paths))
        store.git("update-index", "-z", "--index-info", feed=os.fsencode(feed))
        env = {"GIT_INDEX_FILE": str(temporary / "index")} if is_repository else store.env
        return _git_lists(folder, *options, env=env)


def _may_be_read(folder: Path, path: str, plain: Set[str]) -> bool:
    """For a path that git ignores."""
    if _PACKAGING.match(path):
        return False
    if build_output.is_source_name(path):
        return not build_output.is_generated(folder, path)
    if posixpath.basename(path).startswith(".") or not os.path.isdir(folder / path):  # noqa: PTH112
        return False
    # A link to a folder counts beside sources, but not deep in, say, an unpacked root file system.
    parent = path.removesuffix(posixpath.basename(path))
    return not (folder / path).is_symlink() or any(other.startswith(parent) for other in plain)
