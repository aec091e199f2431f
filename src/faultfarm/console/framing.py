"""The form of a record: `@ff NUMBER KIND TEXT #CRC32`. A damaged one is no record."""

import re
import zlib
from typing import NamedTuple

MARK = "@ff "
MAX_LENGTH = 1024

_RECORD = re.compile(r"@ff ((\d{1,12}) (\w+) ?(.*)) #([0-9a-f]{8})\s*")
_CHECKSUM = re.compile(r" #[0-9a-f]{8}\s*$")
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


def ends_like_record(text: str) -> bool:
    return _CHECKSUM.search(text, max(0, len(text) - 16)) is not None


def unescape(text: str) -> str:
    raw = _ESCAPE.sub(lambda match: bytes([int(match[1], 16)]), text.encode())
    return raw.decode(errors="replace")
