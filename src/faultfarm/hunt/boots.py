"""One boot of a hunt, whose results count for nothing until the caller keeps them."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

from faultfarm.archive.folders import StagingDir
from faultfarm.engine.boot_setup import BootSetup
from faultfarm.engine.findings import Event, Findings
from faultfarm.engine.plan_runner import PlanRunner
from faultfarm.errors import FarmError
from faultfarm.hunt.output import read_cases
from faultfarm.instruments.base import Instrument
from faultfarm.model.progress import Progress
from faultfarm.model.run import BOOT, Outcome
from faultfarm.suites.plan import Planned
from faultfarm.verdicts.transcript import CaseLog

_numbers = itertools.count(1)


@dataclass(frozen=True)
class Boot:
    found: Findings
    cases: list[CaseLog]  # those that began

    def crash_in(self, case: str) -> str | None:
        return next((crash.title for crash in self.found.crashes if crash.case == case), None)

    def discard_logs(self, staging: StagingDir) -> None:
        for info in self.found.boots.values():
            for name in filter(None, (info.log, info.job_log)):
                staging.path(name).unlink()


def boot(
    setup: BootSetup,
    staging: StagingDir,
    plan: Sequence[Planned],
    instruments: Sequence[type[Instrument]] = (),
) -> Boot:
    found = Findings()

    def hold(event: Event) -> None:
        found.add(event)

    runner = PlanRunner(setup, staging, hold, Progress(), _numbers, instruments)
    runner.run_start(plan, [planned.id for planned in plan])
    if found.results[BOOT].outcome is Outcome.ERROR:
        raise FarmError(found.results[BOOT].reason)
    return Boot(found, read_cases(staging.path(list(found.boots)[-1])))


def with_arguments(planned: Planned, *arguments: str, suffix: str = "") -> Planned:
    """No amount of work is expected of it."""
    changes = {"command": [*planned.case.command, *arguments], "expect": [], "metrics": {}}
    return replace(planned, id=planned.id + suffix, case=planned.case.model_copy(update=changes))
