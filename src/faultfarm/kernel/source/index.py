"""A lasting git index for each folder, so that only the files that were touched are read."""

import hashlib
import os
import posixpath
import stat
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from faultfarm.errors import InputError
from faultfarm.kernel.source.limits import MAX_FILE_MIB, MAX_TOTAL_MIB
from faultfarm.kernel.source.store import Store, split_names
from faultfarm.system.cache import digest, identity
from faultfarm.system.locks import locked
from faultfarm.system.paths import cache_dir

_CHECKSUM_SIZE = 20


@dataclass(frozen=True)
class Indexed:
    tree: str
    files: set[str]  # what is in the tree, with links as links
    folders: set[str]  # what is not: submodules and nested repositories
    ignored: set[str]  # those of both that git ignores


def index_folder(
    folder: Path, list_paths: Callable[[], tuple[set[str], set[str]]], *, is_limited: bool
) -> Indexed:
    key = digest(str(folder), identity(Store().path / "HEAD"), "no submodules")
    index = cache_dir("indexes") / key
    store = Store(index=index, work_tree=folder)
    with locked(cache_dir("locks") / f"index-{key}"):
        index.with_suffix(".lock").unlink(missing_ok=True)
        with ThreadPoolExecutor(1) as pool:  # each listing walks some 90,000 files
            comparing = pool.submit(_known_and_touched, store, index)
            wanted, ignored = list_paths()
            known, touched = comparing.result()
        unsure = (wanted - known) | (wanted & touched)
        sizes, folders = _examine(folder, unsure)
        if is_limited:
            _check_sizes(folder, sizes)
        wanted -= unsure - sizes.keys()
        _update_index(store, known - wanted, "--force-remove")
        _update_index(store, set(sizes), "--add", "--remove", "--replace")
        return Indexed(store.mark_whole(store.git("write-tree")), wanted, folders, ignored)


def _known_and_touched(store: Store, index: Path) -> tuple[set[str], set[str]]:
    """The files in our index, and those of them that may have changed since."""
    _discard_if_damaged(index)
    touched = store.git("diff-files", "-z", "--name-only")
    return split_names(store.git("ls-files", "-z")), split_names(touched)


def _discard_if_damaged(index: Path) -> None:
    """git writes a checksum, but does not check it, and would believe a damaged entry."""
    if index.exists():
        contents = memoryview(index.read_bytes())
        if hashlib.sha1(contents[:-_CHECKSUM_SIZE]).digest() != contents[-_CHECKSUM_SIZE:]:
            index.unlink()


def _examine(top: Path, paths: set[str]) -> tuple[dict[str, int], set[str]]:
    """The sizes of those that are files or links, and those that are folders."""

    @cache
    def is_behind_link(folder: str) -> bool:
        is_link = bool(folder) and (top / folder).is_symlink()
        return is_link or (bool(folder) and is_behind_link(posixpath.dirname(folder)))

    sizes, folders = {}, set()
    for path in paths:
        whole = f"{top}/{path}"
        try:
            if is_behind_link(posixpath.dirname(path)):
                continue  # it comes with the link
            status = os.lstat(whole)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            raise InputError(f"cannot read {whole}: {error.strerror}") from None
        mode = status.st_mode
        if stat.S_ISDIR(mode):
            folders.add(path)
        elif stat.S_ISLNK(mode) or (stat.S_ISREG(mode) and os.access(whole, os.R_OK)):
            sizes[path] = status.st_size
        else:
            raise InputError(f"cannot copy {whole}: it is not a readable file")
    return sizes, folders


def _check_sizes(folder: Path, sizes: dict[str, int]) -> None:
    for path, size in sizes.items():
        if size > MAX_FILE_MIB << 20:
            raise InputError(f"{folder / path} is larger than the limit of {MAX_FILE_MIB} MiB")
    if sum(sizes.values()) > MAX_TOTAL_MIB << 20:
        raise InputError(f"{folder} is larger than the limit of {MAX_TOTAL_MIB} MiB")


def _update_index(store: Store, names: set[str], *how: str) -> None:
    if names:
        feed = b"".join(os.fsencode(name) + b"\0" for name in sorted(names))
        store.git("update-index", *how, "-z", "--stdin", feed=feed)
