"""Locks between threads and processes alike. The kernel drops them if the holder dies."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from faultfarm.system.waits import POLL_SECONDS, Wait

__all__ = ["POLL_SECONDS", "is_held", "locked", "try_lock"]


def try_lock(path: Path) -> IO[bytes] | None:
    """The lock, held until it is closed; or None if another has it."""
    handle = path.open("ab")
    try:
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        handle.close()
        return None
    return handle


def is_held(path: Path) -> bool:
    """Unlike taking the lock, this needs no right to write."""
    with path.open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


@contextmanager
def locked(path: Path, what: str = "the cache") -> Iterator[None]:
    # Polls, because a thread blocked in flock() cannot be interrupted.
    with Wait(what, [path]) as wait:
        while not (handle := try_lock(path)):
            wait.pause()
    with handle:
        yield
