"""Boot the variants of one architecture, round after round."""

import random
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from faultfarm.compare.analysis import Trial
from faultfarm.compare.schedule import Schedule
from faultfarm.engine.arch_run import ArchRun
from faultfarm.engine.run import ActiveRun
from faultfarm.model.comparison import Metrics, Round
from faultfarm.model.progress import Progress
from faultfarm.model.run import Outcome, Result
from faultfarm.suites.schema import Case
from faultfarm.system.formatting import counted


@dataclass
class Sampler:
    active: ActiveRun  # of any variant
    arch_runs: Mapping[str, ArchRun]  # by variant
    schedule: Schedule
    dice: random.Random
    progress: Progress

    def sample(self, trial: Trial) -> None:
        ready = [name for name, arch_run in self.arch_runs.items() if arch_run.setup]
        if not trial.is_counted:
            self.progress.doing(trial.arch, "warming up")
            for name in ready:
                self.arch_runs[name].warm_up(trial.cases)
        while ready and (cases := self.schedule(trial)):
            done, started = Round(arch=trial.arch, cases=cases), time.monotonic()
            boot = self._count if trial.is_counted else self._time
            for name, results in boot(done, len(trial.rounds) + 1, ready).items():
                _keep(trial, done, name, results)
            done.seconds = round(time.monotonic() - started, 2)
            trial.rounds.append(done)
            # A variant that cannot boot leaves, and the others go on.
            done.samples = {name: passed for name, passed in done.samples.items() if passed}
            ready = [name for name in ready if name in done.samples]
            if trial.variants[0] not in ready or len(ready) < 2:
                break
        self.progress.doing(trial.arch, None)

    def _time(self, done: Round, number: int, ready: list[str]) -> dict[str, list[Result]]:
        """One at a time, in random order."""
        results = {}
        for name in self.dice.sample(ready, len(ready)):
            self.progress.doing(done.arch, f"round {number}: {name}, {_size(done)}")
            results[name] = self.arch_runs[name].sample(done.cases)
        return results

    def _count(self, done: Round, number: int, ready: list[str]) -> dict[str, list[Result]]:
        """Side by side, since nothing on the host can change a count."""
        done.seed = self.dice.randrange(10**6)
        results: dict[str, list[Result]] = {name: [] for name in ready}

        def boot(name: str) -> None:
            results[name] = self.arch_runs[name].sample(done.cases, done.seed)

        self.progress.doing(done.arch, f"round {number}: counting {_size(done)}")
        is_whole, _ = self.active.side_by_side([partial(boot, name) for name in ready])
        if not is_whole:
            raise KeyboardInterrupt
        return results


def _size(done: Round) -> str:
    return counted(len(done.cases), "case", "cases")


def _keep(trial: Trial, done: Round, variant: str, results: Sequence[Result]) -> None:
    passed = [result for result in results if result.outcome is Outcome.PASS]
    done.samples[variant] = {r.id: _comparable(r, trial.cases[r.id]) for r in passed}
    for result in passed:
        for name, profile in result.profiles.items():
            trial.profiles.setdefault((variant, result.id, name), []).append(profile)


def _comparable(result: Result, case: Case) -> Metrics:
    """Less what the program printed and its suite does not declare, which is no counter."""
    undeclared = result.metric_info.keys() - {*case.metrics, case.per}
    return {name: value for name, value in result.metrics.items() if name not in undeclared}
