"""Run each claim's experiment as a comparison of the old behaviour with the new."""

from collections.abc import Iterator, Sequence

from faultfarm.archive.folders import Archive
from faultfarm.compare.analysis import Trial
from faultfarm.compare.claims import ROUNDS_FOR_A_CLAIM, Claim, Experiment, evidence, verdict_on
from faultfarm.compare.driver import compare
from faultfarm.compare.schedule import Schedule, fits, still_passing
from faultfarm.engine.preflight import check_where
from faultfarm.errors import InterruptError
from faultfarm.model.comparison import Comparison
from faultfarm.model.progress import Progress
from faultfarm.model.reproduction import Answer, Reproduction, Statement
from faultfarm.model.request import KernelRequest, Request
from faultfarm.model.run import EXIT_STATUS, Timing, verdict_of
from faultfarm.suites.schema import GuestSpec
from faultfarm.system import host
from faultfarm.system.interrupts import passing_on_interrupts
from faultfarm.system.paths import CLAIMS
from faultfarm.targets.base import target_class


def reproduce(
    claims: Sequence[Claim],
    where: Request,
    budget: float,
    archive: Archive,
    progress: Progress,
    command: str,
    *,
    timed: bool = False,
) -> list[Answer]:
    check_where(where)
    with archive.staging() as staging:
        answers = _answer_all(claims, where, budget, archive, progress, command, timed=timed)
        done = Reproduction(
            id=staging.id,
            started=staging.started,
            seconds=staging.age(),
            command=command,
            claims=[Statement(**claim.model_dump(), holds_if=claim.holds_if) for claim in claims],
            answers=answers,
        )
        archive.reproductions.add(staging, done)
    return answers


def _answer_all(
    claims: Sequence[Claim],
    where: Request,
    budget: float,
    archive: Archive,
    progress: Progress,
    command: str,
    *,
    timed: bool,
) -> list[Answer]:
    answers: list[Answer] = []
    sharing: dict[tuple[Experiment, bool], list[Claim]] = {}
    for claim in claims:
        if unrun := _obstacle(claim, where):
            answers += [unrun.model_copy(update={"arch": arch}) for arch in where.arches]
        else:
            is_timed = timed or not claim.can_be_counted
            sharing.setdefault((claim.experiment, is_timed), []).append(claim)
    for (experiment, is_timed), group in sharing.items():
        case = experiment.case.format(cpus=where.cpus or GuestSpec().cpus)
        schedule = _until_answered(group, budget)
        variants = _variants(experiment, case, where)
        progress.doing("claim", ", ".join(claim.id for claim in group))
        # By -k alone, launch-4 would be launch-48 too.
        is_wanted = f"{experiment.suite}/{case}".__eq__
        with passing_on_interrupts():
            comparison, trials = compare(
                variants, schedule, archive, progress, command, is_wanted=is_wanted, timed=is_timed
            )
        if comparison.was_interrupted:
            raise InterruptError
        answers += [a for claim in group for a in _answers(claim, comparison, trials, archive)]
    progress.doing("claim", None)
    order = [claim.id for claim in claims]
    return sorted(answers, key=lambda answer: order.index(answer.id))


def exit_status(claims: Sequence[Claim], answers: Sequence[Answer]) -> int:
    """A posting promises nothing for an architecture that it did not measure.

    Of two postings that disagree, one must be wrong. That is a failure only if both are.
    """
    by_id = {claim.id: claim for claim in claims}
    wrong = {(a.id, a.arch) for a in answers if a.verdict == "contradicted"}
    rivals = {c.id: c.disputes for c in claims if c.disputes and c.disputes in by_id}
    rivals |= {rival: name for name, rival in rivals.items()}
    refuted = any(
        by_id[name].arch in (arch, None) and (rivals.get(name, name), arch) in wrong
        for name, arch in wrong
    )
    verdicts = {answer.kernel_verdict for answer in answers if answer.kernel_verdict}
    if refuted or "fail" in verdicts:
        return EXIT_STATUS["fail"]
    return EXIT_STATUS["pass" if verdicts == {"pass"} else "error"]


def _obstacle(claim: Claim, where: Request) -> Answer | None:
    answer = Answer(id=claim.id, arch="", verdict="needs-hardware", posting=claim.figure)
    cpus = where.cpus or 0
    real_cpus = min(cpus, host.cores()) if target_class(where.target).uses_host_cpus else cpus
    if claim.needs_product:
        answer.reason = f"needs {claim.needs_product}"
    elif claim.needs_cpus > real_cpus:
        answer.reason = f"needs {claim.needs_cpus} real CPUs, and --cpus {claim.needs_cpus}"
    return answer if answer.reason else None


def _variants(experiment: Experiment, case: str, where: Request) -> dict[str, Request]:
    file = CLAIMS / f"{experiment.suite}.yaml"
    cases = {"suites": (str(file) if file.exists() else experiment.suite,), "keyword": case}
    ways = {"old": experiment.old, "middle": experiment.middle, "new": experiment.new}
    mutexes = 1 << (2 * (where.cpus or GuestSpec().cpus) - 1).bit_length()
    common = where.model_copy(update={"kernel": KernelRequest(), **cases})
    common = common.with_kernel(series=experiment.series, flavor=experiment.flavor)
    return {
        name: common.with_kernel(
            append=append.format(mutexes=mutexes),
            kconfig=experiment.old_kconfig if name == "old" else (),
        )
        for name, append in ways.items()
        if append is not None
    }


def _until_answered(claims: Sequence[Claim], budget: float) -> Schedule:
    def next_cases(trial: Trial) -> list[str]:
        cases = list(still_passing(trial))
        if len(trial.rounds) < ROUNDS_FOR_A_CLAIM:
            return cases
        found = ((claim, evidence(claim, trial)) for claim in claims)
        is_open = any(seen and verdict_on(c, seen) == "inconclusive" for c, seen in found)
        return cases if is_open and fits(trial, budget) else []

    return next_cases


def _answers(
    claim: Claim, comparison: Comparison, trials: Sequence[Trial], archive: Archive
) -> Iterator[Answer]:
    runs = [archive.runs.load(variant.run) for variant in comparison.variants]
    timings: dict[str, Timing] = {boot.arch: boot.timing for boot in runs[0].boots}
    for trial in trials:
        results = [result for run in runs for result in run.results_on(trial.arch)]
        answer = Answer(id=claim.id, arch=trial.arch, verdict="inconclusive", posting=claim.figure)
        answer.comparison = comparison.id
        answer.kernel_verdict = verdict_of(results)
        found = evidence(claim, trial)
        if answer.kernel_verdict != "pass" or not found:
            reasons = (f"{r.id}: {r.outcome}: {r.reason}" for r in results if r.reason)
            answer.reason = next(reasons, f"this kernel does not count {claim.metric}")
        else:
            series, estimate, answer.reason = found.series, found.estimate, found.remark
            answer.verdict, answer.levels = verdict_on(claim, found), series.levels()
            answer.ratio, answer.interval = estimate.ratio, (estimate.low, estimate.high)
            answer.rounds, answer.share_of = estimate.rounds, claim.share_of
            answer.timing = timings[trial.arch] if series.is_time else None
            if claim.needs_cpus and timings[trial.arch] == "emulated":
                answer.verdict, answer.reason = "needs-hardware", "these CPUs were emulated"
        yield answer
