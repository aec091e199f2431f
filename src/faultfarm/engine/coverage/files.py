"""The coverage files in a run's folder: the marked patch, and the lcov tracefile."""

import itertools
from collections.abc import Iterator, Mapping

from faultfarm.engine.context import RunContext
from faultfarm.engine.coverage.changed_lines import CountedLines
from faultfarm.instruments.base import FileLines, SourceLines
from faultfarm.model.coverage import LCOV_FILE, MARKED_FILE, MarkedChange, MarkedLine


def write_marked(
    context: RunContext, counted: CountedLines, arches: Mapping[str, SourceLines]
) -> None:
    def marked(name: str, sign: str, number: int, text: str) -> MarkedLine:
        if sign == "-":
            return MarkedLine(sign="-", text=text)
        return MarkedLine(
            sign="+" if sign == "+" else " ",
            number=number,
            text=text,
            is_counted=number in counted.lines.get(name, ()),
            ran={
                arch: bool(lines[name].cases[number])
                for arch, lines in arches.items()
                if name in lines and number in lines[name].cases
            },
        )

    files: dict[str, list[MarkedLine]] = {}
    for name, hunks in context.change.hunks.items():
        for hunk in hunks:
            rows = files.setdefault(name, [])
            rows.append(MarkedLine(sign="@", text=hunk.header))
            rows += [marked(name, *line) for line in hunk.lines]
    text = MarkedChange(files=files).model_dump_json(exclude_defaults=True)
    context.staging.path(MARKED_FILE).write_bytes(text.encode())


def write_lcov(context: RunContext, arches: Mapping[str, SourceLines]) -> None:
    with context.staging.open_log(LCOV_FILE) as tracefile:
        for arch, lines in arches.items():
            for name, file in sorted(lines.items()):
                tracefile.write("".join(_lcov_record(arch, name, file)).encode())


def _lcov_record(arch: str, name: str, file: FileLines) -> Iterator[str]:
    """The count of a line is that of the cases in which it ran, the boot among them."""
    yield f"TN:{arch.replace('-', '_')}\nSF:{name}\n"
    lines = sorted(file.cases)
    functions = {
        file.functions[start]: (start, len(frozenset().union(*(file.cases[n] for n in body))))
        for start, body in itertools.groupby(lines, file.function_start)
        if start
    }
    yield from (f"FN:{start},{function}\n" for function, (start, _) in functions.items())
    yield from (f"FNDA:{count},{function}\n" for function, (_, count) in functions.items())
    yield f"FNF:{len(functions)}\nFNH:{sum(bool(count) for _, count in functions.values())}\n"
    yield from (f"DA:{line},{len(file.cases[line])}\n" for line in lines)
    yield f"LF:{len(lines)}\nLH:{sum(map(bool, file.cases.values()))}\nend_of_record\n"
