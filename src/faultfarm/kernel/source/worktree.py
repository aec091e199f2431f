"""A folder as it stands, read into the store. The folder and its .git are only read."""

import os
import posixpath
from dataclasses import dataclass
from pathlib import Path

from faultfarm.errors import InputError
from faultfarm.kernel.source.build_output import is_build_folder
from faultfarm.kernel.source.index import Indexed, index_folder
from faultfarm.kernel.source.limits import MAX_FILE_MIB
from faultfarm.kernel.source.links import is_unread, leaves_tree, links_in, missing_submodule
from faultfarm.kernel.source.listing import list_sources
from faultfarm.kernel.source.store import (
    FILE,
    FOLDER,
    LINK,
    PROGRAM,
    SUBMODULE,
    Entry,
    Store,
    replacing,
)
from faultfarm.system import process


def snapshot(folder: Path, *, is_repository: bool) -> str:
    """Submodules, and links that leave the folder, are replaced by their contents."""
    return _read(folder.resolve(), "", (), is_repository=is_repository, is_ignored=False)


@dataclass(frozen=True)
class _Folder:
    """The user's folder, or one whose contents go into it."""

    path: Path  # with no link in it
    place: str  # in the tree
    indexed: Indexed
    is_repository: bool


def _read(
    path: Path, place: str, outer: tuple[_Folder, ...], *, is_repository: bool, is_ignored: bool
) -> str:
    indexed = index_folder(
        path,
        lambda: list_sources(path, is_repository=is_repository, is_ignored=is_ignored),
        is_limited=bool(outer) and not path.is_relative_to(outer[0].path),
    )
    chain = (*outer, _Folder(path, place, indexed, is_repository))
    targets = links_in(indexed.tree).targets
    entries = {name: _nested(name, chain) for name in sorted(indexed.folders)}
    for name in targets:
        if not is_unread(name) and not _works_as_it_is(name, targets, chain[-1]):
            entries[name] = _linked(name, targets[name], chain)
    return replacing(indexed.tree, entries)


def _nested(name: str, chain: tuple[_Folder, ...]) -> Entry | None:
    folder = chain[-1]
    path, place = folder.path / name, posixpath.join(folder.place, name)
    if name in folder.indexed.ignored and not os.access(path, os.R_OK | os.X_OK):
        return None
    entry = _contents(path, name, chain)
    if not entry and folder.is_repository and not (path / ".git").exists():
        asking = ["--literal-pathspecs", "ls-files", "--stage", "--", name]
        if process.run(["git", "-C", folder.path, *asking]).startswith(SUBMODULE):
            raise missing_submodule(str(chain[0].path), place)
    return entry


def _contents(path: Path, name: str, chain: tuple[_Folder, ...]) -> Entry | None:
    """Of a folder. Nothing, if it has no files."""
    folder = chain[-1]
    # The .git of a submodule that was copied without its parent's leads nowhere.
    asking: list[str | Path] = ["git", "rev-parse", "--resolve-git-dir", path / ".git"]
    is_repository = os.path.lexists(path / ".git") and not process.attempt(asking).returncode
    place, is_ignored = posixpath.join(folder.place, name), name in folder.indexed.ignored
    tree = _read(path, place, chain, is_repository=is_repository, is_ignored=is_ignored)
    return (FOLDER, tree) if Store().git("ls-tree", tree) else None


def _works_as_it_is(link: str, targets: dict[str, str], folder: _Folder) -> bool:
    """Whether the copy of a link leads to the copy of what the link leads to."""
    if leaves_tree(link, targets):
        return False
    real = os.path.realpath(f"{folder.path}/{link}")
    inside = real.removeprefix(f"{folder.path}/")
    if inside in folder.indexed.files or real == str(folder.path):
        return True
    return inside != real and not Path(real).is_file()


def _linked(name: str, target: str, chain: tuple[_Folder, ...]) -> Entry | None:
    """What stands in for a link: another that stays in the tree, or else the contents."""
    folder = chain[-1]
    place, real = posixpath.join(folder.place, name), Path(os.path.realpath(folder.path / name))
    if (copy := _place_of(real, chain)) is not None:
        relative = posixpath.relpath(f"/{copy}", posixpath.dirname(f"/{place}"))
        return LINK, Store().git("hash-object", "-w", "--stdin", feed=os.fsencode(relative))
    try:
        if not real.is_dir():
            return _file(real)
        if is_build_folder(str(real), {child.name for child in real.iterdir()}):
            return None
        if not any(outer.path.is_relative_to(real) for outer in chain):
            return _contents(real, name, chain)
        if name in folder.indexed.ignored:
            return None
        cause = "the link points to a folder that contains the tree"
    except OSError as error:
        cause = str(error.strerror)
    except InputError as error:
        cause = str(error)
    raise InputError(f"{chain[0].path}: cannot copy the link {place} -> {target}: {cause}")


def _place_of(real: Path, chain: tuple[_Folder, ...]) -> str | None:
    """Where in the tree a file or folder is, if it is copied anyway."""
    for folder in chain:
        if real.is_relative_to(folder.path):
            inside = real.relative_to(folder.path)
            is_nested = any(inside.is_relative_to(name) for name in folder.indexed.folders)
            is_copied = str(inside) in folder.indexed.files or not real.is_file()
            if is_copied or (is_nested and inside.suffix in (".c", ".h", ".S")):
                return posixpath.join(folder.place, inside)
    return None


def _file(path: Path) -> Entry:
    status = path.stat()
    if not path.is_file() or not os.access(path, os.R_OK):
        raise InputError("it is not a readable file")
    if status.st_size > MAX_FILE_MIB << 20:
        raise InputError(f"it is larger than the limit of {MAX_FILE_MIB} MiB")
    blob = Store().git("hash-object", "-w", "--no-filters", "--", path)
    return PROGRAM if status.st_mode & 0o100 else FILE, blob
