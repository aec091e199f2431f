"""LAVA's signals on a console, put together again where a printk or a newline has split them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_START = "<LAVA_SIGNAL_"
_SURE_START = "<LAVA_S"  # less could begin other things
_MAX_LENGTH = 2100
_MAX_PIECES = 16

_SIGNAL = re.compile(rf"{_START}([A-Z]{{1,32}})(?: ([^<>]{{0,2000}}))?>")
_KINDS = re.compile(r"TEST(?:CASE|RAISE|SET|REFERENCE|FEEDBACK|EVENT)|(?:START|END)(?:RUN|TC)")
# A signal that is split once leaves its start or its end whole.
_PIECE = re.compile(
    rf"{_SURE_START}|(?:TESTCASE|TESTRAISE|STARTRUN|STARTTC) [^<>]{{1,300}}>"
    r"|RESULT=fail\b[^<>]{0,300}>"
)


class Signal(NamedTuple):
    line: int
    kind: str | None  # None for what is left of one that cannot be read
    text: str = ""


class SignalReader:
    def __init__(self) -> None:
        self._head = ""  # a signal that has not ended yet
        self._line = self._pieces = 0

    def feed(self, number: int, text: str, *, is_printk: bool) -> Iterator[Signal]:
        if self._head and not is_printk:
            joined = self._head + text
            if _SIGNAL.match(joined):
                self._head, text = "", joined
            elif _is_unfinished(joined) and self._pieces < _MAX_PIECES:
                self._head, self._pieces = joined, self._pieces + 1
                return
            else:
                yield from self.finish()
        if "<" in text or ">" in text:
            yield from self._read(number, text)

    def finish(self) -> Iterator[Signal]:
        head, self._head = self._head, ""
        if head.startswith(_SURE_START):
            yield Signal(self._line, None)

    def _read(self, number: int, text: str) -> Iterator[Signal]:
        for signal in _SIGNAL.finditer(text):
            yield Signal(
                number, signal[1] if _KINDS.fullmatch(signal[1]) else None, signal[2] or ""
            )
        rest = _SIGNAL.sub("", text)
        start = rest.rfind("<")
        if start >= 0 and _is_unfinished(rest[start:]):
            yield from self.finish()
            self._head, self._line, self._pieces, rest = rest[start:], number, 1, rest[:start]
        if _PIECE.search(rest):
            yield Signal(number, None)


def _is_unfinished(text: str) -> bool:
    is_open = len(text) < _MAX_LENGTH and ">" not in text and "<" not in text[1:]
    return is_open and text.startswith(_START[: len(text)])
