"""The page of a comparison."""

import re
import statistics
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from markupsafe import Markup

from faultfarm.archive.index.entry_summary import comparison_title, counted, size_of
from faultfarm.compare import wording
from faultfarm.compare.functions import MAX_FUNCTIONS
from faultfarm.compare.text import comparison_text
from faultfarm.errors import InputError
from faultfarm.model.comparison import Comparison, Measure, verdicts_of
from faultfarm.model.run import Run
from faultfarm.site import charts, facts, paths
from faultfarm.site.context import Site
from faultfarm.site.render import Page

_SWEPT = re.compile(r"(.+)-([1-9]\d{0,3})")  # a sweep ends each case's name with its workers


class Table(NamedTuple):
    arch: str
    variant: str
    tally: str
    changed: list[Measure]
    others: list[Measure]  # the cases' own metrics
    counters: list[Measure]


class Scaling(NamedTuple):
    load: str
    measure: Measure  # one of its points
    chart: Markup


def comparison_page(site: Site, comparison: Comparison) -> Page:
    return site.render(
        "comparison.html",
        paths.entry("comparisons", comparison.id),
        comparison=comparison,
        title=comparison_title(comparison),
        wording=wording,
        runs=site.catalog.summaries,
        max_functions=MAX_FUNCTIONS,
        letter=comparison_text(comparison, in_full=False),
        tables=list(_tables(comparison)),
        scalings=list(_scalings(comparison)),
        differences=dict(_differences(site, comparison)),
        samples=lambda measure, variant: _samples(comparison, measure, variant),
        place=charts.on_ratio_scale,
        reach_of=_reach,
        markers=charts.MARKERS,
        **site.relations("comparisons", site.catalog.entries["comparisons", comparison.id]),
    )


def _tables(comparison: Comparison) -> Iterator[Table]:
    groups: dict[tuple[str, str], list[Measure]] = {}
    for measure in comparison.comparisons:
        groups.setdefault((measure.arch, measure.variant), []).append(measure)
    for (arch, variant), measures in groups.items():
        changed = [m for m in measures if m.verdict in ("worse", "better")]
        changed.sort(key=lambda m: (m.verdict != "worse", m.is_counter, -size_of(m)))
        rest = [m for m in measures if not (m.is_change or m.is_idle)]
        others, counters = ([m for m in rest if m.is_counter == kind] for kind in (False, True))
        yield Table(arch, variant, counted(verdicts_of(measures)), changed, others, counters)


def _reach(measures: list[Measure]) -> float:
    """The ratio at the end of a table's scale: room for most of its intervals."""
    sizes = sorted(max(m.interval[1], 1 / m.interval[0]) for m in measures)
    return next((end for end in (1.1, 1.25, 2, 4) if end >= sizes[len(sizes) * 3 // 4]), 10)


def _samples(comparison: Comparison, measure: Measure, variant: str) -> list[float]:
    """As the guest reported them, one a boot."""
    rounds = (r.samples.get(variant, {}) for r in comparison.rounds if r.arch == measure.arch)
    return [cases[measure.case].get(measure.name, 0) for cases in rounds if measure.case in cases]


def _scalings(comparison: Comparison) -> Iterator[Scaling]:
    sweeps: dict[tuple[str, str, str], dict[int, Measure]] = {}
    for m in comparison.comparisons:
        if not m.is_counter and (swept := _SWEPT.fullmatch(m.case)):
            sweeps.setdefault((m.arch, swept[1], m.name), {})[int(swept[2])] = m
    for (arch, load, name), points in sweeps.items():
        if len(points) > 1:
            curves = [_curve(comparison, points, variant.name) for variant in comparison.variants]
            ticks: dict[float, str] = {workers: str(workers) for workers in points}
            says = f"{name} of {load} on {arch} by workers; the tables have the figures"
            yield Scaling(load, points[min(points)], charts.chart(curves, ticks, says))


def _curve(comparison: Comparison, points: dict[int, Measure], variant: str) -> charts.Curve:
    samples = {x: _samples(comparison, points[x], variant) for x in sorted(points)}
    return charts.Curve(
        dots=[(x, y) for x, values in samples.items() for y in values],
        line=[(x, statistics.median(values)) for x, values in samples.items() if values],
    )


def _differences(site: Site, comparison: Comparison) -> Iterator[tuple[str, object]]:
    """For each variant, how it differs from the baseline; None if either's run has gone."""
    runs: list[Run | None] = [None] * len(comparison.variants)
    for place, variant in enumerate(comparison.variants):
        with suppress(InputError):
            if variant.run in site.catalog.summaries:
                runs[place] = site.archive.runs.load(variant.run)
    for variant, run in zip(comparison.variants[1:], runs[1:], strict=True):
        yield variant.name, runs[0] and run and _between(site, runs[0], run)


def _between(site: Site, before: Run, after: Run) -> dict[str, object]:
    options: dict[tuple[str, str, str], list[str]] = {}
    unknown = []
    for arch in before.arches:
        old, new = (facts.config_of(site.archive, run, arch) for run in (before, after))
        if old is None or new is None:
            unknown.append(arch)
        else:
            for row in facts.differences(old, new):
                options.setdefault(row, []).append(arch)
    kernel = facts.differences(facts.kernel_facts(before), facts.kernel_facts(after))
    return {"kernel": kernel, "options": options, "unknown": unknown}
