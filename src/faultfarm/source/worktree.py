"""A folder as it stands, read into the store. The folder and its .git are only read."""

import os
from pathlib import Path

from faultfarm import process
from faultfarm.cache import digest, identity
from faultfarm.locks import locked
from faultfarm.paths import cache_dir
from faultfarm.source.store import Store


def snapshot(folder: Path, *, is_repository: bool) -> str:
    # A lasting index of our own lets git skip the files whose timestamps have not changed.
    key = digest(str(folder), identity(Store().path / "HEAD"))
    index = cache_dir("indexes") / key
    store = Store(index=index, work_tree=folder)
    with locked(cache_dir("locks") / f"index-{key}"):
        index.with_suffix(".lock").unlink(missing_ok=True)
        wanted = _repository_files(folder) if is_repository else _plain_files(folder, store)
        gone = _names(store.git("ls-files", "-z")) - wanted
        store.git("update-index", "--force-remove", "-z", "--stdin", feed=_feed(gone))
        store.git(
            "update-index", "--add", "--remove", "--replace", "-z", "--stdin", feed=_feed(wanted)
        )
        return store.mark_whole(store.git("write-tree"))


def _repository_files(folder: Path) -> set[str]:
    listing: list[str | Path] = ["git", "-C", folder, "ls-files", "-z"]
    tracked = _names(process.run(listing))
    return tracked | _names(process.run([*listing, *_new_sources(tracked)]))


def _plain_files(folder: Path, store: Store) -> set[str]:
    everything = _names(store.git("ls-files", "-z", "--cached", "--others"))
    if ".config" not in everything:
        return everything
    # Someone has built here, and kbuild refuses a source tree that holds build output.
    sources = {name for name in everything if name.endswith(("/Makefile", "/Kbuild", ".h"))}
    ignored = _names(store.git("ls-files", "-z", "--cached", "--ignored", *_new_sources(sources)))
    return {name for name in everything - ignored if not name.startswith(".config")}


def _new_sources(known: set[str]) -> list[str]:
    """Options for untracked files. Debian's .gitignore hides the whole tree: undo that."""
    top = {name.partition("/")[0] for name in known if "/" in name} | {"Makefile", "K*"}
    return ["--others", "--exclude-standard", *(f"--exclude=!/{name}" for name in sorted(top))]


def _names(output: str) -> set[str]:
    return {name for name in output.split("\0") if name and not name.endswith("/")}


def _feed(names: set[str]) -> bytes:
    return b"".join(os.fsencode(name) + b"\0" for name in sorted(names))
