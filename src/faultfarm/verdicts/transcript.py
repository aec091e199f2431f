"""What one boot's console says: the runner's records, and the crash reports among them."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from faultfarm.console.lines import Line
from faultfarm.console.records import Record, RecordReader, is_damaged, unescape
from faultfarm.console.reports import Report, ReportReader
from faultfarm.console.unknown_errors import MAX_SHOWN


@dataclass
class CaseLog:
    id: str
    first: int
    last: int
    began: float = 0  # by the guest's clock
    seconds: float = 0  # until its end, or its first crash
    output: list[str] = field(default_factory=list)
    counters: dict[str, int] = field(default_factory=dict)
    end: str | None = None  # "exit 0 1.234", "signal 9 0.5", "timeout", "skip WHY", "error WHY"
    damage: str | None = None  # why the output cannot be trusted to be whole
    reports: list[Report] = field(default_factory=list)
    expected_errors: list[str] = field(default_factory=list)  # that the case provokes


class Transcript:
    def __init__(self) -> None:
        self.hello: dict[str, str] | None = None
        self.boot_reports: list[Report] = []
        self.cases: list[CaseLog] = []
        self.is_done = False
        self.has_gap = False
        self.ends_well = False  # "done" came, and nothing was lost just before it
        self.last_line = 0
        self.on_output: Callable[[str], None] = lambda _: None
        self._records = RecordReader()
        self._reports = ReportReader()
        self._time = 0.0
        self._next_number = 0
        self._partial_output = ""

    @property
    def has_crashed(self) -> bool:
        """A case has crashed the kernel. Whatever runs after it proves nothing."""
        return bool(self.cases and self.cases[-1].reports)

    @property
    def unknown_errors(self) -> list[str]:
        """The first kernel messages at error level or worse that are no part of a report."""
        return self._reports.unknown_errors[:MAX_SHOWN]

    def feed(self, line: Line) -> Record | Report | None:
        """The record or the report that starts on this line."""
        self.last_line, self._time = line.number, line.time or self._time
        if self.cases and self.cases[-1].end is None and not self.has_crashed:
            self.cases[-1].seconds = round(max(0, self._time - self.cases[-1].began), 3)
        if self.cases and (self.cases[-1].end is None or self.has_crashed):
            self.cases[-1].last = line.number
        if record := self._records.feed(line):
            self.read(record)
            if record.kind == "kernel":
                self._read_kernel_error(unescape(record.text))
            return record
        if is_damaged(line):
            return None  # a case's output, not the kernel's
        if self.cases and any(text in line.text for text in self.cases[-1].expected_errors):
            return None
        if report := self._reports.feed(line):
            self._blame(report)
        return report

    def add_report(self, kind: str, headline: str) -> Report | None:
        """For trouble that the kernel did not report itself."""
        if report := self._reports.start(kind, headline, self.last_line):
            report.lines.append(headline)
            self._blame(report)
        return report

    def _read_kernel_error(self, message: str) -> None:
        if report := self._reports.feed_error(self.last_line, message):
            self._blame(report)

    def _blame(self, report: Report) -> None:
        # Between two cases it is the earlier one's deferred work that crashes.
        (self.cases[-1].reports if self.cases else self.boot_reports).append(report)

    def read(self, record: Record) -> None:
        case = self.cases[-1] if self.cases and self.cases[-1].end is None else None
        if record.number != self._next_number:
            self.has_gap = True
            if case:
                case.damage = "the console lost some of this case's records"
        elif record.kind == "done":
            self.ends_well = True
        self._next_number = record.number + 1
        if record.kind in ("hello", "end", "done") and self._reports.cut_line:
            self._reports.cut_line = None
            self.add_report("bug", "a kernel report is cut off")

        if record.kind == "hello":
            self.hello = dict(re.findall(r"(\w+)=(\S*)", record.text))
            if self.hello.get("tainted", "0") != "0" and not self.boot_reports:
                self.add_report("taint", "the kernel tainted itself while booting")
            self._reports.close()
        elif record.kind == "done" or (record.kind == "begin" and self.has_crashed):
            self.is_done = True
        elif record.kind == "begin":
            self._reports.close()  # what an earlier case made the kernel dump is not this one's
            self.cases.append(CaseLog(record.text, self.last_line, self.last_line, self._time))
        elif record.kind == "tainted" and not self.has_crashed:
            self.add_report("taint", "the kernel tainted itself")
        elif case and not self.is_done:
            self._read_for(case, record)

    def _read_for(self, case: CaseLog, record: Record) -> None:
        if record.kind == "part":
            self._partial_output += record.text
        elif record.kind == "out":
            case.output.append(unescape(self._partial_output + record.text))
            self.on_output(case.output[-1])
            self._partial_output = ""
        elif record.kind == "expect" and record.text:
            case.expected_errors.append(record.text)
        elif record.kind == "count":
            case.counters |= {k: int(v) for k, v in re.findall(r"(\w+)=(-?\d+)", record.text)}
        elif record.kind == "overflow":
            case.damage = "the case printed more than the limit of 8 MiB"
        elif record.kind == "stuck":
            self.add_report("timeout", "timeout")
        elif record.kind == "end":
            case.end, self._partial_output = record.text, ""
