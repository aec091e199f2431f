"""Find the commit at fault, from the check of both ends to the archived report."""

import difflib
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from faultfarm.archive.bisect_journal import FOLDER, opened_journal
from faultfarm.archive.folders import Archive
from faultfarm.archive.running import announced_work
from faultfarm.bisect.failure import FailureJudge
from faultfarm.bisect.history import History, describe, private_history
from faultfarm.bisect.judge import Judge, Judges, Limits, Range
from faultfarm.bisect.record import fill_in, note_the_stop, so_far, steps_of
from faultfarm.bisect.search import search
from faultfarm.bisect.tester import RunTester
from faultfarm.bisect.text import bisection_text
from faultfarm.engine.preflight import check_request
from faultfarm.errors import FarmError, InputError
from faultfarm.instruments.base import adapted, as_measured
from faultfarm.kernel.build.kconfig import keyed_options
from faultfarm.kernel.source.origin import commits_of
from faultfarm.kernel.source.patches import Patch, find_patches
from faultfarm.kernel.variants import find_arch
from faultfarm.model.bisection import Bisection, Commit, Question
from faultfarm.model.costs import COSTS, COUNTED
from faultfarm.model.progress import Progress
from faultfarm.model.request import Request
from faultfarm.model.run import BOOT, BUILD, PartOf
from faultfarm.suites.load import load_suites
from faultfarm.suites.plan import plan_suite
from faultfarm.suites.schema import Case
from faultfarm.suites.select import Matcher, matcher
from faultfarm.system.cache import digest
from faultfarm.system.interrupts import shielded


@dataclass(frozen=True)
class Task:
    request: Request
    good: str
    bad: str
    question: Question
    limits: Limits
    command: str
    keeps_seed: bool = False
    afresh: bool = False
    on_culprit: Callable[[Commit], None] = lambda _: None  # before its revert is tested
    part_of: PartOf | None = None


def bisect(task: Task, archive: Archive, progress: Progress) -> Bisection:
    """After an interrupt or a lab failure, the bisection is archived and can be resumed."""
    request, is_wanted, case = _cases(task.request, task.question)
    patches = find_patches(request.kernel.series, request.kernel.patches).patches
    repository, (good, bad) = commits_of(request.kernel.source, [task.good, task.bad])
    journal_path = archive.root / FOLDER / _key(task, request, patches, good, bad)
    with (
        private_history(repository, good, bad) as history,
        archive.durable_staging() as staging,
        opened_journal(journal_path, afresh=task.afresh) as journal,
        ExitStack() as stack,
    ):
        staging.id = journal.keep_id(
            staging.id, lambda name: archive.bisections.folder(name).exists()
        )
        announce = stack.enter_context(
            announced_work(archive, "bisections", staging, task.command, task.part_of)
        )
        judges, step = (
            dict[str, Judge[Any]](),
            PartOf(collection="bisections", id=staging.id, role="step"),
        )

        def show() -> None:
            announce(**so_far(bisection, judges))

        for arch in request.arches:
            one = request.model_copy(update={"arches": (arch,)})
            where = (history, journal, archive, progress)
            tester = RunTester(
                one, task.question, is_wanted, patches, *where, task.keeps_seed, step, show
            )
            judges[arch] = _judge(task, history, tester, case)
        bisection = Bisection(
            id=staging.id,
            started=staging.started,
            seconds=0,
            verdict="error",
            command=task.command,
            subject=str(task.question),
            good=describe(history.path, [good])[0],
            bad=describe(history.path, [bad])[0],
            part_of=task.part_of,
        )
        if journal.length:
            progress.doing("bisect", f"resuming after {journal.length} builds and boots")
        is_over = False
        try:
            _pursue(bisection, judges, progress, task.on_culprit)
            is_over = True
        except (FarmError, KeyboardInterrupt) as error:
            note_the_stop(bisection, judges, str(error) or "interrupted")
        with shielded():
            progress.doing("bisect", None)
            fill_in(bisection, judges, archive)
            bisection.seconds = staging.age()
            report = {"report.txt": bisection_text(bisection) + "\n"}
            archive.store(archive.bisections, staging, bisection, report)
            if is_over:
                journal.discard()
    return bisection


def _cases(request: Request, question: Question) -> tuple[Request, Matcher, Case | None]:
    """Each boot runs the case in question, and any that -k adds."""
    if question.metric in COUNTED and COSTS not in request.instruments:
        request = request.model_copy(update={"instruments": (*request.instruments, COSTS)})
    check_request(request)
    suites, keyword = load_suites(request.suites), request.keyword
    known = {
        p.id: as_measured(adapted(p, request.instruments).case, request.instruments)
        for suite in suites
        for p in plan_suite(suite, request)
    }
    if not question.case or (question.case in (BUILD, BOOT) and (keyword or not known)):
        return request, matcher(keyword), None
    name = next(iter(known)) if question.case in (BUILD, BOOT) else question.case
    if name not in known and (question.metric or not any(suite.selftests for suite in suites)):
        like = "".join(f"; is it {c}?" for c in difflib.get_close_matches(name, known, n=1))
        raise InputError(f"no case {name!r} in {', '.join(suite.name for suite in suites)}{like}")
    if question.metric in COUNTED and known[name].count is None:
        raise InputError(f"{name} has no `count:` in its suite, so its costs cannot be counted")
    is_added = matcher(keyword) if keyword else lambda _: False
    request = request.model_copy(update={"keyword": f"{name} or ({keyword})" if keyword else name})
    return request, lambda case: case == name or is_added(case), known.get(name)


def _key(task: Task, request: Request, patches: list[Patch], good: str, bad: str) -> str:
    """All that the journal's answers depend on."""
    asked = request if task.keeps_seed else request.model_copy(update={"seed": 0})
    suites = load_suites(request.suites)
    programs = [path for suite in suites for path in suite.sources]
    options = [keyed_options(request.kernel, find_arch(name)) for name in request.arches]
    question = [task.question, *["skipped"] * task.question.skipped]
    return digest(asked, *question, good, bad, patches, suites, options, *programs)


def _judge(task: Task, history: History, tester: RunTester, case: Case | None) -> Judge[Any]:
    if not task.question.metric:
        return FailureJudge(history, tester, task.limits, task.question)
    from faultfarm.bisect.metric import MetricJudge  # SciPy is slow to import

    assert case
    return MetricJudge(history, tester, task.limits, task.question, case)


def _pursue(
    bisection: Bisection, judges: Judges, progress: Progress, on_culprit: Callable[[Commit], None]
) -> None:
    progress.doing("bisect", "checking the good and the bad commit")
    bisection.arch = _first_to_show(judges)
    if not bisection.arch:
        bisection.why_undecided = "the bad commit did not show the regression"
        return
    judge = judges[bisection.arch]
    history, told = judge.history, set[int]()
    bisection.signature = judge.signature()
    judge.confirm_ends()
    if (mark := judge.marks()[history.good]) != "good":
        how = "shows the regression too" if mark == "bad" else "cannot be tested"
        bisection.why_undecided = f"the good commit {how}"
        return

    def tell(found: Range) -> None:
        if (count := len(found.suspects)) not in told:
            told.add(count)
            progress.doing(
                "bisect", f"{count} suspects left" if count > 1 else "confirming the last suspect"
            )

    found = search(judge, tell)
    if not found.suspects:
        bisection.why_undecided = (
            f"the regression is older than this range, because {found.bad[:12]} shows it"
        )
        return
    candidates, bisection.confidence = judge.conclude(found)
    bisection.candidates = describe(history.path, candidates)
    outside = [parent for parent in history.parents[found.bad] if parent not in history.parents]
    if any(judge.marks().get(parent) == "skip" for parent in outside):
        bisection.why_undecided = (
            "the regression may be older than this range, whose base cannot be tested"
        )
    elif len(candidates) == 1 and bisection.confidence >= judge.limits.confidence:
        bisection.culprit, bisection.verdict = candidates[0], "fail"
        on_culprit(bisection.candidates[0])
        progress.doing("bisect", f"reverting {candidates[0][:12]}")
        _revert(bisection, judge, candidates[0])
    elif len(found.suspects) > 1:
        bisection.why_undecided = "skipped commits hide the first bad commit"
    else:
        bisection.why_undecided = "more boots are needed to reach --confidence; raise --max-boots"


def _first_to_show(judges: Judges) -> str | None:
    """The architectures take turns, since a flaky failure may be on any of them."""
    hopeful = dict(judges)
    while hopeful:
        for arch, judge in list(hopeful.items()):
            if is_found := judge.seek():
                return arch
            if is_found is not None:
                del hopeful[arch]
    return None


def _revert(bisection: Bisection, judge: Judge[Any], culprit: str) -> None:
    if reverted := judge.history.reverted(culprit):
        judge.test(reverted, firmly=True)
        (bisection.revert,) = steps_of(judge, [reverted])
    else:
        bisection.notes.append("The culprit does not revert cleanly on top of the bad commit.")
