"""An archive's run summaries, entry summaries and metrics, cached in SQLite."""

import json
import os
import sqlite3
import threading
from array import array
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from faultfarm.archive.folders import Archive, Collection
from faultfarm.archive.index.entry_summary import EntrySummary, summarize_entry, unreadable
from faultfarm.archive.index.metrics import Metric, metrics_of, work_of
from faultfarm.archive.index.run_summary import CaseKey, RunSummary, search_texts, summarize_run
from faultfarm.errors import InputError
from faultfarm.model.run import FORMAT, Run
from faultfarm.system.cache import digest, hold
from faultfarm.system.paths import cache_dir

_BATCH = 200  # entries a transaction, so that another process is not kept waiting
_SCHEMA = """
    PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS entries (shelf, id, stamp, is_card, json, PRIMARY KEY (shelf, id));
    CREATE TABLE IF NOT EXISTS layouts (digest PRIMARY KEY, json);
    CREATE TABLE IF NOT EXISTS texts (digest PRIMARY KEY, text);
    CREATE TABLE IF NOT EXISTS metrics (number INTEGER PRIMARY KEY, json UNIQUE);
    CREATE TABLE IF NOT EXISTS readings (run PRIMARY KEY, metrics, readings);
    CREATE TABLE IF NOT EXISTS memos (name PRIMARY KEY, stamp, json);
"""

_PRIVATE = ":memory:"
_FLAWS = """
    SELECT 1 FROM pragma_quick_check(1) WHERE quick_check != 'ok'
    UNION ALL SELECT 1 FROM layouts WHERE NOT json_valid(json)
    UNION ALL SELECT 1 FROM metrics WHERE NOT json_valid(json)
    UNION ALL SELECT 1 FROM readings WHERE length(metrics) != length(readings)
    UNION ALL SELECT 1 FROM readings WHERE length(metrics) AND NOT EXISTS (SELECT 1 FROM metrics)
"""

Key = tuple[str, str]  # collection and id


class IndexDatabase:
    """Its file is in the cache, so that an archive may be read-only. Threads may share it."""

    def __init__(self, archive: Archive) -> None:
        self.archive = archive
        self.entries: dict[Key, RunSummary | EntrySummary] = {}
        self.layout = lru_cache(64)(self._layout)
        self._lock = threading.RLock()
        self._connections: list[sqlite3.Connection] = []
        self._metrics: dict[int, Metric] = {}
        try:
            here = Path(__file__).parent  # the code that makes the summaries is part of the key
            code = sorted([*here.glob("*.py"), *here.parents[1].glob("model/*.py")])
            folder = cache_dir("archives", digest(str(archive.root.resolve()), FORMAT, *code))
            self._hold = hold(folder / "lock")
            os.utime(folder)
            self._open(folder / "index.sqlite")
        except (OSError, sqlite3.OperationalError):
            self._connect(_PRIVATE)  # no cache to write to

    def _open(self, path: Path) -> None:
        try:
            self._connect(path)
            if self._is_sound():
                return
        except (sqlite3.DatabaseError, ValueError, TypeError) as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
                raise
        path.unlink(missing_ok=True)
        self._connect(path)

    def _is_sound(self) -> bool:
        """Damage would otherwise show only when a page reads that part."""
        layouts = {name for (name,) in self._db.execute("SELECT digest FROM layouts")}
        summaries = (entry for entry in self.entries.values() if isinstance(entry, RunSummary))
        for (text,) in self._db.execute("SELECT json FROM memos"):
            json.loads(text)
        return all(summary.layout in layouts for summary in summaries) and not self._one(_FLAWS)

    @property
    def is_shared(self) -> bool:
        """Whether another process can open it."""
        return self._path != _PRIVATE

    def reconnect(self) -> None:
        """A forked process may neither use nor close its parent's connection."""
        self._connections.append(sqlite3.connect(self._path, timeout=60, check_same_thread=False))
        self._db = self._connections[-1]
        self._db.executescript(_SCHEMA)

    def _connect(self, path: Path | str) -> None:
        self._path = path
        self.reconnect()
        rows = self._db.execute("SELECT shelf, id, is_card, json FROM entries")
        self.entries = {(collection, name): _parsed(*stored) for collection, name, *stored in rows}

    def refresh(self) -> bool:
        """Read what is new or changed in the archive. Returns whether anything was."""
        try:
            return self._refresh()
        except sqlite3.DatabaseError:  # the disk is full, or the file has just been damaged
            with self._lock:
                self._connect(_PRIVATE)
                self._metrics.clear()
                vars(self).pop("_numbers", None)
            return self._refresh()

    def _refresh(self) -> bool:
        collections = self.archive.collections
        found = {
            (n, i): stamp
            for n, collection in collections.items()
            for i, stamp in _stamps(collection)
        }
        known = {key: entry.stamp for key, entry in self.entries.items()}
        if found == known:
            return False
        stale = [key for key in found.keys() | known if found.get(key) != known.get(key)]
        for start in range(0, len(stale), _BATCH):
            with self._lock, self._db:
                for key in stale[start : start + _BATCH]:
                    self._update(key, found.get(key))
        return True

    def _update(self, key: Key, stamp: str | None) -> None:
        name, entry_id = key
        if stamp is None:
            del self.entries[key]
            self._db.execute("DELETE FROM entries WHERE shelf = ? AND id = ?", key)
            self._db.execute("DELETE FROM readings WHERE run = ? AND ? = 'runs'", key[::-1])
            return
        kept: RunSummary | EntrySummary
        try:
            entry = self.archive.collections[name].load(entry_id)
            kept = (
                self._add(entry, stamp) if name == "runs" else summarize_entry(name, entry, stamp)
            )
        except InputError as error:
            kept = unreadable(name, entry_id, stamp, str(error))
        except (ArithmeticError, ValueError) as error:  # well formed, but with absurd values
            kept = unreadable(name, entry_id, stamp, f"{entry_id} is damaged: {error}")
        row = (*key, stamp, isinstance(kept, RunSummary), json.dumps(kept))
        self._db.execute("REPLACE INTO entries VALUES (?, ?, ?, ?, ?)", row)
        self.entries[key] = kept

    def _add(self, run: Run, stamp: str) -> RunSummary:
        summary, cases = summarize_run(run, stamp, self.archive.runs)
        if not self._one("SELECT 1 FROM layouts WHERE digest = ?", summary.layout):
            self._db.execute(
                "REPLACE INTO layouts VALUES (?, ?)", (summary.layout, json.dumps(cases))
            )
        texts = {digest(text): text for text in search_texts(run)}
        self._db.executemany("INSERT OR IGNORE INTO texts VALUES (?, ?)", texts.items())
        metrics, known = metrics_of(run) | work_of(run), self._numbers
        numbers = array("I", [known.get(metric) or self._number(metric) for metric in metrics])
        row = (run.id, numbers.tobytes(), array("f", metrics.values()).tobytes())
        self._db.execute("REPLACE INTO readings VALUES (?, ?, ?)", row)
        return summary._replace(texts=list(texts))

    @cached_property
    def _numbers(self) -> dict[Metric, int]:
        rows = self._db.execute("SELECT json, number FROM metrics")
        return {Metric(*json.loads(text)): number for text, number in rows}

    def _number(self, metric: Metric) -> int:
        text = json.dumps(metric)
        self._db.execute("INSERT OR IGNORE INTO metrics (json) VALUES (?)", (text,))
        self._numbers[metric] = self._one("SELECT number FROM metrics WHERE json = ?", text)[0]
        return self._numbers[metric]

    def _one(self, query: str, *values: object) -> Any:
        with self._lock:
            return self._db.execute(query, values).fetchone()

    def _layout(self, name: str) -> dict[CaseKey, int]:
        """Each case's place in a run summary's outcomes."""
        cases = json.loads(self._one("SELECT json FROM layouts WHERE digest = ?", name)[0])
        return {(arch, case): place for place, (arch, case) in enumerate(cases)}

    def texts(self) -> dict[str, str]:
        """What the run summaries' `texts` stand for."""
        with self._lock:
            return dict(self._db.execute("SELECT digest, text FROM texts"))

    def readings(self, run_id: str) -> dict[int, float]:
        """By the number of the metric."""
        row = self._one("SELECT metrics, readings FROM readings WHERE run = ?", run_id)
        return dict(zip(array("I", row[0]), array("f", row[1]), strict=True)) if row else {}

    def metric(self, number: int) -> Metric:
        if number not in self._metrics:
            text = self._one("SELECT json FROM metrics WHERE number = ?", number)[0]
            self._metrics[number] = Metric(*json.loads(text))
        return self._metrics[number]

    def memo(self, name: str, stamp: str, work: Callable[[], object]) -> Any:
        """The result of `work` as JSON gives it back, worked out once for each stamp."""
        if row := self._one("SELECT json FROM memos WHERE name = ? AND stamp = ?", name, stamp):
            return json.loads(row[0])
        text = json.dumps(work())
        with suppress(sqlite3.OperationalError), self._lock, self._db:  # the disk may be full
            self._db.execute("REPLACE INTO memos VALUES (?, ?, ?)", (name, stamp, text))
        return json.loads(text)


def _parsed(is_card: bool, text: str) -> RunSummary | EntrySummary:
    return (RunSummary if is_card else EntrySummary)(*json.loads(text))


def _stamps(collection: Collection[Any]) -> list[tuple[str, str]]:
    try:
        with os.scandir(collection.path) as listing:
            folders = [item for item in listing if item.is_dir(follow_symlinks=False)]
    except (FileNotFoundError, NotADirectoryError):
        return []
    shown = (f for f in folders if f.name.isprintable() and not f.name.startswith("."))
    return [(folder.name, stamp_of(f"{folder.path}/{collection.noun}.json")) for folder in shown]


def stamp_of(path: str | Path) -> str:
    try:
        status = os.lstat(path)
    except OSError:
        return "absent"
    return f"{status.st_mtime_ns}-{status.st_size}-{status.st_mode}"
