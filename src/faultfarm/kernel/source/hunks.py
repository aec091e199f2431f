"""The user's change as a diff, and that diff as hunks."""

import codecs
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from faultfarm.kernel.source.store import Store

MAX_FILES = 500

_HEADER = re.compile(r"@@ -\d+(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")


@dataclass
class Hunk:
    header: str
    # The sign, the number in the new file and the text. A deleted line has the next line's number.
    lines: list[tuple[str, int, str]] = field(default_factory=list)


def diff_between(before: str, after: str, names: Sequence[str]) -> str:
    """Both trees are in the store. A file that was moved counts by what changed in it."""
    store, options = Store(), ("--literal-pathspecs", "diff-tree", "-r")
    deleted = store.git(*options, "-z", "--name-only", "--diff-filter=D", before, after)
    paths = [*names, *filter(None, deleted.split("\0")[:MAX_FILES])]
    how = ("-p", "--text", "--find-renames", "--diff-filter=d", "--ignore-cr-at-eol")
    diff = store.git(*options, *how, before, after, "--", *paths)
    return diff.encode(errors="surrogateescape").decode(errors="replace") + "\n" * bool(diff)


def parse_diff(diff: str) -> dict[str, list[Hunk]]:
    """By the file's new name."""
    files: dict[str, list[Hunk]] = {}
    lines, hunks = iter(diff.split("\n")), list[Hunk]()
    for line in lines:
        if line.startswith("+++ "):
            hunks = files.setdefault(_unquoted(line[4:].rstrip("\t")).removeprefix("b/"), [])
        elif header := _HEADER.match(line):
            old, first, new = (int(number or 1) for number in header.groups())
            hunks.append(Hunk(line, list(_body(lines, old, new, first + (not new)))))
    return files


def _body(lines: Iterator[str], old: int, new: int, number: int) -> Iterator[tuple[str, int, str]]:
    while (old or new) and (line := next(lines, None)) is not None:
        if (sign := line[:1]) in ("+", "-", " "):
            yield sign, number, line[1:].rstrip("\r")
            old, new, number = old - (sign != "+"), new - (sign != "-"), number + (sign != "-")


def _unquoted(name: str) -> str:
    if not name.startswith('"'):
        return name
    return codecs.decode(name[1:-1], "unicode_escape").encode("latin-1").decode(errors="replace")
