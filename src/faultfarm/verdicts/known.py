"""Failures that upstream has too. A crash or a timeout is never one of them."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from faultfarm.model import Outcome, Result, Subtest
from faultfarm.suites.schema import KnownFailure

UNEXPECTED_PASS = "unexpected pass"


def excuse(result: Result, known: Sequence[KnownFailure]) -> None:
    """Turn known failures into skips, and point out the ones that passed."""
    excused, surprises = [], []
    for failure in known:
        parts: Sequence[Result | Subtest]
        if failure.subtest is None:
            parts = [result] if result.outcome is not Outcome.ERROR else []
        else:
            parts = [test for test in result.subtests if fnmatchcase(test.id, failure.subtest)]
        bad = [part for part in parts if not part.outcome.is_good]
        for part in bad:
            part.outcome, part.reason = Outcome.SKIP, f"known failure: {failure.reason}"
        excused += [failure.reason] if bad and failure.subtest else []
        if not bad and not failure.flaky and any(p.outcome is Outcome.PASS for p in parts):
            surprises.append(f"{UNEXPECTED_PASS} of {failure.subtest or 'the case'}")

    unexcused = [test for test in result.subtests if not test.outcome.is_good]
    if excused and unexcused and result.outcome is Outcome.FAIL:
        result.reason = f"failed: {unexcused[0].id}"
    elif excused and not unexcused and not result.reason.startswith("killed by"):
        has_passes = any(test.outcome is Outcome.PASS for test in result.subtests)
        result.outcome = Outcome.PASS if has_passes else Outcome.SKIP
        result.reason = f"known failure: {excused[0]}"
    result.reason = "; ".join(filter(None, [result.reason, *surprises]))
