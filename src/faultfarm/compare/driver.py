"""Build every variant, then boot them in turn, round after round."""

import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import cast

from faultfarm.archive.folders import Archive
from faultfarm.archive.running import announced_work
from faultfarm.compare.analysis import Trial
from faultfarm.compare.rounds import Sampler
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
    OutcomeChange,
    VariantInfo,
    is_conclusive,
)
from faultfarm.model.costs import COSTS
from faultfarm.model.defaults import DEFAULT_COST_EFFECT, DEFAULT_MIN_EFFECT
from faultfarm.model.describe import describe_source, never_started
from faultfarm.model.progress import Progress, TroublesOnly
from faultfarm.model.request import Request
from faultfarm.model.run import Outcome, PartOf, Run, Verdict
from faultfarm.suites.schema import Case
from faultfarm.suites.select import Matcher
from faultfarm.system import host
from faultfarm.system.interrupts import shielded

_DEBUGGING = ("PROVE_LOCKING", "LOCK_STAT", "DEBUG_VM", "KASAN", "KCSAN", "DEBUG_PAGEALLOC")


def compare(
    variants: Mapping[str, Request],
    schedule: Schedule,
    archive: Archive,
    progress: Progress,
    command: str,
    min_effect: float | None = None,
    is_wanted: Matcher | None = None,
    *,
    timed: bool = False,
    require_conclusive: bool = False,
    part_of: PartOf | None = None,
) -> tuple[Comparison, list[Trial]]:
    """The requests differ in their kernels alone. An interruption keeps the rounds so far.

    Unless `timed`, an emulated guest counts the costs of each case that can do fixed work.
    """
    first = next(iter(variants.values()))
    cost_effect = DEFAULT_COST_EFFECT if min_effect is None else min_effect
    min_effect = DEFAULT_MIN_EFFECT if min_effect is None else min_effect
    for request in variants.values():
        check_request(request)
    with ExitStack() as stack:
        staging = stack.enter_context(archive.durable_staging())
        stack.enter_context(announced_work(archive, "comparisons", staging, command, part_of))
        opened = {
            name: stack.enter_context(
                runs.opened(
                    request,
                    archive,
                    TroublesOnly(progress, name),
                    is_wanted=is_wanted,
                    part_of=PartOf(collection="comparisons", id=staging.id, role=name),
                )
            )
            for name, request in variants.items()
        }
        trials, is_whole = list[Trial](), False
        with suppress(KeyboardInterrupt):
            for each in opened.values():
                each.keep_journal()
                for arch_run in each.arch_runs:
                    arch_run.prepare()
            is_futile = any(is_unbuilt(each.arch_runs) for each in opened.values())
            for index, arch in enumerate(() if is_futile else first.arches):
                arch_runs = {name: each.arch_runs[index] for name, each in opened.items()}
                dice, active = random.Random(first.seed + index), next(iter(opened.values()))
                sampler, spent = Sampler(active, arch_runs, schedule, dice, progress), 0.0
                groups = _cases_by_method(list(arch_runs.values()), timed=timed)
                for is_counted, cases in groups.items():
                    alpha = ALPHA / len(first.arches) / len(groups)
                    trial = Trial(arch, cases, list(arch_runs), min_effect, alpha, spent=spent)
                    trial.cost_effect, trial.is_counted = cost_effect, is_counted
                    trials.append(trial)
                    sampler.sample(trial)
                    spent += sum(done.seconds for done in trial.rounds)
            is_whole = True
        stack.enter_context(shielded())
        unarchived: list[NotArchivedError] = []
        finished = {name: _finish(each, unarchived) for name, each in opened.items()}
        baseline = next(iter(finished.values()))
        boots = {boot.arch: boot for boot in baseline.boots if boot.guest}
        measures = [m for t in trials if t.arch in boots for m in t.measures(boots[t.arch].timing)]
        is_answered = is_whole and (is_conclusive(measures) or not require_conclusive)
        is_local = next(iter(opened.values())).target.uses_host_cpus
        comparison = Comparison(
            id=staging.id,
            started=staging.started,
            seconds=staging.age(),
            verdict=_verdict(list(finished.values()), measures, is_whole=is_answered),
            command=command,
            min_effect=min_effect,
            cost_effect=cost_effect if any(m.is_cost for m in measures) else None,
            levels="geometric means",
            host=host.description() if is_local else None,
            variants=[_describe(name, run, opened[name]) for name, run in finished.items()],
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
            part_of=part_of,
        )
        table = comparison_text(comparison, in_full=True) + "\n"
        archive.store(archive.comparisons, staging, comparison, {"table.txt": table})
        if unarchived:
            raise NotArchivedError(comparison, str(unarchived[0]))
    return comparison, trials


def _cases_by_method(arch_runs: Sequence[ArchRun], *, timed: bool) -> dict[bool, dict[str, Case]]:
    """Those that are counted, and those that are timed. The runs are made ready for that."""
    can_count = any(p.case.count is not None for each in arch_runs for p in each.plan)
    built = [arch_run for arch_run in arch_runs if arch_run.setup]
    if can_count and not timed and all(arch_run.can_use(COSTS) for arch_run in built):
        for arch_run in built:
            arch_run.use(COSTS)
    groups: dict[bool, dict[str, Case]] = {}
    for arch_run in built or arch_runs:
        for planned in arch_run.plan:
            case = as_measured(planned.case, arch_run.instruments)
            groups.setdefault(arch_run.is_counted(planned), {})[planned.id] = case
    return groups


def _finish(active: runs.ActiveRun, unarchived: list[NotArchivedError]) -> Run:
    """A full archive must not cost the other variants, or the table."""
    try:
        return active.finish()
    except NotArchivedError as error:
        unarchived.append(error)
        return cast(Run, error.entry)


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


def _describe(name: str, run: Run, active: runs.ActiveRun) -> VariantInfo:
    assert run.request
    kernel = run.request.kernel
    parts = [describe_source(run), *kernel.kconfig, kernel.append]
    configs = [each.setup.kernel.config for each in active.arch_runs if each.setup]
    return VariantInfo(
        name=name,
        run=run.id,
        verdict=run.verdict,
        kernel=" ".join(parts).strip(),
        debugging=[o for o in _DEBUGGING if any(f"CONFIG_{o}" in config for config in configs)],
    )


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
