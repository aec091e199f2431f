"""A bisection as plain text of 72 columns, fit to be mailed."""

import math
import textwrap
from collections.abc import Iterator

from faultfarm.model.bisection import Bisection, Step
from faultfarm.system.formatting import WIDTH, wrapped
from faultfarm.system.text import strip_control_chars

MAX_CANDIDATES = 20
_REVERTS = {
    "good": "Reverting this commit on top of the bad commit fixes the regression",
    "bad": "Reverting this commit on top of the bad commit does NOT fix the regression, so a "
    "later commit may cause it too",
    "skip": "Reverting this commit on top of the bad commit gave no clear result",
}


def bisection_text(bisection: Bisection) -> str:
    parts = _culprit(bisection) if bisection.culprit else _undecided(bisection)
    steps = [line for step in bisection.steps for line in _step(step)]
    paragraphs = [*parts, *map(_filled, bisection.notes), "\n".join(["Tested:", "", *steps])]
    if bisection.culprit:
        paragraphs.append(f"Fixes: {bisection.candidates[0]}")
    return strip_control_chars("\n\n".join(paragraphs))


def percent(confidence: float) -> str:
    """Rounded down: only a certainty is 100%."""
    return f"{math.floor(confidence * 1000 + 1e-9) / 10:g}%"


def _culprit(bisection: Bisection) -> Iterator[str]:
    culprit = bisection.candidates[0]
    yield f"Subject: [REGRESSION] {bisection.subject} on {bisection.arch} since {culprit.id[:12]}"
    yield from _trouble(bisection)
    yield f"The first bad commit, with {percent(bisection.confidence)} confidence, is"
    yield "\n".join([*wrapped(str(culprit), 2), f"  Author: {culprit.author}"])
    if revert := bisection.revert:
        yield _filled(f"{_REVERTS[revert.mark]} ({revert.detail}).")
    yield f"To reproduce:\n\n  {bisection.reproduce}"


def _undecided(bisection: Bisection) -> Iterator[str]:
    yield _filled(f"No culprit for {bisection.subject}: {bisection.why_undecided}.")
    if bisection.signature:
        yield from _trouble(bisection)
    if candidates := bisection.candidates:
        sure = f"With {percent(bisection.confidence)} confidence" if bisection.confidence else None
        yield f"{sure or 'So far'}, the candidates are:"
        lines = [line for commit in candidates[:MAX_CANDIDATES] for line in wrapped(str(commit), 2)]
        more = len(candidates) - MAX_CANDIDATES
        yield "\n".join(lines + [f"  and {more} more"] * (more > 0))


def _trouble(bisection: Bisection) -> Iterator[str]:
    how = "is worse" if bisection.rate is None else "fails"
    if bisection.rate is not None and bisection.rate < 1:
        how += f" in about {bisection.rate:.0%} of boots"
    yield _filled(f"On {bisection.arch}, {bisection.subject} {how}:")
    first, _, quoted = bisection.signature.partition("\n")
    yield "\n".join([*wrapped(first, 2), *textwrap.indent(quoted, "  ").splitlines()])
    if bisection.trace:
        yield textwrap.indent(bisection.trace, "  ")


def _step(step: Step) -> list[str]:
    heading = f"  {step.mark:4} {step.commit.id[:12]} {step.commit.subject}"
    return [heading[:WIDTH], *wrapped(step.detail, 7)]


def _filled(text: str) -> str:
    return textwrap.fill(text, WIDTH, break_on_hyphens=False)
