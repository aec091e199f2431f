"""Failures that upstream has too. A kernel crash or a timeout is never one of them."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from faultfarm.model.run import Cause, Outcome, Result, Subtest
from faultfarm.suites.schema import KnownFailure


def excuse_subtests(subtests: Sequence[Subtest], known: Sequence[KnownFailure]) -> dict[str, Cause]:
    """Turn the known failures among them into skips. Returns remarks, each with its cause."""
    remarks = {}
    for failure in known:
        matches = [t for t in subtests if failure.subtest and fnmatchcase(t.id, failure.subtest)]
        failed = [test for test in matches if test.outcome is Outcome.FAIL]
        for test in failed:
            _excuse(test, failure)
            remarks[test.reason] = Cause.KNOWN_FAILURE
        has_passed = any(test.outcome is Outcome.PASS for test in matches)
        if has_passed and not failed and not failure.flaky:
            remarks[f"unexpected pass of {failure.subtest}"] = Cause.UNEXPECTED_PASS
    return remarks


def excuse_case(
    result: Result, signal: int | None, output: Sequence[str], known: Sequence[KnownFailure]
) -> None:
    """A case that dies of a signal is excused only by an entry that names that signal."""
    for failure in (failure for failure in known if failure.subtest is None):
        is_alike = signal == failure.signal and all(
            any(fnmatchcase(line, pattern) for line in output) for pattern in failure.says
        )
        if result.outcome in (Outcome.FAIL, Outcome.MISSING) and is_alike:
            _excuse(result, failure)
        elif result.outcome is Outcome.PASS and not failure.flaky:
            result.reason, result.cause = "unexpected pass of the case", Cause.UNEXPECTED_PASS


def _excuse(test: Result | Subtest, failure: KnownFailure) -> None:
    test.outcome, test.cause = Outcome.SKIP, Cause.KNOWN_FAILURE
    test.reason = f"known failure: {failure.reason}"
