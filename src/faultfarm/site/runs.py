"""The pages of one run: itself, its cases and its logs."""

import shlex
from collections.abc import Iterator
from functools import cached_property

from faultfarm.archive.index.history import failures_in, history_of
from faultfarm.archive.index.metrics import metrics_in
from faultfarm.archive.index.run_summary import RunSummary, by_case
from faultfarm.errors import InputError
from faultfarm.model.describe import crashes_in
from faultfarm.model.run import BOOT, BUILD, LogSpan, Result
from faultfarm.site import logs, paths
from faultfarm.site.context import Site, SiteLinks
from faultfarm.site.coverage import shown_change
from faultfarm.site.matrix import Cell, Column, Matrix, own_columns
from faultfarm.site.render import Page, render

MAX_LOG_PAGES = 50  # of a run on a static site, beside those that show its failures


class RunPages:
    def __init__(self, site: Site, summary: RunSummary) -> None:
        self.site, self.summary = site, summary
        self.run = site.archive.runs.load(summary.id)
        self.results = by_case(self.run)
        self._logs = logs.Logs(site.archive.runs.folder(summary.id), self.run.crashes)

    def _render(self, template: str, to: SiteLinks, **values: object) -> Page:
        def log_link(file: str, line: int = 1) -> str | None:
            page = paths.log_page_of(line)
            if not self.site.is_live and (file, page) not in self._static_log_pages:
                return None
            is_top = max(1, line) % paths.LOG_PAGE_LINES == 1
            return to.page(paths.log(self.summary.id, file, page)) + ("" if is_top else f"#L{line}")

        branch = self.site.catalog.branch_of(self.summary)
        shared = {"run": self.run, "summary": self.summary, "branch": branch, "log_link": log_link}
        return render(template, to, **shared, **values)

    def run_page(self) -> Page:
        catalog, summary = self.site.catalog, self.summary
        to = self.site.links(paths.entry("runs", summary.id))
        columns = [*own_columns(self.run, lambda r: to.case(summary, r.arch, r.id))]
        columns += [self._column(to, *where, c) for where, c in catalog.elsewhere(summary).items()]
        return self._render(
            "run.html",
            to,
            failures=failures_in(catalog, summary),
            results=self.results,
            change=shown_change(self.run, self.site.archive.runs.folder(summary.id)),
            matrix=Matrix(self.run, columns),
            previous=next(iter(catalog.earlier(summary, 1)), None),
            reruns=catalog.reruns.get(summary.id, []),
            **self.site.relations("runs", summary),
        )

    def _column(self, to: SiteLinks, arch: str, target: str, other: RunSummary) -> Column:
        def cell(case: str) -> Cell | None:
            outcome = self.site.catalog.outcome(other, (arch, case))
            return Cell(outcome, to.nearest(other, arch, case)) if outcome else None

        return Column(arch, target, other.verdicts[arch], cell, other.id)

    def case_page(self, result: Result) -> Page:
        crashes, metrics, info = crashes_in(self.run, result), result.metrics, result.metric_info
        return self._render(
            "case.html",
            self.site.links(paths.case(self.summary.id, result.arch, result.id)),
            result=result,
            crashes=crashes,
            history=history_of(self.site.catalog, self.summary, (result.arch, result.id)),
            excerpt=result.log and self._logs.excerpt(result.log, crashes),
            others=[
                r for arch in self.summary.verdicts if (r := self.results.get((arch, result.id)))
            ],
            has_trend=self._is_recent and any(not m.is_counter for m, _ in metrics_in(result)),
            counters=sorted(f"{k:28} {v:>9}" for k, v in metrics.items() if v and k not in info),
            repeat=self._repeat(result),
        )

    @cached_property
    def _is_recent(self) -> bool:
        branch = self.site.catalog.branch_of(self.summary)
        return bool(branch and any(summary is self.summary for summary in branch.recent))

    def _repeat(self, result: Result) -> str | None:
        only = [] if result.id in (BUILD, BOOT) else ["-k", result.id]
        words = ["faultfarm", "rerun", self.summary.id, "--arch", result.arch, *only]
        return shlex.join(words) if self.run.request else None

    @cached_property
    def log_files(self) -> set[str]:
        spans = [item.log for item in self.run.results] + [item.log for item in self.run.crashes]
        return {span.file for span in spans if span} | {boot.log for boot in self.run.boots}

    def log_page(self, file: str, page: int) -> Page:
        size = paths.LOG_PAGE_LINES
        span, problem = LogSpan(file=file, first=(page - 1) * size + 1, last=page * size + 1), ""
        try:
            lines = self._logs.page(file, page)
        except InputError as error:
            lines, problem = [], str(error)
        return self._render(
            "log.html",
            self.site.links(paths.log(self.summary.id, file, page)),
            span=span,
            lines=lines[:size],
            has_more=len(lines) > size,
            problem=problem,
            crashes=[c for c in self.run.crashes if c.log and c.log.file == file],
        )

    @cached_property
    def _with_pages(self) -> list[Result]:
        is_in_full = self.summary.id in (self.site.in_full or ())
        keys = self.results if is_in_full else {(a, c): None for a, c, *_ in self.summary.troubles}
        return [self.results[key] for key in keys if self.site.has_case_page(self.summary, *key)]

    @cached_property
    def _static_log_pages(self) -> set[tuple[str, int]]:
        needed: set[tuple[str, int]] = set()
        wanted: dict[tuple[str, int], None] = {}  # in order
        for result in self._with_pages:
            if result.log and not result.outcome.is_good:
                needed |= set(_pages(logs.excerpt_span(result.log, crashes_in(self.run, result))))
            if result.log and self.summary.id in (self.site.in_full or ()):
                wanted |= dict.fromkeys(_pages(result.log))
        return needed | set(list(wanted)[:MAX_LOG_PAGES])

    def static_pages(self) -> Iterator[Page]:
        yield from map(self.case_page, self._with_pages)
        yield from (self.log_page(*page) for page in sorted(self._static_log_pages))


def _pages(span: LogSpan) -> list[tuple[str, int]]:
    return [(span.file, page) for page in logs.pages_of(span)[:MAX_LOG_PAGES]]
