"""Which lines stand for the user's change."""

import itertools
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from faultfarm.instruments.base import SourceLines
from faultfarm.kernel.source.hunks import Hunk, parse_diff
from faultfarm.kernel.source.prepare import Source
from faultfarm.kernel.source.store import Store

_NOT_CODE = re.compile(r"/\*.*?(?:\*/|$)|//.*|^\s*\*(?:\s.*|/\s*|)$|^\s*#\s*include\b.*")
_JUMP = re.compile(r"(?:goto|break|continue|return)\b[^(]*;")
_CONTROL = re.compile(r"}|(?:if|else|for|while|do|case|default|goto|break|continue|return)\b")
_LABEL = re.compile(r"\s*\w+:\s*")

Edit = Sequence[tuple[str, int, str]]  # added and deleted lines with no context between them


@dataclass
class CountedLines:
    lines: dict[str, set[int]] = field(default_factory=dict)  # by file
    no_code: list[tuple[str, int, int]] = field(default_factory=list)  # file, first and last line
    has_statements: bool = False  # whether any of those is inside a function

    def each(self) -> Iterator[tuple[str, int]]:
        return ((name, line) for name, lines in self.lines.items() for line in sorted(lines))


class ChangedLines:
    def __init__(self, source: Source) -> None:
        self._source = source

    @cached_property
    def hunks(self) -> dict[str, list[Hunk]]:
        hunks = parse_diff(self._source.diff or "")
        return {name: hunks[name] for name in self._source.latest if name in hunks}

    @cached_property
    def texts(self) -> dict[str, list[str]]:
        return texts_of(self._source.tree, self.hunks)

    def counted(self, measured: SourceLines, compiled: Collection[str]) -> CountedLines:
        counted = CountedLines()
        for name in (name for name in self.hunks if name in compiled):
            has_code = measured[name].cases if name in measured else {}
            for edit in _edits(self.hunks[name]):
                lines = _lines_for(edit, self.texts[name], has_code)
                added = [number for sign, number, text in edit if sign == "+" and _code(text)]
                counted.no_code += [
                    (name, number, number)
                    for number in (added if lines else ())
                    if _is_untraced_jump(self.texts[name], number, has_code)
                ]
                counted.lines.setdefault(name, set()).update(lines or ())
                if lines == []:
                    first, last = (added[0], added[-1]) if added else (edit[0][1],) * 2
                    counted.no_code.append((name, first, last))
                    counted.has_statements |= bool(_function_body(self.texts[name], first - 1))
        return counted


def texts_of(tree: str, names: Iterable[str]) -> dict[str, list[str]]:
    """Each file's lines, indexed by their numbers."""
    names = list(names)
    blobs = Store().blobs([f"{tree}:{name}" for name in names])
    return {
        name: ["", *blob.decode(errors="replace").split("\n")]
        for name, blob in zip(names, blobs, strict=True)
    }


def _edits(hunks: Sequence[Hunk]) -> Iterator[Edit]:
    for hunk in hunks:
        runs = itertools.groupby(hunk.lines, key=lambda line: line[0] == " ")
        yield from (list(lines) for is_context, lines in runs if not is_context)


def _code(text: str) -> str:
    return _NOT_CODE.sub("", text).strip()


def _lines_for(
    edit: Edit, text: Sequence[str], has_code: Mapping[int, Collection[str]]
) -> list[int] | None:
    """None if the edit changes nothing that could run, and an empty list if none stands for it."""
    deleted, added = ([t for sign, _, t in edit if sign == s and _code(t)] for s in "-+")
    if ["".join(_code(t).split()) for t in deleted] == ["".join(_code(t).split()) for t in added]:
        return None
    numbers = [number for sign, number, _ in edit if sign == "+"]
    if own := [number for number in numbers if number in has_code]:
        return own
    # The compiler often leaves a jump no instruction. Other code without any was not compiled.
    if len(added) == 1 and _JUMP.fullmatch(_code(added[0])):
        jump = next(number for number in numbers if _code(text[number]))
        return _leading_to(text, jump, has_code) or _unreached_condition(text, jump, has_code)
    if added:
        return []
    above, below = edit[0][1] - 1, numbers[-1] + 1 if numbers else edit[0][1]
    if not (body := _function_body(text, above)):
        return None if any(line.startswith("{") for line in deleted) else []
    sides = (range(above, body.start - 1, -1), range(below, body.stop))
    depth = min(map(_indentation, deleted))
    in_block = [itertools.takewhile(lambda n: _is_within(text[n], depth), side) for side in sides]
    return _nearest(in_block, has_code) or _nearest(sides, has_code)


def _leading_to(text: Sequence[str], jump: int, has_code: Collection[int]) -> list[int]:
    """The nearest statement above that always goes on to the jump. A condition does not."""

    def is_plain(number: int) -> bool:
        code, is_level = _code(text[number]), _indentation(text[number]) == _indentation(text[jump])
        return not code or (is_level and code.endswith(";") and not _CONTROL.match(code))

    return _nearest([itertools.takewhile(is_plain, range(jump - 1, 0, -1))], has_code)


def _unreached_condition(
    text: Sequence[str], jump: int, cases: Mapping[int, Collection[str]]
) -> list[int]:
    """If the condition over a jump never ran, neither did the jump. The converse is not so."""
    depth = _indentation(text[jump])
    above = next((n for n in range(jump - 1, 0, -1) if not _is_within(text[n], depth)), 0)
    return [above] if _code(text[above]).startswith("if") and not cases.get(above, True) else []


def _is_untraced_jump(text: Sequence[str], number: int, has_code: Collection[int]) -> bool:
    is_jump = _JUMP.fullmatch(_code(text[number])) and number not in has_code
    return bool(is_jump) and not _leading_to(text, number, has_code)


def _function_body(text: Sequence[str], line: int) -> range | None:
    """Kernel style puts a function's own braces, and no others, in the first column."""
    first = next((n for n in range(line, 0, -1) if text[n].startswith(("{", "}"))), None)
    if not first or text[first].startswith("}"):
        return None
    last = next((n for n in range(line + 1, len(text)) if text[n].startswith("}")), line)
    return range(first, last + 1)


def _indentation(line: str) -> int:
    return len(line.expandtabs()) - len(line.expandtabs().lstrip())


def _is_within(line: str, depth: int) -> bool:
    """A label ends a block too, since code may jump to it."""
    is_filler = not _code(line) or line.startswith("#")
    return is_filler or (_indentation(line) >= depth and not _LABEL.fullmatch(line))


def _nearest(sides: Iterable[Iterable[int]], has_code: Collection[int]) -> list[int]:
    found = (next((number for number in side if number in has_code), 0) for side in sides)
    return [number for number in found if number]
