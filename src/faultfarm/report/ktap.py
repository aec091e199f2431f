"""KTAP version 1: a test for each architecture, with its cases and their subtests inside."""

from collections.abc import Iterator, Sequence

from faultfarm.model.describe import details_in
from faultfarm.model.run import Outcome, Result, Run, Subtest, verdict_of
from faultfarm.system.text import strip_control_chars

# Silence is never a pass, so a missing case is "not ok" too.
_DIRECTIVES = {
    Outcome.SKIP: "SKIP",
    Outcome.TIMEOUT: "TIMEOUT",
    Outcome.ERROR: "ERROR",
    Outcome.MISSING: "ERROR",
}


def ktap_text(run: Run) -> str:
    shortfall = run.coverage and run.coverage.shortfall
    lines = ["KTAP version 1", f"1..{len(run.arches) + bool(shortfall)}"]
    for number, arch in enumerate(run.arches, start=1):
        results = run.results_on(arch)
        lines += _nested(run, arch, results)
        lines.append(_result(number, Subtest(id=arch, outcome=Outcome(verdict_of(results)))))
    if shortfall:
        unmet = Subtest(id="coverage", outcome=Outcome.ERROR, reason=shortfall)
        lines.append(_result(len(run.arches) + 1, unmet))
    return "\n".join(lines) + "\n"


def _nested(run: Run, name: str, tests: Sequence[Result | Subtest]) -> list[str]:
    header = ["KTAP version 1", f"# Subtest: {_inline(name)}", f"1..{len(tests)}"]
    return [f"  {line}" for line in (*header, *_tests(run, tests))]


def _tests(run: Run, tests: Sequence[Result | Subtest]) -> Iterator[str]:
    for number, test in enumerate(tests, start=1):
        if isinstance(test, Result) and test.subtests:
            yield from _nested(run, test.id, test.subtests)
        if test.outcome is Outcome.FAIL and test.reason:
            # Not at the start of the comment, where a parser would take it for a nested result
            yield f"# reason: {_inline(test.reason)}"
        if isinstance(test, Result):
            yield from (f"# kernel: {_inline(line)}" for line in details_in(run, test))
        yield _result(number, test)


def _result(number: int, test: Result | Subtest) -> str:
    line = f"{'ok' if test.outcome.is_good else 'not ok'} {number} {_inline(test.id)}"
    if directive := _DIRECTIVES.get(test.outcome):
        line += f" # {directive} {_inline(test.reason)}"
    return line.rstrip()


def _inline(text: str) -> str:
    """KTAP has no escapes, and a # in a name would start a directive."""
    return " ".join(strip_control_chars(text).replace("#", "_").split())
