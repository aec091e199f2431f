"""Results on their way to the archive.

They are kept in the cache as they come, where neither a kill nor a full archive can lose them.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from faultfarm.system.locks import locked, try_lock
from faultfarm.system.paths import cache_dir, cache_root

_FOLDER = "unarchived"


@contextmanager
def staging_folder(archive: Path) -> Iterator[Path]:
    """An empty folder, which outlives the block only if that ends in an exception or a kill."""
    import tempfile

    parent = cache_dir(_FOLDER)
    with locked(parent / "lock"):
        holder = Path(tempfile.mkdtemp(prefix=_prefix(archive), dir=parent))
        lock = try_lock(holder / "lock")
    assert lock
    with lock:
        (holder / "work").mkdir()
        yield holder / "work"
        discard(holder / "work")


def discard(folder: Path) -> None:
    with suppress(FileNotFoundError):  # first, so that half of it is never taken for a run
        folder.rename(folder.with_name("discarded"))
    shutil.rmtree(folder.parent, ignore_errors=True)


def has_any(archive: Path) -> bool:
    return bool(_holders(archive))


def abandoned(archive: Path) -> Iterator[Path]:
    """The folders that no process is working on. Each is ours until the next is asked for."""
    for holder in _holders(archive):
        lock = None
        with suppress(OSError), locked(holder.parent / "lock"):  # just removed, or another user's
            lock = try_lock(holder / "lock")
        if lock:
            with lock:
                yield holder / "work"


def _holders(archive: Path) -> list[Path]:
    with suppress(OSError):
        # Every command comes here, and mostly finds none: it then need not load hashlib.
        holders = sorted((cache_root() / _FOLDER).glob("*-*"))
        return [holder for holder in holders if holder.name.startswith(_prefix(archive))]
    return []


def _prefix(archive: Path) -> str:
    import hashlib

    return f"{hashlib.sha256(os.fsencode(os.path.realpath(archive))).hexdigest()[:24]}-"
