"""One case's outcome. Every way to pass is at the bottom, after every way not to."""

import math
import re
import shlex
import signal
from collections.abc import Sequence
from contextlib import suppress

from faultfarm.model import Outcome, Result
from faultfarm.suites.conditions import Condition
from faultfarm.suites.plan import Planned
from faultfarm.verdicts.known import excuse
from faultfarm.verdicts.subtests import read_subtests
from faultfarm.verdicts.transcript import CaseLog

EXIT_SKIP = 4  # as in kselftest
MAX_REASON = 1000

Judgement = tuple[Outcome, str]


def judge(planned: Planned, log: CaseLog, arch: str, crash_titles: Sequence[str]) -> Result:
    how, _, detail = (log.end or "").partition(" ")
    result = Result(id=planned.id, arch=arch, outcome=Outcome.MISSING)
    result.metrics = {**log.counters, **_own_metrics(log.output)}
    result.metric_info = planned.case.metrics
    with suppress(ValueError):
        result.replay = shlex.split(_last_said(log.output, "REPLAY"))
    if planned.case.output == "tap":
        result.subtests = read_subtests(log.output)

    if log.reports:
        result.seconds = log.seconds
        result.outcome, result.reason = _crashed(planned, log, crash_titles)
    elif how in ("skip", "error") and not log.damage:
        result.outcome, result.reason = Outcome(how), detail
    elif how in ("exit", "signal"):
        status, seconds = detail.split()
        result.seconds = float(seconds)
        result.outcome, result.reason = _ended(planned, log, result, how, int(status))
        if not log.damage:
            excuse(result, planned.known_failures)
    else:
        result.reason = "it began and never ended"
    result.reason = result.reason[:MAX_REASON]
    return result


def _crashed(planned: Planned, log: CaseLog, titles: Sequence[str]) -> Judgement:
    if all(report.kind == "timeout" for report in log.reports):
        where = titles[0].removeprefix("timeout")
        return Outcome.TIMEOUT, f"not done after {planned.case.timeout} s{where and ','}{where}"
    return Outcome.FAIL, titles[0]


def _ended(planned: Planned, log: CaseLog, result: Result, how: str, status: int) -> Judgement:
    if how == "signal":
        return Outcome.FAIL, f"killed by signal {status} ({signal.strsignal(status)})"
    if status == 127 and (cause := _last_said(log.output, "ERROR")):
        return Outcome.ERROR, cause
    # Some selftests exit with 0, or with "skip", after `not ok`.
    if failed := [test.id for test in result.subtests if test.outcome.blames_kernel]:
        more = f" and {len(failed) - 1} more" if len(failed) > 1 else ""
        return Outcome.FAIL, f"failed: {failed[0]}{more}"
    if cause := _last_said(log.output, "FAIL"):
        return Outcome.FAIL, cause
    if status not in (0, EXIT_SKIP):
        return Outcome.FAIL, f"exit status {status}: {_last_line(log.output)}".rstrip(": ")
    if log.damage:
        return Outcome.ERROR, log.damage
    outcomes = {test.outcome for test in result.subtests}
    # A selftest that skips one part exits with "skip" although the others passed.
    if status == EXIT_SKIP and Outcome.PASS not in outcomes:
        return Outcome.SKIP, _why_skipped(log, result)
    if unsound := [test for test in result.subtests if not test.outcome.is_good]:
        return unsound[0].outcome, unsound[0].reason
    if outcomes == {Outcome.SKIP}:
        return Outcome.SKIP, _why_skipped(log, result)
    return _unproven(planned, result) or (Outcome.PASS, "")


def _unproven(planned: Planned, result: Result) -> Judgement | None:
    """A case whose path did not run has not passed."""
    for name in planned.case.metrics:
        if name not in result.metrics:
            return Outcome.ERROR, f"it did not report its metric {name}"
    for text in planned.case.expect:
        condition = Condition.parse(text)
        # The runner leaves out the kernel's counters that did not move.
        values = {name: result.metrics.get(name, 0) for name in condition.names}
        if not condition.holds(values):
            found = ", ".join(f"{name} is {value:g}" for name, value in values.items())
            return Outcome.FAIL, f"expected {text}, but {found}"
    return None


def _own_metrics(output: Sequence[str]) -> dict[str, int | float]:
    metrics: dict[str, int | float] = {}
    for line in output:
        if match := re.fullmatch(r"METRIC: (\w+) (\S+)\s*", line):
            with suppress(ValueError):
                if math.isfinite(value := float(match[2])):
                    metrics[match[1]] = int(value) if value.is_integer() else value
    return metrics


def _last_said(output: Sequence[str], label: str) -> str:
    said = (line for line in reversed(output) if line.startswith(f"{label}: "))
    return next(said, "").removeprefix(f"{label}: ")


def _last_line(output: Sequence[str]) -> str:
    remarks = (line.strip() for line in reversed(output) if not line.startswith("# Totals:"))
    return next(filter(None, remarks), "")


def _why_skipped(log: CaseLog, result: Result) -> str:
    first = next((test.reason for test in result.subtests), "")
    return _last_said(log.output, "SKIP") or first or _last_line(log.output) or "it gave no reason"
