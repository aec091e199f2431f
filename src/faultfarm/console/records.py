"""The guest runner's records: `@ff NUMBER KIND TEXT #CRC32`. A damaged one is no record."""

import re
import zlib
from typing import NamedTuple

from faultfarm.console.lines import Line

MARK = "@ff "
MAX_LENGTH = 1024

_RECORD = re.compile(r"@ff ((\d{1,12}) (\w+) ?(.*)) #([0-9a-f]{8})\s*")
_ESCAPE = re.compile(rb"\\x([0-9a-f]{2})")


class Record(NamedTuple):
    number: int
    kind: str
    text: str


def parse_record(text: str) -> Record | None:
    start = text.find(MARK)
    match = (
        _RECORD.fullmatch(text, start) if start >= 0 and len(text) - start < MAX_LENGTH else None
    )
    if not match or zlib.crc32(match[1].encode()) != int(match[5], 16):
        return None
    return Record(int(match[2]), match[3], match[4])


def unescape(text: str) -> str:
    raw = _ESCAPE.sub(lambda match: bytes([int(match[1], 16)]), text.encode())
    return raw.decode(errors="replace")


class RecordReader:
    """Puts a record that was cut in two back together; the checksum says if that was right."""

    def __init__(self) -> None:
        self._head = ""

    def feed(self, line: Line) -> Record | None:
        record = parse_record(line.text)
        if not record and self._head and not line.is_printk:
            self._head = (self._head + line.text)[:MAX_LENGTH]
            record = parse_record(self._head)
        if record:
            self._head = ""
        elif line.is_cut and line.text.startswith(MARK[: len(line.text)]):
            self._head = line.text
        return record
