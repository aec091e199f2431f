"""From the lines of each architecture to a run's coverage."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from faultfarm.engine.context import RunContext
from faultfarm.engine.coverage.changed_lines import CountedLines, texts_of
from faultfarm.engine.coverage.files import write_lcov, write_marked
from faultfarm.engine.coverage.reach import FileReach
from faultfarm.instruments.base import FileLines, SourceLines, merged
from faultfarm.model.coverage import (
    ArchCoverage,
    ChangeCoverage,
    Coverage,
    LineCount,
)

LEARNED = "mm/"  # with --coverage all, the reach of cases is kept for these files too

Place = tuple[str, int]  # a file and a line


@dataclass(frozen=True)
class ArchLines:
    lines: SourceLines
    compiled: Collection[str]  # of the changed files
    cases: Collection[str]  # that passed
    repeated: Mapping[str, int]


def add_lines(coverage: Coverage, context: RunContext, arches: Mapping[str, ArchLines]) -> None:
    """`arches` has those that were measured."""
    union = merged(arch.lines for arch in arches.values())
    if context.request.coverage == "all":
        coverage.files = {
            name: LineCount(lines=len(file.cases), ran=sum(map(bool, file.cases.values())))
            for name, file in sorted(union.items())
        }
    by_arch = {arch: measured.lines for arch, measured in arches.items()}
    write_lcov(context, by_arch)
    learned = [name for name in union if name.startswith(LEARNED) or name in context.change.hunks]
    reach = {n: FileReach(n, text) for n, text in texts_of(context.source.tree, learned).items()}
    if context.source.changed and context.source.diff is not None:
        compiled = {name for arch in arches.values() for name in arch.compiled}
        counted = context.change.counted(union, compiled)
        not_run = _count(coverage.changed, counted, union, arches)
        _advise(coverage.changed, not_run, union, reach, arches, context)
        write_marked(context, counted, by_arch)
    for arch, measured in arches.items():
        for name in reach.keys() & measured.lines.keys():
            reach[name].learn(arch, measured.lines[name], measured.cases)


def _count(
    changed: ChangeCoverage,
    counted: CountedLines,
    union: SourceLines,
    arches: Mapping[str, ArchLines],
) -> dict[str, list[Place]]:
    """Returns the ranges that did not run."""
    for arch, measured in arches.items():
        own = measured.lines
        ran = {p: own[p[0]].cases[p[1]] for p in counted.each() if _has_code(own, p)}
        changed.arches[arch] = ArchCoverage(
            lines=len(ran),
            ran=sum(map(bool, ran.values())),
            not_run=list(_ranges([place for place in ran if not ran[place]], own)),
            cases={
                case: list(_ranges([place for place in ran if case in ran[place]], own))
                for case in sorted(frozenset().union(*ran.values()))
            },
            repeated=dict(measured.repeated),
        )
    left = [(name, line) for name, line in counted.each() if not union[name].cases[line]]
    not_run = _ranges(left, union)
    changed.lines = sum(map(len, counted.lines.values()))
    changed.ran, changed.not_run = changed.lines - len(left), list(not_run)
    changed.has_uncounted_statements = counted.has_statements
    changed.no_code = [_range_text(*span) for span in counted.no_code]
    functions = {
        text: union[name].function_at(line) for text, [(name, line), *_] in not_run.items()
    }
    changed.functions = {text: name for text, name in functions.items() if name}
    return not_run


def _has_code(lines: SourceLines, place: Place) -> bool:
    return place[0] in lines and place[1] in lines[place[0]].cases


def _ranges(places: Iterable[Place], lines: SourceLines) -> dict[str, list[Place]]:
    """A range stays in one function, and has no other line with code."""
    ranges: list[list[Place]] = []
    for name, line in places:
        last_name, last = ranges[-1][-1] if ranges else ("", 0)
        file = lines[name]
        if (
            name != last_name
            or file.function_start(line) != file.function_start(last)
            or any(between in file.cases for between in range(last + 1, line))
        ):
            ranges.append([])
        ranges[-1].append((name, line))
    return {_range_text(*each[0], each[-1][1]): each for each in ranges}


def _range_text(name: str, first: int, last: int) -> str:
    return f"{name}:{first}" + f"-{last}" * (last > first)


def _advise(
    changed: ChangeCoverage,
    not_run: Mapping[str, Sequence[Place]],
    union: SourceLines,
    reach: Mapping[str, FileReach],
    arches: Mapping[str, ArchLines],
    context: RunContext,
) -> None:
    own_suites = {suite.name for suite in context.selection.suites}
    for text, places in not_run.items():
        name, lines = places[0][0], [line for _, line in places]
        cases = {case for arch in arches for case in reach[name].cases_reaching(arch, lines)}
        # Of the run's own suites, a case that -k left out
        outside = {
            case if suite in own_suites else suite
            for case in cases
            for suite in [case.partition("/")[0]]
            if suite not in own_suites or not context.selection.is_wanted(case)
        }
        suites = reach[name].suites_entering(lines) - own_suites
        if outside:
            changed.reached_by[text] = sorted(outside)
        elif suites and not _was_entered(union[name], lines[0]):
            changed.function_reached_by[text] = sorted(suites)


def _was_entered(file: FileLines, line: int) -> bool:
    start = file.function_start(line)
    return any(cases and file.function_start(n) == start for n, cases in file.cases.items())
