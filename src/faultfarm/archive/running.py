"""Work under way. Each run, comparison or bisection appends to .running/ID, and keeps it locked."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from faultfarm.archive.folders import Archive, StagingDir
from faultfarm.model.bisection import Bisection
from faultfarm.model.progress import Progress, Routine
from faultfarm.model.run import PartOf, Result
from faultfarm.system.locks import is_held, locked

FOLDER = ".running"
_TIME_TO_LOCK = 60  # seconds; an older file that nobody holds was left by a killed command


@dataclass
class Running:
    id: str
    title: str = ""
    started: float = 0
    activities: dict[str, str] = field(default_factory=dict)  # by architecture, or "source"
    results: dict[tuple[str, str], Result] = field(default_factory=dict)
    collection: str = "runs"
    part_of: PartOf | None = None
    bisection: Bisection | None = None  # so far
    suspects: int = 0  # the commits that the bisection has left
    is_alive: bool = True
    kernel: str = ""  # a run's, in a few words


class _Announcer(Progress):
    def __init__(self, shown: Progress, write: Callable[..., None]) -> None:
        self._shown, self.write = shown, write
        self._activities: dict[str, str | None] = {}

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
    archive: Archive,
    staging: StagingDir,
    title: str,
    shown: Progress,
    part_of: PartOf | None = None,
    kernel: str = "",
) -> Iterator[Progress]:
    """The same progress of a run, which the pages can see too."""
    with announced_work(archive, "runs", staging, title, part_of) as write:
        write(kernel=kernel)
        yield _Announcer(shown, write)


@contextmanager
def announced_work(
    archive: Archive, collection: str, staging: StagingDir, title: str, part_of: PartOf | None
) -> Iterator[Callable[..., None]]:
    """Gives a function that adds an event."""
    path = archive.root / FOLDER / staging.id
    path.parent.mkdir(exist_ok=True)
    for other in path.parent.iterdir():
        with suppress(OSError):
            if time.time() - other.stat().st_mtime > _TIME_TO_LOCK and not is_held(other):
                other.unlink()
    with locked(path), path.open("wb", buffering=0) as file:

        def write(**event: object) -> None:
            with suppress(OSError):  # a page's view of the work must not cost the work
                file.write(json.dumps(event).encode() + b"\n")

        try:
            what = {"collection": collection, "part_of": part_of and part_of.model_dump()}
            write(title=title, started=staging.started.timestamp(), **what)
            yield write
        finally:
            path.unlink(missing_ok=True)


def running(archive: Archive) -> list[Running]:
    """The runs, oldest first."""
    return [work for work in unfinished(archive) if work.collection == "runs" and work.is_alive]


def unfinished(archive: Archive) -> list[Running]:
    """Of every kind, oldest first. What was killed is there until later work clears it away."""
    found = []
    for path in sorted(archive.root.glob(f"{FOLDER}/*")):
        with suppress(OSError, ValueError, KeyError, TypeError):
            if not path.is_symlink() and (work := _replayed(path)).started:
                work.is_alive = is_held(path)
                if not archive.collections[work.collection].folder(work.id).exists():
                    found.append(work)
    return sorted(found, key=lambda work: work.started)


def _replayed(path: Path) -> Running:
    work, bisection = Running(path.name), None
    *whole_lines, _ = path.read_bytes().split(b"\n")
    for event in map(json.loads, whole_lines):
        if "title" in event:
            work.title, work.started = event["title"], event["started"]
            work.collection = event.get("collection", "runs")
            work.part_of = PartOf.model_validate(part) if (part := event.get("part_of")) else None
        elif "kernel" in event:
            work.kernel = event["kernel"]
        elif "bisection" in event:
            bisection, work.suspects = event["bisection"], event["suspects"]
        elif "result" in event:
            result = Result.model_validate(event["result"])
            work.results[result.arch, result.id] = result
        elif event["activity"]:
            work.activities[event["subject"]] = event["activity"]
        else:
            work.activities.pop(event["subject"], None)
    work.bisection = Bisection.model_validate(bisection) if bisection else None
    return work
