"""Write what the judges have found into a bisection's document."""

from collections.abc import Iterable
from typing import Any

from faultfarm.archive.folders import Archive
from faultfarm.bisect.failure import FailureJudge
from faultfarm.bisect.history import describe
from faultfarm.bisect.judge import Judge, Judges, narrow
from faultfarm.model.bisection import UNFINISHED, Bisection, Step
from faultfarm.model.describe import MAX_TRACE_LINES, trace_text

LISTED_SUSPECTS = 200  # while it is under way; each takes git a moment to describe


def so_far(bisection: Bisection, judges: Judges) -> dict[str, Any]:
    """What the pages show of a bisection under way."""
    judge = _chosen(bisection, judges) or next(iter(judges.values()))
    suspects = [bisection.culprit] if bisection.culprit else _suspects(judge)
    listed = describe(judge.history.path, suspects[:LISTED_SUSPECTS])
    steps = _all_steps(bisection, judges)
    state = bisection.model_copy(update={"steps": steps, "candidates": listed})
    return {"bisection": state.model_dump(mode="json"), "suspects": len(suspects)}


def note_the_stop(bisection: Bisection, judges: Judges, cause: str) -> None:
    bisection.notes.append("The bisection stopped early. Run the same command to resume it.")
    if bisection.culprit:
        bisection.notes.append(f"The revert was not tested: {cause}.")
        return
    bisection.why_undecided = cause
    if judge := _chosen(bisection, judges):
        bisection.candidates = describe(judge.history.path, _suspects(judge))


def fill_in(bisection: Bisection, judges: Judges, archive: Archive) -> None:
    bisection.steps = _all_steps(bisection, judges)
    if not (judge := _chosen(bisection, judges)):
        return
    bisection.rate = judge.rate() if isinstance(judge, FailureJudge) else None
    shown_by = bisection.culprit or bisection.bad.id
    evidence = judge.evidence[shown_by]
    witness = evidence.witness
    # The boot may have been of another commit with the same kernel.
    bisection.reproduce = witness.command.replace(evidence.commit, shown_by)
    if archive.runs.folder(witness.run).exists():
        for crash in archive.runs.load(witness.run).crashes:
            if crash.title == bisection.signature:
                bisection.trace = "\n".join(trace_text(crash).splitlines()[:MAX_TRACE_LINES])


def steps_of(judge: Judge[Any], commits: Iterable[str]) -> list[Step]:
    steps = []
    for commit in describe(judge.history.path, list(commits)):
        evidence = judge.evidence[commit.id]
        is_own = evidence.commit == commit.id
        same = f"the same kernel as {evidence.commit[:12]}"
        steps.append(
            Step(
                commit=commit,
                mark=judge.mark(evidence),
                detail=(judge.detail(evidence) or UNFINISHED) if is_own else same,
                boots=evidence.boots if is_own else 0,
                run=evidence.witness.run if evidence.witness else None,
            )
        )
    return steps


def _chosen(bisection: Bisection, judges: Judges) -> Judge[Any] | None:
    """That of the architecture that showed the regression."""
    return judges[bisection.arch] if bisection.arch else None


def _suspects(judge: Judge[Any]) -> list[str]:
    return narrow(judge.history, judge.marks()).suspects


def _all_steps(bisection: Bisection, judges: Judges) -> list[Step]:
    reverted, steps = bisection.revert.commit.id if bisection.revert else None, []
    for arch in [bisection.arch] if bisection.arch else judges:
        judge = judges[arch]
        for step in steps_of(judge, (commit for commit in judge.evidence if commit != reverted)):
            step.detail = step.detail if bisection.arch else f"{arch}: {step.detail}"
            steps.append(step)
    return steps
