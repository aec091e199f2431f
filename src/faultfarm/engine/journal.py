"""What a run has found, written down as it comes, so that a killed run can still be archived."""

import os
from contextlib import suppress
from pathlib import Path

from faultfarm.data_model import DataModel
from faultfarm.model import BOOT, BUILD, BootInfo, BuildInfo, Crash, Outcome, Result, Run

FILE = ".journal"
CUT_OFF = "the run was cut off before it ended"


class Event(DataModel):
    """One of these."""

    plan: Run | None = None  # the run as it starts, with every case missing
    build: BuildInfo | None = None
    boot: BootInfo | None = None
    crash: Crash | None = None
    result: Result | None = None


class Journal:
    """Without a folder, it keeps nothing."""

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder

    def write(self, event: Event) -> None:
        if not self._folder:
            return
        # The run itself still has it, and a full disk must not stop the run here.
        with suppress(OSError), (self._folder / FILE).open("ab", buffering=0) as file:
            file.write(b"\n" + event.model_dump_json(exclude_defaults=True).encode())
            if event.result and event.result.outcome.blames_kernel:
                os.fsync(file.fileno())


def replay(folder: Path) -> Run | None:
    """The run as far as it got, or None if it had found nothing."""
    events = []
    for line in (folder / FILE).read_bytes().splitlines() if (folder / FILE).exists() else []:
        with suppress(ValueError):  # a kill or a full disk may have cut one short
            events.append(Event.model_validate_json(line))
    found: dict[tuple[str, str], Result] = {}
    for result in (event.result for event in events if event.result):
        earlier = found.get((result.arch, result.id), result)
        found[result.arch, result.id] = max(result, earlier, key=lambda r: r.outcome.gravity)
    run = next((event.plan for event in events if event.plan), None)
    if not run or not any(r.id != BUILD or r.outcome.blames_kernel for r in found.values()):
        return None
    results = {(result.arch, result.id): result for result in run.results} | found
    arches = run.arches
    run.results = sorted(results.values(), key=lambda result: arches.index(result.arch))
    run.builds = [event.build for event in events if event.build]
    run.boots = list({event.boot.log: event.boot for event in events if event.boot}.values())
    run.crashes = [event.crash for event in events if event.crash]
    run.notes.append(CUT_OFF)
    verdicts = run.verdicts
    for result in run.results:
        # Even after its last case, a guest may yet have crashed.
        if result.id == BOOT and verdicts[result.arch] == "pass":
            result.outcome, result.reason = Outcome.MISSING, CUT_OFF
    return run
