"""A comparison as plain text of 72 columns, fit for a cover letter."""

import itertools
import math
import statistics
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence

from faultfarm.compare import wording
from faultfarm.model.comparison import Comparison, Levels, Measure, verdicts_of
from faultfarm.system.formatting import WIDTH, change, level, unit_after, wrapped, wrapped_command
from faultfarm.system.text import strip_control_chars

_NAME_WIDTH = 31
_LEVEL_WIDTH = 8


def comparison_text(comparison: Comparison, *, in_full: bool) -> str:
    """In full, it also lists the cases' own metrics that show no change."""
    opening = [*wording.answers(comparison), *wording.warnings(comparison)]
    lines = [line for paragraph in opening for line in _paragraph(paragraph)]
    lines += _outcomes(comparison)
    baseline, *others = (variant.name for variant in comparison.variants)
    for arch, variant in itertools.product(comparison.machines, others):
        measures = [m for m in comparison.comparisons if (m.arch, m.variant) == (arch, variant)]
        if measures:
            lines += [*wrapped(f"{variant} against {baseline} on {arch}: {_tally(measures)}"), ""]
            lines += _tables(measures, (baseline, variant), in_full=in_full)
    if not comparison.comparisons:
        lines += ["Nothing could be compared: no case with a metric passed enough rounds.", ""]
    return strip_control_chars("\n".join([*lines, *_method(comparison)]).rstrip())


def _paragraph(text: str) -> list[str]:
    return [*textwrap.wrap(text, WIDTH, break_on_hyphens=False), ""]


def _outcomes(comparison: Comparison) -> Iterator[str]:
    baseline = comparison.variants[0].name
    for moved in comparison.outcome_changes:
        yield from wrapped(
            f"OUTCOME {moved.arch} {moved.case}: "
            f"{moved.before} in {baseline}, {moved.after} in {moved.variant}"
        )
        yield from wrapped(moved.reason.partition("\n")[0], 4)
    unsound = [variant for variant in comparison.variants if variant.verdict != "pass"]
    for variant in unsound:
        what = "fails" if variant.verdict == "fail" else "has no verdict"
        yield from wrapped(f"{variant.name} {what}: faultfarm show {variant.run}")
    yield from [""] * bool(unsound or comparison.outcome_changes)


def _tally(measures: Sequence[Measure]) -> str:
    counts = Counter(verdicts_of(measures))
    return ", ".join(f"{counts[v]} {v}" for v in ("worse", "better", "same", "inconclusive"))


def _tables(measures: list[Measure], names: tuple[str, str], *, in_full: bool) -> list[str]:
    lines = []
    shown = [m for m in measures if m.is_change or not (m.is_counter or m.is_idle)]
    for verdict in ("worse", "better", *(("same", "inconclusive") if in_full else ())):
        if chosen := [m for m in shown if m.verdict == verdict]:
            lines += [*_heading(verdict.capitalize(), *names), "-" * WIDTH, *_cases(chosen), ""]
    if unsure := [m for m in shown if m.verdict == "inconclusive"]:
        reach = statistics.median(math.sqrt(m.interval[1] / m.interval[0]) for m in unsure)
        margin = change(reach).lstrip("+") if reach < 2 else "too wide to tell anything"
        advice = (
            "To narrow it, select fewer cases with -k or raise --budget."
            if any(m.timing for m in unsure)
            else "They differ from seed to seed." + " --all lists them." * (not in_full)
        )
        lines += _paragraph(
            f"{len(unsure)} of the cases' own metrics are inconclusive. This does not mean "
            f"unchanged: their typical margin is {margin}. {advice}"
        )
    return lines


def _heading(title: str, baseline: str, variant: str) -> list[str]:
    if max(len(baseline), len(variant)) < _LEVEL_WIDTH:
        return _row(title, baseline, variant, "change", "interval")
    key = wrapped(f"before: {baseline}; after: {variant}")
    return [*key, *_row(title, "before", "after", "change", "interval")]


def _cases(measures: Sequence[Measure]) -> Iterator[str]:
    for case, grouped in itertools.groupby(measures, key=lambda measure: measure.case):
        group = list(grouped)
        yield from wrapped(case)
        for m in group:
            name = f"  {m.name} {unit_after(m.unit, m.name)}".rstrip() + " *" * (
                m.timing == "emulated"
            )
            yield from _row(name, level(m.before), level(m.after), *wording.cells(m))
            for function in wording.causes(m) if m.is_change else ():
                yield from wrapped(
                    f"{wording.step_of(function)} in {wording.place_of(function)}", 6
                )
        if moved := group[0].moved:
            yield from wrapped("with " + ", ".join(map(_movement, moved)), 4)


def _movement(levels: Levels) -> str:
    return f"{levels.name} {level(levels.before)} -> {level(levels.after)}"


def _row(name: str, before: str, after: str, how: str, interval: str) -> list[str]:
    numbers = f"{before:>{_LEVEL_WIDTH}}{after:>{_LEVEL_WIDTH}}{how:>8}{interval:>17}".rstrip()
    if len(name) > _NAME_WIDTH:
        return [*wrapped(name), " " * _NAME_WIDTH + numbers]
    return [f"{name:{_NAME_WIDTH}}{numbers}"]


def _method(comparison: Comparison) -> Iterator[str]:
    for variant in comparison.variants:
        yield from wrapped(f"{variant.name}: {variant.kernel}")
    for arch, machine in comparison.machines.items():
        if rounds := [m.rounds for m in comparison.comparisons if m.arch == arch]:
            boots = " to ".join(map(str, sorted({min(rounds), max(rounds)})))
            yield from wrapped(f"{arch}: {machine}; {boots} boots of each variant")
    if comparison.host:
        yield from wrapped(f"host: {comparison.host}")
    yield from ["", *wrapped_command(comparison.command), ""]
    for paragraph in wording.method(comparison):
        yield from _paragraph(paragraph)
    if any(measure.timing == "emulated" for measure in comparison.comparisons):
        yield "* Timed under emulation: this says little about real machines."
    for note in comparison.notes:
        yield from wrapped(f"note: {note}")
