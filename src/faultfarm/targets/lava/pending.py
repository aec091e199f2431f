"""A run whose jobs are in a lab is recorded in the archive, so that any process can finish it.

To resume is to do the run again from its start: builds come from the cache, and each job that
the journal knows is read instead of submitted.
"""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import IO

from pydantic import ConfigDict

from faultfarm.archive.folders import Archive
from faultfarm.archive.ids import find_id
from faultfarm.errors import InputError, PendingError
from faultfarm.kernel.source.prepare import Source
from faultfarm.model.base import DataModel
from faultfarm.model.progress import Progress
from faultfarm.model.request import Request
from faultfarm.suites.load import Suite
from faultfarm.system.files import replace_file
from faultfarm.system.locks import try_lock
from faultfarm.targets.base import QueueOptions, RunInputs
from faultfarm.targets.lava.artifacts import ArtifactStore
from faultfarm.targets.lava.client import Client, LavaJob
from faultfarm.targets.lava.journal import JobJournal
from faultfarm.targets.lava.lab import Lab
from faultfarm.targets.lava.settings import LabSettings, load_settings


class PendingRun(DataModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    id: str  # the run's
    started: datetime
    server: str
    key: str
    is_whole: bool  # or only its comparison or bisection can go on with it
    is_detached: bool = False
    request: Request
    source: Source
    suites: list[Suite]
    replays: list[tuple[str, str, list[str]]]
    rerun_of: str | None = None

    def inputs(self) -> RunInputs:
        replays = {(arch, case): words for arch, case, words in self.replays}
        what = (self.request, self.source, self.suites, replays, self.rerun_of)
        return RunInputs(self.id, self.started, *what)

    def settings(self) -> LabSettings:
        settings = load_settings()
        if settings.url != self.server:
            raise InputError(
                f"run {self.id} was submitted to {self.server}, "
                f"but the configured lab is {settings.url}"
            )
        return settings


class PendingRuns:
    def __init__(self, archive: Archive) -> None:
        self._archive, self._folder = archive, archive.root / ".lab"

    def all(self) -> list[PendingRun]:
        """Oldest first."""
        found = []
        for path in self._folder.glob("*/ticket.json"):
            with suppress(FileNotFoundError, ValueError):  # just finished, or not ours to read
                found.append(PendingRun.model_validate_json(path.read_bytes()))
        found = [t for t in found if not self._archive.runs.folder(t.id).exists()]
        return sorted(found, key=lambda pending_run: pending_run.started)

    def find(self, name: str) -> PendingRun:
        by_id = {pending_run.id: pending_run for pending_run in reversed(self.all())}
        if_absent = f"the archive {self._archive.root} has no pending lab run {name.strip()!r}"
        return by_id[find_id(name, list(by_id), "runs", if_absent)]

    def jobs(self, pending_run: PendingRun) -> list[LavaJob]:
        with closing(Client(pending_run.settings(), is_patient=False)) as client:
            return self.journal(pending_run).jobs(client)

    def cancel_jobs(self, pending_run: PendingRun) -> None:
        with closing(Client(pending_run.settings(), is_patient=False)) as client:
            self.journal(pending_run).cancel(client)

    def journal(self, pending_run: PendingRun) -> JobJournal:
        return JobJournal(self._folder / pending_run.id, pending_run.id)

    def take(self, pending_run: PendingRun) -> IO[bytes] | None:
        """Its lock, unless another process is at work on it or has finished it."""
        with suppress(FileNotFoundError):
            lock = try_lock(self._folder / pending_run.id / "lock")
            if lock and not self._path(pending_run).exists():
                lock.close()
            elif lock:
                return lock
        return None

    def add(self, pending_run: PendingRun) -> IO[bytes]:
        (self._folder / pending_run.id).mkdir(parents=True)
        lock = try_lock(self._folder / pending_run.id / "lock")
        assert lock
        self.write(pending_run)
        return lock

    def write(self, pending_run: PendingRun) -> None:
        replace_file(self._path(pending_run), pending_run.model_dump_json())

    def close(self, pending_run: PendingRun, settings: LabSettings) -> None:
        """No job of it is to keep a board, or a place in the queue."""
        with (
            closing(Client(settings, is_patient=False)) as client,
            suppress(PendingError, InputError),
        ):
            self.journal(pending_run).cancel(client)
        ArtifactStore(settings.artifacts, pending_run.id).clear()
        self._path(pending_run).unlink()
        shutil.rmtree(self._folder / pending_run.id, ignore_errors=True)

    def _path(self, pending_run: PendingRun) -> Path:
        return self._folder / pending_run.id / "ticket.json"


@contextmanager
def attach_lab(
    run: RunInputs,
    key: str,
    settings: LabSettings,
    archive: Archive,
    options: QueueOptions,
    progress: Progress,
) -> Iterator[tuple[PendingRun, Lab]]:
    """A run that ends in an error stays pending, if the lab has any job of it."""
    pending_runs = PendingRuns(archive)
    if options.resumes:
        pending_run, lock = _resume(pending_runs, options.resumes, key)
    elif left := _left_by_the_same_command(pending_runs, run.request, key):
        pending_run, lock = left
        progress.doing("lab", f"resuming run {pending_run.id}")
        progress.doing("lab", None)
    else:
        replays = [(arch, case, words) for (arch, case), words in run.replays.items()]
        where = {"server": settings.url, "key": key, "is_whole": options.is_whole}
        pending_run = PendingRun(**vars(run) | where | {"replays": replays})
        lock = pending_runs.add(pending_run)
    journal, run_id = pending_runs.journal(pending_run), pending_run.id
    with lock, closing(Client(settings, is_patient=options.waits)) as client:
        try:
            series = run_id if options.is_whole else "this command"
            artifact_store = ArtifactStore(settings.artifacts, run_id)
            yield pending_run, Lab(settings, client, journal, artifact_store, series, options.waits)
        except PendingError as error:
            if not error.cause and not options.resumes:
                pending_runs.write(pending_run.model_copy(update={"is_detached": True}))
            error.run_id, error.advice = run_id, _advice(pending_run)
            raise
        except BaseException:
            if not journal.has_jobs:
                pending_runs.close(pending_run, settings)
            raise
        pending_runs.close(pending_run, settings)


def _advice(pending_run: PendingRun) -> str:
    run_id = pending_run.id
    how = f"`faultfarm lab follow {run_id}`" if pending_run.is_whole else "the same command"
    return (
        f"run {run_id} is in the lab: continue it with {how}, or end it with `faultfarm lab cancel`"
    )


def _resume(pending_runs: PendingRuns, run_id: str, key: str) -> tuple[PendingRun, IO[bytes]]:
    pending_run = next((each for each in pending_runs.all() if each.id == run_id), None)
    if pending_run and pending_run.key != key:
        raise InputError(
            f"a config fragment, program or board's profile has changed since run {run_id} "
            "was submitted: undo that change, or cancel the run"
        )
    if not (pending_run and (lock := pending_runs.take(pending_run))):
        raise PendingError(f"another faultfarm is following run {run_id}")
    return pending_run, lock


def _left_by_the_same_command(
    pending_runs: PendingRuns, request: Request, key: str
) -> tuple[PendingRun, IO[bytes]] | None:
    """After a kill, its jobs are in the lab already."""
    for pending_run in pending_runs.all():
        has_seed = request.is_seed_drawn or pending_run.request.seed == request.seed
        is_left = not (pending_run.is_detached or pending_runs.journal(pending_run).is_cancelled)
        is_alike = pending_run.key == key and has_seed and is_left
        if is_alike and (lock := pending_runs.take(pending_run)):
            return pending_run, lock
    return None
