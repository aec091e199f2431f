"""The pages of one branch: its state, and a page of trends for each case that has metrics."""

import itertools
import statistics
from collections.abc import Iterator

from markupsafe import Markup

from faultfarm.archive.index.catalog import Branch
from faultfarm.archive.index.history import failing_on
from faultfarm.archive.index.trends import Trend, steps_on, trends_on
from faultfarm.model.run import Outcome
from faultfarm.site import charts, paths
from faultfarm.site.context import Site
from faultfarm.site.render import Page
from faultfarm.system.formatting import amount

GRID_RUNS, TABLE_RUNS = 30, 20


class BranchPages:
    def __init__(self, site: Site, branch: Branch) -> None:
        self.site, self.branch, self._summaries = site, branch, branch.recent
        self.trends: dict[str, list[Trend]] = {}  # by case
        for trend in trends_on(site.catalog, branch):
            self.trends.setdefault(trend.metric.case, []).append(trend)
        for trends in self.trends.values():
            trends.sort(key=lambda trend: (trend.metric.is_counter, trend.metric.name))

    def branch_page(self) -> Page:
        catalog, branch = self.site.catalog, self.branch
        summaries = self._summaries[-GRID_RUNS:]
        troubled = dict.fromkeys(
            (arch, case)
            for summary in reversed(summaries)
            for arch, case, outcome, _ in summary.troubles
            if Outcome(outcome).blames_kernel
        )
        rows: dict[tuple[str, str, str], dict[str, Trend]] = {}
        for trend in itertools.chain(*self.trends.values()):
            metric = trend.metric
            rows.setdefault((metric.case, metric.name, metric.unit), {})[metric.arch] = trend
        return self.site.render(
            "branch.html",
            paths.branch(branch.name, branch.setup),
            branch=branch,
            failures=failing_on(catalog, branch),
            steps=steps_on(catalog, branch),
            grid={
                key: [(summary, catalog.outcome(summary, key)) for summary in summaries]
                for key in troubled
            },
            rows=rows,
            grid_runs=len(summaries),
            sparkline=lambda t: charts.sparkline(t.places, t.values, len(self._summaries)),
        )

    def trend_page(self, case: str) -> Page:
        trends = self.trends[case]
        columns = [dict(zip(trend.places, trend.values, strict=True)) for trend in trends]
        places = sorted(set().union(*columns), reverse=True)
        return self.site.render(
            "trend.html",
            paths.trend(self.branch.name, self.branch.setup, case),
            branch=self.branch,
            case=case,
            trends=trends,
            chart=self._chart,
            table=[
                (self._summaries[place], [amount(c[place]) if place in c else "" for c in columns])
                for place in places[:TABLE_RUNS]
            ],
            runs=len(places),
        )

    def static_pages(self) -> Iterator[Page]:
        yield self.branch_page()
        yield from map(self.trend_page, self.trends)

    def _chart(self, trend: Trend) -> Markup:
        """Each run is a dot. The line is their median between one step and the next."""
        summaries, steps = self._summaries, trend.steps
        rules = [summaries.index(step.first) - 0.5 for step in steps]
        levels = [steps[0].before if steps else statistics.median_low(trend.values)]
        levels += [step.after for step in steps]
        edges = itertools.pairwise([trend.places[0], *rules, trend.places[-1]])
        curve = charts.Curve(
            dots=list(zip(trend.places, trend.values, strict=True)),
            line=[(x, level) for ends, level in zip(edges, levels, strict=True) for x in ends],
            labels=[(x, step.change) for x, step in zip(rules, steps, strict=True)],
        )
        is_one_day = summaries[0].started[:10] == summaries[-1].started[:10]
        ticks: dict[float, str] = {
            place: summaries[place].started[11:16] if is_one_day else summaries[place].started[5:10]
            for place in (round(part * (len(summaries) - 1) / 3) for part in range(4))
        }
        says = f"{trend.metric.name} on {trend.metric.arch}: " + ", then ".join(map(amount, levels))
        return charts.chart([curve], ticks, says)
