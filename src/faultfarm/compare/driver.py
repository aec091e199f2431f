"""Build every variant, then boot them in turn, round after round."""

import random
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import cast

from faultfarm.archive.folders import Archive
from faultfarm.compare.analysis import Trial
from faultfarm.compare.schedule import Schedule
from faultfarm.compare.statistics import ALPHA
from faultfarm.compare.text import comparison_text
from faultfarm.engine import run as runs
from faultfarm.engine.arch_run import ArchRun
from faultfarm.engine.change import is_unbuilt
from faultfarm.engine.preflight import check_request
from faultfarm.errors import NotArchivedError
from faultfarm.instruments.base import as_measured
from faultfarm.model.comparison import (
    Comparison,
    Measure,
    Metrics,
    OutcomeChange,
    Round,
    VariantInfo,
)
from faultfarm.model.defaults import DEFAULT_MIN_EFFECT
from faultfarm.model.describe import describe_source, never_started
from faultfarm.model.progress import Progress, TroublesOnly
from faultfarm.model.request import Request
from faultfarm.model.run import Outcome, Result, Run, Verdict
from faultfarm.suites.schema import Case
from faultfarm.suites.select import Matcher
from faultfarm.system.interrupts import shielded


def compare(
    variants: Mapping[str, Request],
    schedule: Schedule,
    archive: Archive,
    progress: Progress,
    command: str,
    min_effect: float = DEFAULT_MIN_EFFECT,
    is_wanted: Matcher | None = None,
) -> tuple[Comparison, list[Trial]]:
    """The requests differ in their kernels alone. An interruption keeps the rounds so far."""
    first = next(iter(variants.values()))
    for request in variants.values():
        check_request(request)
    with ExitStack() as stack:
        staging = stack.enter_context(archive.durable_staging())
        opened = {
            name: stack.enter_context(
                runs.opened(request, archive, TroublesOnly(progress, name), is_wanted=is_wanted)
            )
            for name, request in variants.items()
        }
        trials, is_whole = [], False
        with suppress(KeyboardInterrupt):
            for each in opened.values():
                each.keep_journal()
                for arch_run in each.arch_runs:
                    arch_run.prepare()
            is_futile = any(is_unbuilt(each.arch_runs) for each in opened.values())
            for index, arch in enumerate(() if is_futile else first.arches):
                arch_runs = {name: each.arch_runs[index] for name, each in opened.items()}
                cases = {
                    p.id: as_measured(p.case, first.instruments)
                    for arch_run in arch_runs.values()
                    for p in arch_run.plan
                }
                alpha = ALPHA / len(first.arches)
                trials.append(Trial(arch, cases, list(arch_runs), min_effect, alpha))
                _sample(
                    trials[-1], arch_runs, schedule, random.Random(first.seed + index), progress
                )
            is_whole = True
        stack.enter_context(shielded())
        unarchived: list[NotArchivedError] = []
        finished = {name: _finish(each, unarchived) for name, each in opened.items()}
        baseline = next(iter(finished.values()))
        boots = {boot.arch: boot for boot in baseline.boots if boot.guest}
        measures = [m for t in trials if t.arch in boots for m in t.measures(boots[t.arch].timing)]
        comparison = Comparison(
            id=staging.id,
            started=staging.started,
            seconds=staging.age(),
            verdict=_verdict(list(finished.values()), measures, is_whole=is_whole),
            command=command,
            min_effect=min_effect,
            variants=[_describe(name, run) for name, run in finished.items()],
            machines={
                arch: f"{boot.machine}, {boot.timing}, {boot.guest.get('cpus')} CPUs, "
                f"{boot.guest.get('nodes')} nodes"
                for arch, boot in boots.items()
            },
            outcome_changes=list(_outcome_changes(finished)),
            comparisons=measures,
            rounds=[done for trial in trials for done in trial.rounds],
            notes=["interrupted"] * (not is_whole)
            + list(dict.fromkeys(n for run in finished.values() for n in run.notes)),
            was_interrupted=not is_whole,
        )
        table = comparison_text(comparison, in_full=True) + "\n"
        archive.store(archive.comparisons, staging, comparison, {"table.txt": table})
        if unarchived:
            raise NotArchivedError(comparison, str(unarchived[0]))
    return comparison, trials


def _finish(active: runs.ActiveRun, unarchived: list[NotArchivedError]) -> Run:
    """A full archive must not cost the other variants, or the table."""
    try:
        return active.finish()
    except NotArchivedError as error:
        unarchived.append(error)
        return cast(Run, error.entry)


def _sample(
    trial: Trial,
    arch_runs: dict[str, ArchRun],
    schedule: Schedule,
    dice: random.Random,
    shown: Progress,
) -> None:
    ready = {name: arch_run for name, arch_run in arch_runs.items() if arch_run.setup}
    shown.doing(trial.arch, "warming up")
    for arch_run in ready.values():
        arch_run.warm_up()
    while ready and (cases := schedule(trial)):
        done, started = Round(arch=trial.arch, cases=cases), time.monotonic()
        for name in dice.sample(list(ready), len(ready)):
            count = f"{len(cases)} case{'s' * (len(cases) > 1)}"
            shown.doing(trial.arch, f"round {len(trial.rounds) + 1}: {name}, {count}")
            results = ready[name].sample(cases)
            done.samples[name] = {
                r.id: _comparable(r, trial.cases[r.id])
                for r in results
                if r.outcome is Outcome.PASS
            }
        done.seconds = round(time.monotonic() - started, 2)
        trial.rounds.append(done)
        # A variant that cannot boot leaves, and the others go on.
        for name in [name for name, passed in done.samples.items() if not passed]:
            del ready[name], done.samples[name]
        if trial.variants[0] not in ready or len(ready) < 2:
            break
    shown.doing(trial.arch, None)


def _comparable(result: Result, case: Case) -> Metrics:
    """Less what the program printed and its suite does not declare, which is no counter."""
    undeclared = result.metric_info.keys() - {*case.metrics, case.per}
    return {name: value for name, value in result.metrics.items() if name not in undeclared}


def _verdict(finished: Sequence[Run], measures: Sequence[Measure], *, is_whole: bool) -> Verdict:
    """A baseline that fails is not the patch's fault, but leaves something uncompared."""
    if any(run.verdict == "fail" for run in finished[1:]):
        return "fail"
    if any(measure.verdict == "worse" for measure in measures):
        return "fail"
    has_all = {m.arch for m in measures} == set(finished[0].arches)
    passed = [
        {(r.arch, r.id) for r in run.results if r.outcome is Outcome.PASS} for run in finished
    ]
    is_sound = all(run.verdict == "pass" for run in finished) and all(
        p >= passed[0] for p in passed
    )
    return "pass" if is_whole and has_all and is_sound else "error"


def _describe(name: str, run: Run) -> VariantInfo:
    assert run.request
    kernel = run.request.kernel
    parts = [describe_source(run), *kernel.kconfig, kernel.append]
    return VariantInfo(name=name, run=run.id, verdict=run.verdict, kernel=" ".join(parts).strip())


def _outcome_changes(finished: Mapping[str, Run]) -> Iterator[OutcomeChange]:
    (_, baseline), *others = finished.items()
    earlier = {(result.arch, result.id): result for result in baseline.results}
    for name, run in others:
        for after in run.results:
            before = earlier.get((after.arch, after.id))
            if before and before.outcome != after.outcome:
                worse = max(before, after, key=lambda r: (not r.outcome.is_good, bool(r.reason)))
                if not never_started(worse):
                    yield OutcomeChange(
                        arch=after.arch,
                        case=after.id,
                        variant=name,
                        before=before.outcome,
                        after=after.outcome,
                        reason=worse.reason,
                        cause=worse.cause,
                        failed_subtest=worse.failed_subtest,
                    )
