"""Pick the kernel's crash reports out of a console."""

import re
from collections import deque
from dataclasses import dataclass, field

from faultfarm.console import preamble
from faultfarm.console.headlines import (
    CUT_HERE,
    END_TRACE,
    FAILED_ASSERTION,
    LONGEST_WORD,
    MAX_COLUMNS,
    MAY_MATTER,
    Headline,
    recognise,
)
from faultfarm.console.lines import Line, is_from_a_program, unquoted
from faultfarm.console.prefixes import prefix_at
from faultfarm.console.unknown_errors import ERROR_LEVEL, ErrorMessages, first_line, shape

MAX_REPORT_LINES = 400
MAX_REPORTS = 200

_END = re.compile(r"---\[ end (?:trace|Kernel panic)")
_KASAN_END = "=" * 60
_REPORT_GAP_SECONDS = 2
_MAX_INLINED = 16

_FATAL_KINDS = ("oops", "bug", "corruption")
_PANIC_ECHOES = ("Fatal exception", "panic_on_warn", "softlockup", "hung_task", "Hard LOCKUP")
_OOPS_ECHOES = ("exited with ", "recursive fault", "corrupt kernel stack")
_PAST_ITS_HEADLINES = re.compile(r"Call [tT]race:| \[#\d+\]")


@dataclass
class Report:
    kind: str
    headline: str  # the title, before the guilty function is added
    first: int
    last: int
    lines: list[str] = field(default_factory=list)  # from the headline on
    cpu_stacks: list[list[int]] = field(default_factory=list)  # read from outside
    preamble: list[str] = field(default_factory=list)
    has_culprit: bool = True


class ReportReader:
    def __init__(self) -> None:
        self.reports: list[Report] = []
        self.cut_line: int | None = None  # a report's marker, whose headline has not come
        self._open: Report | None = None
        self._echoes: list[Report] = []  # what follows from a report, after its end
        self._errors = ErrorMessages()
        self._recent: deque[Line] = deque(maxlen=preamble.MAX_LINES)
        self._head: Line | None = None  # may be the first half of a headline
        self._head_may_matter = False
        self._quoted_level: int | None = None
        self._last_time: float | None = None

    @property
    def unknown_errors(self) -> list[str]:
        """Messages at error level or worse that are no part of a report, each once."""
        reports = self.reports + self._echoes if self._errors else []
        known = {shape(text) for report in reports for text in report.preamble + report.lines}
        others = self._errors.other_than(known)
        return [text for text in others if not (reports and CUT_HERE in text)]

    def feed(self, line: Line) -> Report | None:
        """The report that this line starts, if it starts one."""
        if "#" in line.text:
            line = unquoted(line)
            if line.is_cut and not line.text:  # the message follows, behind its timestamp
                self._quoted_level = line.level
                return None
        if self._quoted_level is not None:
            line, self._quoted_level = line._replace(level=self._quoted_level), None
        if line.time:
            if line.time - (self._last_time or line.time) > _REPORT_GAP_SECONDS:
                self.close()
            self._last_time = line.time
        if line.level is not None and line.level <= ERROR_LEVEL and not self._open:
            self._errors.add(line.text)
        line, found = self._headline_in(line)
        started = self._begin(found, line) if found else None
        if len(line.text) > MAX_COLUMNS:
            line = line._replace(text=line.text[:MAX_COLUMNS])
        if not found:
            self._recent.append(line)
        if report := self._open:
            report.lines.append(line.text)
            report.last = line.number
            is_over = _END.search(line.text) or (report.kind == "kasan" and _KASAN_END in line.text)
            if is_over or len(report.lines) >= MAX_REPORT_LINES:
                self.close()
        return started

    def feed_error(self, number: int, message: str) -> Report | None:
        """A second copy of a message at error level. The console may have lost the first."""
        self._errors.add(message)
        text = first_line(message)
        return self.feed(Line(number, text)) if not self.reports and recognise(text) else None

    def start(self, kind: str, headline: str, number: int) -> Report | None:
        self.close()
        if len(self.reports) >= MAX_REPORTS:
            return None
        self._open, self._last_time = Report(kind, headline, number, number), None
        self.reports.append(self._open)
        return self._open

    def close(self) -> None:
        self._open = None
        self._recent.clear()

    def _headline_in(self, line: Line) -> tuple[Line, Headline | None]:
        """In the line alone, or else in the line joined to the one whose rest it may be."""
        may_matter = bool(MAY_MATTER.search(line.text))
        found = self._recognise(line) if may_matter else None
        head = self._head
        if head and not found and not line.is_printk:
            # Jenkins may put a second space after its time stamp.
            for rest in dict.fromkeys([line.text, line.text.removeprefix(" ")]):
                seam = head.text[-LONGEST_WORD:] + rest[:LONGEST_WORD]
                if may_matter or self._head_may_matter or head.is_cut or MAY_MATTER.search(seam):
                    whole = _joined(head, line, rest)
                    if not _END.search(head.text) and (found := self._recognise(whole, head)):
                        self._head = None
                        return whole, found
            if head.is_cut and line.is_cut:
                self._head = _joined(head, line, line.text)
                return line, None
        if found:
            self._head = None
        elif line.text and not (head and head.is_cut and line.is_printk and not line.is_cut):
            self._head, self._head_may_matter = line, may_matter
        return line, found

    def _recognise(self, line: Line, head: Line | None = None) -> Headline | None:
        if self._open and _END.search(line.text):
            return None
        found = recognise(line.text, is_strict=is_from_a_program(head or line))
        is_rest = END_TRACE in line.text or FAILED_ASSERTION in line.text
        is_marker = CUT_HERE in line.text or (is_rest and not self.reports)
        if is_marker and not found and not (head and CUT_HERE in head.text):
            self.cut_line = line.number
        return found

    def _begin(self, found: Headline, line: Line) -> Report | None:
        self.cut_line = None
        if self._is_aftermath(found):
            if not self._open and len(self._echoes) < MAX_REPORTS:
                self._open = Report("echo", found.title, line.number, line.number)
                self._echoes.append(self._open)
            return None
        earlier, before = self._open, []
        if found.kind in ("warning", "bug", "oops"):
            before = preamble.preamble_in(list(self._recent))
        if earlier and before:  # a report with no end marker has taken them for its own
            del earlier.lines[max(1, len(earlier.lines) - len(before)) :]
            earlier.last = max(earlier.first, before[0].number - 1)
        if len(before) == 1 and CUT_HERE in before[0].text:  # the marker alone says nothing
            before = []
        if report := self.start(found.kind, found.title, (before or [line])[0].number):
            report.preamble, report.has_culprit = [b.text for b in before], found.has_culprit
            self._last_time = line.time
        return report

    def _is_aftermath(self, found: Headline) -> bool:
        """One bug prints several headlines: "BUG: ...", "Oops: ...", "Kernel panic ..."."""
        if found.kind == "panic":
            return bool(self.reports) and any(echo in found.title for echo in _PANIC_ECHOES)
        if found.title.startswith(_OOPS_ECHOES):
            last = self.reports[-1] if self.reports else None
            return bool(last and last.kind in _FATAL_KINDS and last.has_culprit)
        if not (report := self._open):
            return False
        if found.title == "oops":
            is_early = not any(map(_PAST_ITS_HEADLINES.search, report.lines))
            return report.kind in _FATAL_KINDS and is_early
        if found.title != report.headline:
            return False
        if found.kind == "leak":  # a count, and then the objects
            return not any("unreferenced object" in line for line in report.lines)
        # syzbot repeats a headline for each inlined function.
        return len(report.lines) < _MAX_INLINED and "".join(report.lines[-1:]).endswith("[inline]")


def _joined(head: Line, line: Line, rest: str) -> Line:
    text = head.text[-MAX_COLUMNS:] + rest
    return line._replace(text=text[prefix_at(text).end :])
