"""Folders keyed by content. An entry is either whole or absent."""

import fcntl
import functools
import hashlib
import json
import os
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from faultfarm.system.locks import is_held, locked, try_lock
from faultfarm.system.paths import cache_dir

_CHECKSUMS = ".checksums.json"


def digest(*parts: object) -> str:
    """A key for values with a faithful repr. A Path stands for its contents."""
    summary = hashlib.sha256()
    for part in parts:
        summary.update(repr(_contents(part) if isinstance(part, Path) else part).encode())
    return summary.hexdigest()[:24]


def _contents(path: Path) -> object:
    if path.is_dir():
        return [(child.name, _contents(child)) for child in sorted(path.iterdir())]
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def identity(path: Path) -> tuple[object, ...]:
    """Stands in for the contents of a file too large to read on every run."""
    status = path.stat()
    return str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns


def cached(kind: str, key: str, fill: Callable[[Path], None]) -> Path:
    """The entry's folder, after `fill` has written it if it was absent."""
    _use(in_use_lock())
    entry = cache_dir(kind) / key
    if not entry.exists():
        with locked(cache_dir("locks") / f"{kind}-{key}"), scratch() as draft:
            if not entry.exists():
                fill(draft)
                publish(draft, entry)
    with suppress(OSError):  # another user's entry
        os.utime(entry)  # pruning goes by the last use
    return entry


def checked(kind: str, key: str, fill: Callable[[Path], None], *, adopts: bool = False) -> Path:
    """As `cached`, for an entry that never changes. One that is damaged is made again.

    If it `adopts`, an entry with no checksums is trusted: making it again may need the network.
    """

    def fill_and_list(draft: Path) -> None:
        fill(draft)
        _list_checksums(draft)

    _use(in_use_lock())
    entry = cache_dir(kind) / key
    if adopts and entry.exists() and not (entry / _CHECKSUMS).exists():
        with locked(cache_dir("locks") / f"{kind}-{key}"):
            if not (entry / _CHECKSUMS).exists():
                _list_checksums(entry)
    if entry.exists() and not _is_whole(entry):
        with locked(cache_dir("locks") / f"{kind}-{key}"), scratch() as trash:
            if entry.exists() and not _is_whole(entry):
                entry.rename(trash / key)
    return cached(kind, key, fill_and_list)


def _list_checksums(entry: Path) -> None:
    files = (path for path in entry.rglob("*") if path.is_file() and not path.is_symlink())
    listed = {str(path.relative_to(entry)): [_stamp(path), _crc(path)] for path in files}
    (entry / _CHECKSUMS).write_text(json.dumps(listed))


def _is_whole(entry: Path) -> bool:
    """Only a file whose size or time has changed is read."""
    try:
        return all(
            _stamp(entry / name) == stamp or _crc(entry / name) == crc
            for name, (stamp, crc) in json.loads((entry / _CHECKSUMS).read_bytes()).items()
        )
    except (OSError, ValueError, TypeError, AttributeError):
        return False


def _stamp(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns]


def _crc(path: Path) -> int:
    crc = 0
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            crc = zlib.crc32(chunk, crc)
    return crc


def in_use_lock() -> Path:
    """Whoever has taken an entry holds this until it exits, so that pruning cannot take it away."""
    return cache_dir("locks") / "in-use"


def hold(path: Path) -> IO[bytes]:
    """A lock that others may share, held until it is closed."""
    handle = path.open("ab")
    fcntl.flock(handle, fcntl.LOCK_SH)
    return handle


_use = functools.cache(hold)


def publish(draft: Path, destination: Path) -> None:
    """Rename a finished folder into place, with its files safe from a power cut."""
    for path in draft.rglob("*"):
        if path.is_file() and not path.is_symlink():
            with path.open("rb") as file:
                os.fsync(file.fileno())
    draft.rename(destination)


@contextmanager
def scratch(parent: Path | None = None) -> Iterator[Path]:
    """An empty folder for the block. What killed processes left here is removed too."""
    parent = parent or cache_dir("scratch")
    with locked(parent / "lock"):
        for other in parent.glob("tmp*"):
            _remove_if_abandoned(other)
        holder = Path(tempfile.mkdtemp(dir=parent))
        lock = try_lock(holder / "lock")
    assert lock
    with lock:
        try:
            (holder / "work").mkdir()
            yield holder / "work"
        finally:
            shutil.rmtree(holder, ignore_errors=True)


def scratch_in_use(parent: Path) -> Iterator[float]:
    """When each scratch folder that a live process holds was made."""
    for lock in parent.glob("tmp*/lock"):
        with suppress(OSError):
            if is_held(lock):
                yield lock.stat().st_mtime


def _remove_if_abandoned(holder: Path) -> None:
    try:
        lock = try_lock(holder / "lock")
    except (FileNotFoundError, PermissionError):
        return  # just removed by its owner, or another user's
    if lock:
        with lock:
            shutil.rmtree(holder, ignore_errors=True)
