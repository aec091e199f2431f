"""Every build and boot of an unfinished bisection.

The search depends on nothing else, so to resume it is to run it again and answer from here.
"""

import json
import os
import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from faultfarm.errors import InputError
from faultfarm.model.base import DataModel
from faultfarm.model.probe import Probe
from faultfarm.model.upgrade import add_causes
from faultfarm.system.locks import try_lock

FOLDER = ".bisecting"  # in the archive


class _Entry(DataModel):
    key: str
    probe: Probe


class BisectJournal:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._unheard: defaultdict[str, deque[Probe]] = defaultdict(deque)
        self.length = 0
        for entry in _entries(path):
            self._unheard[entry.key].append(entry.probe)
            self.length += 1

    def keep_id(self, new: str, is_archived: Callable[[str], bool]) -> str:
        """A bisection that was killed goes on under its id, which its runs refer to."""
        earlier = re.findall(rb"(?m)^id ([\w-]+)$", self._path.read_bytes())
        if earlier and not is_archived(earlier[-1].decode()):
            return str(earlier[-1].decode())
        with self._path.open("a", encoding="utf-8") as file:
            file.write(f"\nid {new}")
        return new

    def recall(self, key: str) -> Probe | None:
        """Each answer is given once."""
        return self._unheard[key].popleft() if self._unheard[key] else None

    def record(self, key: str, probe: Probe) -> None:
        with self._path.open("a", encoding="utf-8") as file:
            file.write("\n" + _Entry(key=key, probe=probe).model_dump_json())
            file.flush()
            os.fsync(file.fileno())
        self.length += 1

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)


def _entries(path: Path) -> Iterator[_Entry]:
    for line in path.read_bytes().splitlines():
        with suppress(ValueError, LookupError, TypeError):  # a crash may have cut one short
            fields = json.loads(line)
            add_causes(fields["probe"]["results"])
            yield _Entry.model_validate(fields)


def runs_in_journals(archive: Path) -> set[str]:
    """The runs that a running or resumable bisection refers to."""
    runs = set()
    for path in archive.glob(f"{FOLDER}/*"):
        with suppress(OSError):  # it has just ended
            runs |= {entry.probe.run for entry in _entries(path) if entry.probe.run}
    return runs


@contextmanager
def opened_journal(path: Path, *, afresh: bool) -> Iterator[BisectJournal]:
    path.parent.mkdir(parents=True, exist_ok=True)
    if not (lock := try_lock(path)):
        raise InputError("the same bisection is already running")
    with lock:
        if afresh:
            lock.truncate(0)
        yield BisectJournal(path)
