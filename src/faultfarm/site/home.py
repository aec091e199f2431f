"""The home page: what is under way, what broke and what got slower."""

import functools
import itertools
from collections.abc import Iterable
from typing import NamedTuple

from faultfarm.archive.index.catalog import Branch, Catalog
from faultfarm.archive.index.history import Failure, failing_on
from faultfarm.archive.index.run_summary import RunSummary
from faultfarm.archive.index.trends import TrendStep, steps_on
from faultfarm.archive.running import unfinished
from faultfarm.model.run import PUSHED_BRANCH
from faultfarm.site import paths
from faultfarm.site.context import Site
from faultfarm.site.progress import queue_rows
from faultfarm.site.render import Page

HOME_BRANCHES, HOME_RUNS, HOME_OTHERS, HOME_SLOWDOWNS = 12, 20, 8, 3
DETAILED_BRANCHES = 50  # the others that fail, or got slower, have a line each
ROWS = 5  # of one branch or comparison


class BrokenBranch(NamedTuple):
    branch: Branch
    is_pushed: bool
    failures: list[Failure]  # the new ones first
    unjudged: list[tuple[str, RunSummary]]  # silence is never a pass, so it is shown with them

    @property
    def new(self) -> int:
        return sum(f.history.is_new and not f.history.is_first for f in self.failures)


def home_page(site: Site, seen: Iterable[str] = ()) -> Page:
    catalog = site.catalog
    others = [e for e in reversed(catalog.entry_summaries) if e.started and not e.is_open]
    whole_runs = filter(catalog.branch_of, reversed(catalog.summaries.values()))
    worse = [entry for entry in others if entry.worse]
    return site.render(
        "home.html",
        paths.HOME,
        catalog=catalog,
        queue=queue_rows(site, unfinished(site.archive), seen),
        branches=catalog.branches[:HOME_BRANCHES],
        broken=broken_branches(catalog),
        slower=slower_branches(catalog),
        worse=worse[:HOME_SLOWDOWNS],
        more_worse=len(worse[HOME_SLOWDOWNS:]),
        summaries=list(itertools.islice(whole_runs, HOME_RUNS)),
        others=others[:HOME_OTHERS],
        all_others=len(others),
        detailed=DETAILED_BRANCHES,
        rows=ROWS,
    )


@functools.lru_cache(1)
def broken_branches(catalog: Catalog) -> list[BrokenBranch]:
    """Pushed branches come first, since someone waits for those. Then the latest to run."""
    found = []
    for branch in catalog.branches:
        failures = sorted(failing_on(catalog, branch), key=lambda f: not f.history.is_new)
        unjudged = [(a, run) for a, run in branch.latest.items() if run.verdicts[a] == "error"]
        if failures or unjudged:
            found.append(BrokenBranch(branch, _is_pushed(catalog, branch), failures, unjudged))
    return sorted(found, key=lambda broken: not broken.is_pushed)


def _is_pushed(catalog: Catalog, branch: Branch) -> bool:
    return any(
        run.part_of[::2] == ["pushes", PUSHED_BRANCH] or catalog.push_of(run)
        for run in branch.recent
    )


@functools.lru_cache(1)
def slower_branches(catalog: Catalog) -> list[tuple[Branch, list[TrendStep]]]:
    found = (
        (branch, [s for s in steps_on(catalog, branch) if s.is_latest and s.verdict == "worse"])
        for branch in catalog.branches
    )
    return [(branch, steps) for branch, steps in found if steps]
