"""What a run has found, written down as it comes, so that a killed run can still be archived."""

import os
from contextlib import suppress
from pathlib import Path

from faultfarm.engine.findings import Event
from faultfarm.model.run import BOOT, BUILD, Outcome, Result, Run

FILE = ".journal"
CUT_OFF = "the run was cut off before it ended"


class RunJournal:
    """It keeps nothing until it is started."""

    def __init__(self) -> None:
        self._folder: Path | None = None

    def start(self, folder: Path, plan: Run) -> None:
        self._folder = folder
        self.write(Event(plan=plan))

    def write(self, event: Event) -> None:
        if not self._folder:
            return
        # The run itself still has it, and a full disk must not stop the run here.
        with suppress(OSError), (self._folder / FILE).open("ab", buffering=0) as file:
            file.write(b"\n" + event.model_dump_json(exclude_defaults=True).encode())
            if event.provisional or (event.result and event.result.outcome.blames_kernel):
                os.fsync(file.fileno())


def replay(folder: Path) -> Run | None:
    """The run as far as it got, or None if it had found nothing."""
    events = []
    for line in (folder / FILE).read_bytes().splitlines() if (folder / FILE).exists() else []:
        with suppress(ValueError):  # a kill or a full disk may have cut one short
            events.append(Event.model_validate_json(line))
    found: dict[tuple[str, str], Result] = {}
    for result in filter(None, (event.result or event.provisional for event in events)):
        earlier = found.get((result.arch, result.id), result)
        found[result.arch, result.id] = max(result, earlier, key=lambda r: r.outcome.severity)
    run = next((event.plan for event in events if event.plan), None)
    if not run or not any(r.id != BUILD or r.outcome.blames_kernel for r in found.values()):
        return None
    results = {(result.arch, result.id): result for result in run.results} | found
    arches = run.arches
    run.results = sorted(results.values(), key=lambda result: arches.index(result.arch))
    run.builds = [event.build for event in events if event.build]
    run.boots = list({event.boot.log: event.boot for event in events if event.boot}.values())
    run.crashes = [event.crash for event in events if event.crash]
    run.notes += [*(event.note for event in events if event.note), CUT_OFF]
    verdicts = run.verdicts
    for result in run.results:
        # Even after its last case, a guest may yet have crashed.
        if result.id == BOOT and verdicts[result.arch] == "pass":
            result.outcome, result.reason = Outcome.MISSING, CUT_OFF
    return run
