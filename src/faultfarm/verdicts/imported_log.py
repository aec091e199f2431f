"""The results and crashes in a log that came without a plan."""

import re

from faultfarm.console import lines
from faultfarm.console.lava import LavaReader
from faultfarm.console.records import MARK, RecordReader, is_damaged, unescape
from faultfarm.console.reports import ReportReader
from faultfarm.console.tap import MAX_RESULTS, TapReader, Test, flatten
from faultfarm.console.unknown_errors import MAX_SHOWN
from faultfarm.kernel.variants import ARCHES
from faultfarm.model.run import LogSpan, Outcome, Result, Run
from faultfarm.verdicts.crashes import crashes_of
from faultfarm.verdicts.runner_log import RunnerLog

UNKNOWN_ARCH = "unknown"
_ARCH_SIGN = re.compile("|".join(f"(?P<{name}>{arch.sign})" for name, arch in ARCHES.items()))


class ImportedLog:
    def __init__(self, name: str, arch: str | None) -> None:
        self._name, self._arch = name, arch
        self._lava, self._tap, self._reports = LavaReader(), TapReader(), ReportReader()
        self._records, self._runner = RecordReader(), RunnerLog()
        self._last_line = 0

    def feed(self, number: int, raw: str) -> None:
        self._last_line = number
        for text in self._lava.console_of(number, raw):
            for line in lines.parse(number, text):
                if not self._arch and (sign := _ARCH_SIGN.match(line.text)):
                    self._arch = sign.lastgroup
                if record := self._records.feed(line):
                    self._runner.feed(number, record)
                    if record.kind == "kernel":
                        self._reports.feed_error(number, unescape(record.text))
                elif not line.text.startswith(MARK):
                    if not (self._runner.has_records and is_damaged(line)):
                        self._reports.feed(line)
                    self._lava.feed(number, line.text, is_printk=line.is_printk)
                    self._tap.feed(line)

    def add_to(self, run: Run, label: str, prefix: str) -> None:
        arch, last = self._arch or UNKNOWN_ARCH, self._last_line
        reports = self._reports.reports or self._lava.crashes.reports
        crashes = crashes_of(reports, arch, f"{prefix}console", self._name, None)
        tests = self._tap.finish() + self._lava.finish(last) + self._runner.finish(last)
        if crashes and crashes[0].log:
            tests.append(Test("console", Outcome.FAIL, crashes[0].title, crashes[0].log.first))
        elif cut := self._reports.cut_line or self._lava.crashes.cut_line:
            tests.append(Test("console", Outcome.FAIL, "a kernel report is cut off", cut))
        elif not tests:
            tests.append(Test("console", Outcome.MISSING, "no test results and no crash", 1))
        for path, test in flatten(tests, prefix):
            measurement = self._lava.measurements.get(test.line)
            result = Result(id=path, arch=arch, outcome=test.outcome, reason=test.reason)
            result.metrics = {} if measurement is None else {"measurement": measurement}
            result.log = LogSpan(file=self._name, first=test.line, last=test.line)
            run.results.append(result)
        run.crashes += crashes
        run.notes += [f"{label}: {note}" for note in self._notes()]

    def _notes(self) -> list[str]:
        notes = []
        if dropped := self._tap.dropped + self._lava.dropped:
            notes.append(
                f"{dropped} results beyond the first {MAX_RESULTS} count towards the verdict but "
                "are not stored"
            )
        if self._tap.has_no_plan:
            notes.append(
                "there is no plan line (1..N), "
                "so a log that is cut off between two suites would look complete"
            )
        if self._runner.has_records:
            notes.append("a suite's expectations cannot be checked from its console alone")
        notes += [f"outside any test: {text}" for text in self._tap.complaints.unclaimed]
        errors = self._reports.unknown_errors
        notes += [f"kernel error: {text}" for text in errors[:MAX_SHOWN]]
        if len(errors) > MAX_SHOWN:
            notes.append(f"at least {len(errors) - MAX_SHOWN} more kernel errors are in the log")
        return notes
