"""Any lines of a compressed log, without reading it all or holding it in memory."""

import bisect
import re
import threading
import zlib
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from faultfarm.archive.folders import file_in
from faultfarm.console.records import MARK, parse_record, unescape
from faultfarm.errors import InputError
from faultfarm.model.run import Crash, LogSpan
from faultfarm.site.paths import LOG_PAGE_LINES, log_page_of

MAX_COLUMNS = 2000
EXCERPT_LINES = 300
_CONTEXT = 20  # lines
_CHUNK = 4096
_GZIP = 31  # zlib's wbits
_BOOKMARK_GROWTH = 1.02  # so a few hundred serve any size, and a jump reads 2% of it at most
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_BOOKKEEPING = ("count", "alive", "result")


class LogLine(NamedTuple):
    number: int
    text: str
    kind: str  # "crash", "out", "record", "bookkeeping" or ""


class Excerpt(NamedTuple):
    span: LogSpan
    lines: list[LogLine]
    problem: str = ""


class _Bookmark(NamedTuple):
    line: int  # the one that `rest` starts
    offset: int
    inflater: Any
    rest: bytes


class Log:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._bookmarks = [_Bookmark(1, 0, zlib.decompressobj(_GZIP), b"")]
        self._lock = threading.Lock()

    def read(self, first: int, last: int) -> list[bytes]:
        """Lines count from 1."""
        try:
            with self._lock:
                return self._read(first, last)
        except (OSError, zlib.error) as error:
            raise InputError(f"{self._path.name} cannot be read: {error}") from None

    def _read(self, first: int, last: int) -> list[bytes]:
        marks, found = self._bookmarks, []
        line, offset, inflater, rest = marks[bisect.bisect(marks, first, key=lambda m: m.line) - 1]
        inflater = inflater.copy()
        with self._path.open("rb") as file:
            file.seek(offset)
            while line <= last and (chunk := file.read(_CHUNK)):
                text = rest + inflater.decompress(chunk)
                while inflater.eof and (more := inflater.unused_data):  # another gzip member
                    inflater = zlib.decompressobj(_GZIP)
                    text += inflater.decompress(more)
                ends = text.count(b"\n")
                if line + ends > first:
                    found += text.split(b"\n")[max(0, first - line) : min(ends, last - line + 1)]
                line, rest = line + ends, text[text.rfind(b"\n") + 1 :][: 4 * MAX_COLUMNS]
                if file.tell() > marks[-1].offset * _BOOKMARK_GROWTH and not inflater.eof:
                    marks.append(_Bookmark(line, file.tell(), inflater.copy(), rest))
        return found + [rest] * bool(rest and first <= line <= last)


@lru_cache(6)
def _log(path: Path, _version: int) -> Log:
    return Log(path)


class Logs:
    """Those of one run, with each of the runner's records shown as what it carries."""

    def __init__(self, folder: Path, crashes: Sequence[Crash]) -> None:
        self._folder, self._crashes = folder, crashes
        self.page = lru_cache(8)(self._page)  # neighbouring cases share one

    def _page(self, file: str, page: int) -> list[LogLine]:
        """With the first line of the next, if there is one."""
        path, first = file_in(self._folder, file), (page - 1) * LOG_PAGE_LINES + 1
        raw = _log(path, path.stat().st_mtime_ns).read(first, first + LOG_PAGE_LINES)
        lines = [_line(number, text) for number, text in enumerate(raw, first)]
        for span in (crash.log for crash in self._crashes if crash.log and crash.log.file == file):
            for place in range(max(0, span.first - first), min(len(lines), span.last - first + 1)):
                lines[place] = lines[place]._replace(kind="crash")
        return lines

    def excerpt(self, own: LogSpan, crashes: Sequence[Crash]) -> Excerpt:
        span, lines = excerpt_span(own, crashes), []
        try:
            for page in pages_of(span):
                above = (page - 1) * LOG_PAGE_LINES
                end = min(LOG_PAGE_LINES, max(0, span.last - above))
                lines += self.page(span.file, page)[max(0, span.first - above - 1) : end]
        except InputError as error:
            return Excerpt(span, [], str(error))
        return Excerpt(span, [line for line in lines if line.kind != "bookkeeping"])


def pages_of(span: LogSpan) -> range:
    return range(log_page_of(span.first), log_page_of(span.last) + 1)


def _line(number: int, raw: bytes) -> LogLine:
    text = _COLOUR.sub("", raw.decode(errors="replace").rstrip())
    if record := parse_record(text):
        time = text[: text.index(MARK)]
        if record.kind in ("out", "part"):
            return LogLine(number, time + unescape(record.text), "out")
        kind = "bookkeeping" if record.kind in _BOOKKEEPING else "record"
        return LogLine(number, f"{time}{record.kind} {record.text}", kind)
    return LogLine(number, text[:MAX_COLUMNS] + "…" * (len(text) > MAX_COLUMNS), "")


def excerpt_span(own: LogSpan, crashes: Sequence[Crash]) -> LogSpan:
    """A case's own lines; of too many, those around its first crash, or else the last."""
    first, last = own.first, own.last
    crash = next((c.log for c in crashes if c.log and c.log.file == own.file), None)
    if first == last:  # a log made elsewhere marks only the result's line
        first, last = max(1, first - _CONTEXT), max(last, crash.last if crash else 0)
    start = max(first, last - EXCERPT_LINES + 1)
    if crash:
        start = min(start, max(first, crash.first - _CONTEXT))
    return LogSpan(file=own.file, first=start, last=min(last, start + EXCERPT_LINES - 1))
