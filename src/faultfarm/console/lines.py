"""Console bytes as clean, numbered lines."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from faultfarm.console.framing import MARK, ends_like_record, parse_record
from faultfarm.console.prefixes import prefix_at

MAX_LINE_BYTES = 1 << 20

_NOISE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b[c78]|[\x00-\x08\x0b-\x1f\x7f\ufeff]")
_CALLER = r"(?=[ TC\d]{6}\]) {0,4}[TC]\d{1,5}\]"
_INTRUDING_PRINTK = re.compile(rf"\[(?: {{0,8}}\d{{1,9}}\.\d{{6}}\](?:\[{_CALLER})?|{_CALLER})")
_LEVEL_AT_END = re.compile(r"<\d{1,3}>$")
_OVERWRITTEN = re.compile(r"(?<!^)\r(?=not ok |BUG: )")  # a progress bar
_QUOTING = re.compile(r"(?:[ \t]{0,64}#(?:[ \t]|$)){1,32}")


class Line(NamedTuple):
    number: int
    text: str  # without timestamps and log levels
    time: float | None = None
    is_printk: bool = False
    is_cut: bool = False  # a printk broke in; the rest is the next line that is not one
    level: int | None = None  # of a kernel message, where the prefix gives it
    prefix: str = ""  # what was taken off the text


class LineTooLongError(ValueError):
    pass


class Splitter:
    """Chunks in, raw lines out."""

    def __init__(self) -> None:
        self.count = 0
        self._partial = b""

    def feed(self, chunk: bytes) -> Iterator[str]:
        *complete, self._partial = (self._partial + chunk).split(b"\n")
        for line in complete:
            self._check(line)
            self.count += 1
            yield line.decode(errors="replace")
        self._check(self._partial)

    def finish(self) -> Iterator[str]:
        return self.feed(b"\n" if self._partial else b"")

    def _check(self, line: bytes) -> None:
        if len(line) > MAX_LINE_BYTES:
            self._partial = b""
            raise LineTooLongError(f"line {self.count + 1} is over the limit of 1 MiB")


def parse(number: int, raw: str) -> Iterator[Line]:
    """One line, or several where printks have broken into it."""
    if "\r" in raw.rstrip("\r") and len(parts := _OVERWRITTEN.split(raw)) > 1:
        yield from (line for part in parts for line in parse(number, part))
        return
    raw, start = _without_noise(raw), 0
    record_start, record_end = _record_in(raw)
    while True:
        end, time, is_printk, level = prefix_at(raw, start)
        intruder = _INTRUDING_PRINTK.search(raw, end)
        if intruder and record_start <= intruder.start() < record_end:
            intruder = _INTRUDING_PRINTK.search(raw, record_end)
        if not intruder:
            yield Line(number, raw[end:], time, is_printk, False, level, raw[start:end])
            return
        cut = intruder.start()
        if priority := _LEVEL_AT_END.search(raw, max(end, cut - 5), cut):
            cut = priority.start()
        if cut > end:
            yield Line(number, raw[end:cut], time, is_printk, True, level, raw[start:end])
        start = cut


def whole(number: int, raw: str) -> Line:
    """A line that no printk can have broken into."""
    raw = _without_noise(raw)
    return Line(number, raw[prefix_at(raw).end :])


def unquoted(line: Line) -> Line:
    """Selftests quote dmesg behind "# ", with whatever prefixes dmesg gave it."""
    quoting = _QUOTING.match(line.text)
    if not quoting:
        return line
    inner = prefix_at(line.text, quoting.end())
    level = line.level if inner.level is None else inner.level
    prefix, text = line.prefix + line.text[: inner.end], line.text[inner.end :]
    return line._replace(text=text, time=inner.time or line.time, level=level, prefix=prefix)


def is_from_a_program(line: Line) -> bool:
    """By its last prefix. The program may still be quoting the kernel."""
    return line.prefix.rstrip().endswith(("#", "]:"))


def _without_noise(raw: str) -> str:
    raw = raw.rstrip("\r")
    if raw.isprintable():
        return raw
    return _NOISE.sub("", raw).replace("\xa0", " ")  # as copied from a web page


def _record_in(raw: str) -> tuple[int, int]:
    """The stretch that belongs to a record. A timestamp there is a case's output."""
    start = raw.find(MARK)
    if ends_like_record(raw):
        # The end of a record may be lost, with a whole record right after the loss.
        later = raw.rfind(MARK)
        if later > start and not parse_record(raw) and parse_record(raw[later:]):
            start = later
        return max(start, 0), len(raw)
    if start < 0:
        return 0, 0
    # A printk has broken in, and runs to the end of the line: its timestamp is the last one.
    stamps = [stamp.start() for stamp in _INTRUDING_PRINTK.finditer(raw, start)]
    return start, stamps[-1] if stamps else len(raw)
