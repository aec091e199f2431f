"""Kernel messages at error level or worse, which the reader of a summary should see."""

import re
from collections.abc import Container

from faultfarm.console.framing import unescape
from faultfarm.console.headlines import MAX_COLUMNS

ERROR_LEVEL = 3
MAX_SHOWN = 20
_MAX_KEPT = 2000  # many turn out to be part of a report

_NUMBER = re.compile(r"\b(?:0x[0-9a-f]+|[0-9a-f]{8,})\b|\d+")


def first_line(message: str) -> str:
    """/dev/kmsg escapes the newlines of a message, and a console does not."""
    lines = unescape(message[: 4 * MAX_COLUMNS]).split("\n")
    return next(filter(None, (line[:MAX_COLUMNS].strip() for line in lines)), "")


def shape(message: str) -> str:
    """The same for messages that differ only in their numbers."""
    return _NUMBER.sub("N", first_line(message))


class ErrorMessages:
    def __init__(self) -> None:
        self._by_shape: dict[str, str] = {}

    def add(self, message: str) -> None:
        if len(self._by_shape) < _MAX_KEPT and any(map(str.isalnum, text := first_line(message))):
            self._by_shape.setdefault(shape(message), text)

    def other_than(self, shapes: Container[str]) -> list[str]:
        return [text for key, text in self._by_shape.items() if key not in shapes]

    def __bool__(self) -> bool:
        return bool(self._by_shape)
