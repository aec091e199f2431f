"""Runs under way. Each appends what it does to .running/ID, which it keeps locked."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from faultfarm.archive.folders import Archive, StagingDir
from faultfarm.model.progress import Progress, Routine
from faultfarm.model.run import Result
from faultfarm.system.locks import is_held, locked

FOLDER = ".running"
_TIME_TO_LOCK = 60  # seconds; an older file that nobody holds was left by a killed run


@dataclass
class Running:
    id: str
    title: str = ""
    started: float = 0
    activities: dict[str, str] = field(default_factory=dict)  # by architecture, or "source"
    results: dict[tuple[str, str], Result] = field(default_factory=dict)


class _Announcer(Progress):
    def __init__(self, shown: Progress, file: IO[bytes]) -> None:
        self._shown, self._file = shown, file
        self._activities: dict[str, str | None] = {}

    def write(self, **event: object) -> None:
        with suppress(OSError):  # a page's view of the run must not cost the run
            self._file.write(json.dumps(event).encode() + b"\n")

    def doing(self, subject: str, activity: str | None) -> None:
        self._activities[subject] = activity
        self.write(subject=subject, activity=activity)
        self._shown.doing(subject, activity)

    def routine(self, subject: str, activity: str, kind: Routine) -> None:
        self._activities[subject] = activity
        self.write(subject=subject, activity=activity)
        self._shown.routine(subject, activity, kind)

    def waiting(self, subject: str, reason: str | None) -> None:
        activity = reason or self._activities.get(subject)
        self.write(subject=subject, activity=activity)
        if reason or not activity:
            self._shown.doing(subject, reason)
        else:
            self._shown.routine(subject, activity, Routine.EACH_BOOT)

    def output(self, subject: str, line: str) -> None:
        self._shown.output(subject, line)

    def detail(self, subject: str, text: str) -> None:
        self._shown.detail(subject, text)

    def result(self, result: Result) -> None:
        self.write(result=result.model_dump(include={"id", "arch", "outcome", "reason", "seconds"}))
        self._shown.result(result)


@contextmanager
def announced(
    archive: Archive, staging: StagingDir, title: str, shown: Progress
) -> Iterator[Progress]:
    """The same progress, which the pages can see too."""
    path = archive.root / FOLDER / staging.id
    path.parent.mkdir(exist_ok=True)
    for other in path.parent.iterdir():
        with suppress(OSError):
            if time.time() - other.stat().st_mtime > _TIME_TO_LOCK and not is_held(other):
                other.unlink()
    with locked(path), path.open("ab", buffering=0) as file:
        try:
            journal = _Announcer(shown, file)
            journal.write(title=title, started=staging.started.timestamp())
            yield journal
        finally:
            path.unlink(missing_ok=True)


def running(archive: Archive) -> list[Running]:
    """Oldest first."""
    found = []
    for path in sorted(archive.root.glob(f"{FOLDER}/*")):
        with suppress(OSError, ValueError, KeyError, TypeError):
            is_over = archive.runs.folder(path.name).exists()
            if not is_over and not path.is_symlink() and is_held(path):
                found.append(_replayed(path))
    return [run for run in found if run.started]


def _replayed(path: Path) -> Running:
    run = Running(path.name)
    *whole_lines, _ = path.read_bytes().split(b"\n")
    for event in map(json.loads, whole_lines):
        if "title" in event:
            run.title, run.started = event["title"], event["started"]
        elif "result" in event:
            result = Result.model_validate(event["result"])
            run.results[result.arch, result.id] = result
        elif event["activity"]:
            run.activities[event["subject"]] = event["activity"]
        else:
            run.activities.pop(event["subject"], None)
    return run
