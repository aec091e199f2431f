"""Console bytes as clean, numbered lines."""

import re
from collections.abc import Iterator
from typing import NamedTuple

MAX_LINE_BYTES = 1 << 20

_NOISE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b[c78]|[\x00-\x08\x0b-\x1f\x7f\ufeff]")
_PREFIX = re.compile(
    r"""
    (?: \[?\d{4}-\d\d-\d\d[T ][\d:.,]{8,20}(?:Z|[+-]\d\d:?\d\d)?\]?\ ?  # ISO 8601
      | \[\d\d:\d\d:[\d.]{2,12}\]\ ?                                   # kunit.py
      | \w{3}\ [ \d]\d\ [\d:.]{8,15}\ (?=\S{1,64}\ kernel:)            # syslog
      | (?:kern|user)\ *:\w+\ *:\ ?                                    # dmesg -x
    )?
    (?: \S{1,64}\ kernel:\ ? )?
    (?P<level> <\d{1,3}> | \d{1,4},\d{1,12},\d{1,16},[^;\ ]{1,64}; )?  # or /dev/kmsg's own
    (?: (?: \[\ *(?P<time>\d{1,9}\.\d{1,9})\] | \[\w{3}\ \w{3}\ [ \d]\d\ [\d:]{8}\ \d{4}\] )
        (?: \[\ *[TC]\d+\] )?\ ? (?: \S{1,64}\ kernel:\ )?
    )?
    """,
    re.VERBOSE,
)
_INTRUDING_PRINTK = re.compile(r"(?:<\d>)?\[ {0,8}\d{1,9}\.\d{6}\]")


class Line(NamedTuple):
    number: int
    text: str  # without timestamps and log levels
    time: float | None = None
    is_printk: bool = False
    is_cut: bool = False  # a printk broke in; the rest is the next line that is not one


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
    raw = raw.rstrip("\r")
    if not raw.isprintable():
        raw = _NOISE.sub("", raw).replace("\xa0", " ")  # as copied from a web page
    start = 0
    while True:
        prefix = _PREFIX.match(raw, start)
        assert prefix
        time = float(prefix["time"]) if prefix["time"] else None
        is_printk = time is not None or bool(prefix["level"])
        intruder = _INTRUDING_PRINTK.search(raw, prefix.end())
        if not intruder:
            yield Line(number, raw[prefix.end() :], time, is_printk)
            return
        start = intruder.start()
        if start > prefix.end():
            yield Line(number, raw[prefix.end() : start], time, is_printk, is_cut=True)
