"""The guest runner's records, picked out of a console."""

from faultfarm.console.framing import (
    MARK,
    MAX_LENGTH,
    Record,
    ends_like_record,
    parse_record,
    unescape,
)
from faultfarm.console.lines import Line

__all__ = ["MARK", "MAX_LENGTH", "Record", "RecordReader", "is_damaged", "parse_record", "unescape"]

_MAX_READINGS = 8


def is_damaged(line: Line) -> bool:
    """Whether a line that is no record is a piece of one, and so not the kernel's."""
    return line.text.startswith(MARK) or (not line.is_printk and ends_like_record(line.text))


class RecordReader:
    """Puts a record that was cut in two back together; the checksum says if that was right."""

    def __init__(self) -> None:
        # Several readings, because what looks like a prefix may be the record's own text
        self._heads: list[str] = []

    def feed(self, line: Line) -> Record | None:
        record = parse_record(line.text)
        if not record and self._heads:
            record = self._join(line)
        if record:
            self._heads = []
        elif line.is_cut and line.text.startswith(MARK[: len(line.text)]):
            self._heads = [line.text]
        return record

    def _join(self, line: Line) -> Record | None:
        rests = (line.text, line.prefix + line.text)
        heads = joined = [(head + rest)[:MAX_LENGTH] for head in self._heads for rest in rests]
        if line.is_printk and not line.is_cut:
            level = line.prefix[: line.prefix.find(">") + 1]
            heads = self._heads + [head + level for head in self._heads]
        self._heads = list(dict.fromkeys(heads))[:_MAX_READINGS]
        return next(filter(None, map(parse_record, joined)), None)
