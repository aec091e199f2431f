"""Put TAP lines back together after a printk has landed in the middle of them."""

import re
from collections.abc import Callable, Iterator

from faultfarm.console.lines import Line
from faultfarm.console.tapline import MAY_MATTER, TapStatement, statement

_NOT_OK = "not ok "
_PARENT_RESULT = re.compile(r"(?:not )?ok \d+ selftests: ")
_MAX_HEAD = 4096


class LineJoiner:
    def __init__(self, is_due: Callable[[TapStatement], bool] = lambda _: False) -> None:
        """`is_due` says whether a statement is the one that the log owes next."""
        self._is_due = is_due
        self._head: Line | None = None  # a line that a timestamp cut short
        self._suspect = ""  # a line that may be the start of "not ok" and an unmarked printk

    def feed(self, line: Line) -> Iterator[Line]:
        head = self._head
        if head and not line.is_printk and _continues(head.text, line.text, self._is_due):
            line, self._head = line._replace(text=head.text + line.text), None
        elif head and (not line.is_printk or statement(line.text).kind):
            yield from self.finish()
        if line.is_cut and not self._head and len(line.text) < _MAX_HEAD:
            self._head = line
        elif MAY_MATTER.search(line.text):
            yield self._unsplit(line)

    def finish(self) -> Iterator[Line]:
        head, self._head = self._head, None
        if head:
            yield self._unsplit(head)

    def _unsplit(self, line: Line) -> Line:
        """Without timestamps the only trace of a split is "not…" here and "ok 3" further on."""
        if self._suspect and not _PARENT_RESULT.match(line.text * (self._suspect[0] != "n")):
            body = statement(self._suspect).body
            nesting = self._suspect[: -len(body)]
            for cut in range(1, len(_NOT_OK) - 1):
                if body.startswith(_NOT_OK[:cut]) and re.match(rf"{_NOT_OK[cut:]}\d", line.text):
                    line = line._replace(text=nesting + _NOT_OK[:cut] + line.text)
                    break
        found = statement(line.text)
        if found.kind:
            self._suspect = ""
        elif found.body.startswith("n") and not self._suspect.lstrip("# \t").startswith("not"):
            self._suspect = line.text
        return line


def _continues(head: str, text: str, is_due: Callable[[TapStatement], bool]) -> bool:
    body = statement(head).body
    if not body:  # "# [ 1.234567] ..." is more often a test quoting dmesg
        if text.startswith("#") or _PARENT_RESULT.match(text):
            return False
        return is_due(statement(head + text)) or not is_due(statement(text))
    if _NOT_OK.startswith(body):
        return True
    stands_alone = statement(text).kind or re.match(r"# (?!SKIP|XFAIL|TIMEOUT|TODO)", text)
    return not stands_alone
