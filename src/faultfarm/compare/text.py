"""A comparison as plain text of 72 columns, fit for a cover letter."""

import itertools
import math
import statistics
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence

from faultfarm.model.comparison import Comparison, Levels, Measure, verdicts_of
from faultfarm.system.formatting import WIDTH, amount, change, wrapped
from faultfarm.system.text import strip_control_chars

_NAME_WIDTH = 31


def comparison_text(comparison: Comparison, *, in_full: bool) -> str:
    """In full, it also lists the cases' own metrics that show no change."""
    lines = [*_outcomes(comparison)]
    baseline, *others = (variant.name for variant in comparison.variants)
    for arch, variant in itertools.product(comparison.machines, others):
        measures = [m for m in comparison.comparisons if (m.arch, m.variant) == (arch, variant)]
        if measures:
            lines += [*wrapped(f"{variant} against {baseline} on {arch}: {_tally(measures)}"), ""]
            lines += _tables(measures, baseline, variant, in_full=in_full)
    if not comparison.comparisons:
        lines += ["Nothing could be compared: no case with a metric passed three rounds.", ""]
    return strip_control_chars("\n".join([*lines, *_method(comparison)]))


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


def _tables(measures: list[Measure], baseline: str, variant: str, *, in_full: bool) -> list[str]:
    lines = []
    for verdict in ("worse", "better", *(("same", "inconclusive") if in_full else ())):
        is_change = verdict in ("worse", "better")
        chosen = [m for m in measures if m.verdict == verdict and (is_change or not m.is_counter)]
        if chosen:
            heading = _row(verdict.capitalize(), baseline[:7], variant[:7], "change", "interval")
            lines += [*heading, "-" * WIDTH, *_cases(chosen), ""]
    unsure = [m for m in measures if m.verdict == "inconclusive" and not m.is_counter]
    if unsure:
        reach = statistics.median(math.sqrt(m.interval[1] / m.interval[0]) for m in unsure)
        margin = change(reach).lstrip("+") if reach < 10 else "over tenfold"
        advice = (
            f"{len(unsure)} of the cases' own metrics are inconclusive. This does not mean "
            f"unchanged: their typical margin is {margin}. "
            "To narrow the margin, select fewer cases with -k or raise --budget."
        )
        lines += [*textwrap.wrap(advice, WIDTH), ""]
    return lines


def _cases(measures: Sequence[Measure]) -> Iterator[str]:
    for case, grouped in itertools.groupby(measures, key=lambda measure: measure.case):
        group = list(grouped)
        yield from wrapped(case)
        for m in group:
            name = f"  {m.name} {m.unit}".rstrip() + " *" * (m.timing == "emulated")
            low, high = map(change, m.interval)
            how = ("~0" if m.after < m.before else "from ~0", "") if m.is_near_zero else None
            is_flat = m.is_near_zero and m.verdict in ("same", "inconclusive")
            cells = ("", "") if is_flat else how or (change(m.ratio), f"{low} to {high}")
            yield from _row(name, *_levels(m), *cells)
        if moved := group[0].moved:
            yield from wrapped("with " + ", ".join(map(_movement, moved)), 4)


def _levels(levels: Levels) -> tuple[str, str]:
    digits = 4 if levels.is_near_zero else 12  # what is below the floor needs no exponent
    return amount(round(levels.before, digits)), amount(round(levels.after, digits))


def _movement(levels: Levels) -> str:
    return f"{levels.name} {' -> '.join(_levels(levels))}"


def _row(name: str, before: str, after: str, how: str, interval: str) -> list[str]:
    numbers = f"{before:>8}{after:>8}{how:>8}{interval:>17}".rstrip()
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
    yield from wrapped(
        "Values are medians. Changes are geometric means of paired ratios. "
        "The intervals have 95% confidence for all metrics together. "
        f"Changes under {comparison.min_effect * 100:g}% are not reported."
    )
    if any(measure.timing == "emulated" for measure in comparison.comparisons):
        yield "* Timed under emulation: this says little about real machines."
    for note in comparison.notes:
        yield from wrapped(f"note: {note}")
