"""One case's outcome. A case passes only after every other outcome has been ruled out."""

import math
import re
import shlex
import signal
from collections.abc import Sequence
from contextlib import suppress

from faultfarm.model.run import Cause, MetricInfo, Outcome, Result
from faultfarm.suites.conditions import Condition
from faultfarm.suites.plan import Planned
from faultfarm.verdicts.known import excuse_case, excuse_subtests
from faultfarm.verdicts.subtests import read_subtests
from faultfarm.verdicts.transcript import CaseLog

EXIT_SKIP = 4  # as in kselftest
MAX_REASON = 1000

_UNDECLARED = MetricInfo(unit="", kind="time")
_ENDING = re.compile(r"(exit|signal) (\d{1,3}) (\d+(?:\.\d+)?)")
_ALL_SKIPPED = re.compile(r"1\.\.0 +# skip", re.IGNORECASE)
_STRESSOR = re.compile(r"stress-ng: (?:metrc|info): +\[\d+\] [\w-]+ +(\d{1,18})(?: +[\d.]+){5}")

Judgement = tuple[Outcome, str]


def judge(planned: Planned, log: CaseLog, arch: str, crash_titles: Sequence[str]) -> Result:
    how, _, detail = (log.end or "").partition(" ")
    result = Result(id=planned.id, arch=arch, outcome=Outcome.MISSING)
    own = _own_metrics(log.output)
    if planned.case.output == "stress-ng":
        own["bogo_ops"] = _bogo_ops(log.output)
    result.metrics = {**log.counters, **own}
    result.metric_info = dict.fromkeys(own, _UNDECLARED) | planned.case.metrics
    result.per, result.not_per = planned.case.per, list(planned.case.not_per)
    with suppress(ValueError):
        result.replay = shlex.split(_last_said(log.output, "REPLAY"))
    if planned.case.output in ("tap", "auto"):
        result.subtests = read_subtests(log.output)

    if log.reports:
        result.seconds = log.seconds
        result.outcome, title = _crashed(planned, log, crash_titles)
        # On a line of its own: the first line tells one failure from another.
        result.reason = "\n".join(filter(None, [title, _own_complaint(log, result)]))
    elif how == "fail":
        result.outcome, result.reason = Outcome.FAIL, detail
    elif how in ("skip", "error") and not log.damage:
        result.outcome, result.reason = Outcome(how), detail
    elif ending := _ENDING.fullmatch(log.end or ""):
        result.seconds = float(ending[3])
        _judge_ending(planned, log, result, how, int(ending[2]))
    else:
        excuse_subtests(result.subtests, planned.known_failures)
        result.reason = "the case began and never ended"
        may_be_known = any(failure.subtest is None for failure in planned.known_failures)
        if (complaint := _own_complaint(log, result)) and not may_be_known:
            result.outcome, result.reason = Outcome.FAIL, complaint
            result.failed_subtest = next(iter(_failed_subtests(result)), None)
    result.reason = result.reason[:MAX_REASON]
    return result


def _judge_ending(planned: Planned, log: CaseLog, result: Result, how: str, status: int) -> None:
    known = [] if log.damage else planned.known_failures
    remarks = excuse_subtests(result.subtests, known)
    if (how, status) == ("exit", 1) and Cause.KNOWN_FAILURE in remarks.values():
        status = 0  # the excused subtests explain it
    result.outcome, result.reason = _ended(planned, log, result, how, status)
    excuse_case(result, status if how == "signal" else None, log.output, known)
    if result.outcome is Outcome.PASS:
        result.reason = "; ".join(filter(None, [result.reason, *remarks]))
        if Cause.UNEXPECTED_PASS in remarks.values():
            result.cause = Cause.UNEXPECTED_PASS
    elif result.outcome is Outcome.SKIP and not result.cause and not _has_said(log.output, "SKIP"):
        result.cause = next((test.cause for test in result.subtests), None)  # as its reason is
    elif result.outcome is Outcome.FAIL and how == "exit":
        result.failed_subtest = next(iter(_failed_subtests(result)), None)


def _crashed(planned: Planned, log: CaseLog, titles: Sequence[str]) -> Judgement:
    if all(report.kind == "timeout" for report in log.reports):
        where = titles[0].removeprefix("timeout")
        return Outcome.TIMEOUT, f"not done after {planned.case.timeout} s{where and ','}{where}"
    return Outcome.FAIL, titles[0]


def _ended(planned: Planned, log: CaseLog, result: Result, how: str, status: int) -> Judgement:
    if how == "signal":
        name = signal.strsignal(status) if status in signal.valid_signals() else "unknown"
        return Outcome.FAIL, f"killed by signal {status} ({name})"
    if status == 127 and (cause := _last_said(log.output, "ERROR")):
        return Outcome.ERROR, cause
    if status == 127 and "error while loading shared libraries" in _last_line(log.output):
        return Outcome.ERROR, f"{_last_line(log.output)}; add its package with --package"
    # Some selftests exit with 0, or with "skip", after `not ok`.
    if complaint := _own_complaint(log, result):
        return Outcome.FAIL, complaint
    if status not in (0, EXIT_SKIP):
        return Outcome.FAIL, f"exit status {status}: {_last_line(log.output)}".rstrip(": ")
    if log.damage:
        return Outcome.ERROR, log.damage
    outcomes = {test.outcome for test in result.subtests}
    # A selftest that skips one part exits with "skip" although the others passed.
    if (status == EXIT_SKIP or _has_said(log.output, "SKIP")) and Outcome.PASS not in outcomes:
        return Outcome.SKIP, _why_skipped(log, result)
    if unsound := [test for test in result.subtests if not test.outcome.is_good]:
        return unsound[0].outcome, unsound[0].reason
    if outcomes == {Outcome.SKIP}:
        return Outcome.SKIP, _why_skipped(log, result)
    if planned.case.output == "tap" and not result.subtests:
        if skipped := next(filter(_ALL_SKIPPED.match, log.output), None):
            return Outcome.SKIP, skipped.partition("# ")[2]
        return Outcome.MISSING, "the case printed no TAP results"
    return _unproven(planned, result) or (Outcome.PASS, "")


def _failed_subtests(result: Result) -> list[str]:
    return [test.id for test in result.subtests if test.outcome.blames_kernel]


def _own_complaint(log: CaseLog, result: Result) -> str:
    if failed := _failed_subtests(result):
        more = f" and {len(failed) - 1} more" if len(failed) > 1 else ""
        return f"failed: {failed[0]}{more}"
    # A line of totals, as automake prints it, is no complaint.
    output = [line for line in log.output if line.split() != ["FAIL:", "0"]]
    if _has_said(output, "FAIL"):
        return _last_said(output, "FAIL") or "it gave no reason"
    return ""


def _unproven(planned: Planned, result: Result) -> Judgement | None:
    """A case whose path did not run has not passed."""
    if planned.is_replay:
        return Outcome.ERROR, "the replay did not fail; use --no-replay to run the case in full"
    for name in planned.case.metrics:
        if name not in result.metrics:
            return Outcome.ERROR, f"the case did not report its metric {name}"
    for text in planned.case.expect:
        condition = Condition.parse(text)
        if unknown := [name for name in condition.names if name not in result.metrics]:
            return Outcome.ERROR, f"expected {text}, but there is no metric or counter {unknown[0]}"
        values = {name: result.metrics[name] for name in condition.names}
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


def _bogo_ops(output: Sequence[str]) -> int:
    """The work of the least busy stressor. One that the kernel cannot run has no row."""
    return min((int(row[1]) for row in map(_STRESSOR.match, output) if row), default=0)


def _has_said(output: Sequence[str], label: str) -> bool:
    return any(line.startswith(f"{label}:") for line in output)


def _last_said(output: Sequence[str], label: str) -> str:
    said = (line for line in reversed(output) if line.startswith(f"{label}: "))
    return next(said, "").removeprefix(f"{label}: ")


def _last_line(output: Sequence[str]) -> str:
    remarks = (line.strip() for line in reversed(output) if not line.startswith("# Totals:"))
    return next(filter(None, remarks), "")


def _why_skipped(log: CaseLog, result: Result) -> str:
    first = next((test.reason for test in result.subtests), "")
    return _last_said(log.output, "SKIP") or first or _last_line(log.output) or "it gave no reason"
