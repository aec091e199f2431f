"""The pages that look across the archive: home, the lists and the crashes."""

import itertools
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from faultfarm.archive.index.catalog import Branch, Catalog
from faultfarm.archive.index.entry_summary import EntrySummary
from faultfarm.archive.index.history import failing_on
from faultfarm.archive.index.run_summary import RunSummary
from faultfarm.archive.index.trends import steps_on
from faultfarm.archive.running import Running, running
from faultfarm.site import facts, paths
from faultfarm.site.context import Site
from faultfarm.site.render import Page

HOME_BRANCHES, HOME_RUNS, HOME_OTHERS = 12, 20, 8
HOME_SLOWDOWNS, RECENT_OTHERS = 3, 50
PAGE_ENTRIES = 100
MAX_BRANCHES, MAX_CRASHES = 500, 200


def home_page(site: Site) -> Page:
    catalog = site.catalog
    branches = catalog.branches[:HOME_BRANCHES]
    failing = [(branch, failing_on(catalog, branch), _unjudged(branch)) for branch in branches]
    slower = [
        (branch, [s for s in steps_on(catalog, branch) if s.is_latest and s.verdict == "worse"])
        for branch in branches
    ]
    readable = [
        entry_summary
        for entry_summary in reversed(catalog.entry_summaries)
        if entry_summary.started
    ]
    others = [entry_summary for entry_summary in readable if not entry_summary.is_open][
        :HOME_OTHERS
    ]
    whole_runs = filter(catalog.branch_of, reversed(catalog.summaries.values()))
    return site.render(
        "home.html",
        paths.HOME,
        catalog=catalog,
        is_live=site.is_live,
        # A static site would go on saying so long after.
        running=running(site.archive) if site.is_live else [],
        now=time.time(),
        queue=[entry_summary for entry_summary in catalog.entry_summaries if entry_summary.is_open],
        branches=branches,
        failing=[row for row in failing if any(row[1:])],
        slower=[pair for pair in slower if pair[1]],
        worse=[entry_summary for entry_summary in readable[:RECENT_OTHERS] if entry_summary.worse][
            :HOME_SLOWDOWNS
        ],
        summaries=list(itertools.islice(whole_runs, HOME_RUNS)),
        others=others,
    )


def _unjudged(branch: Branch) -> list[tuple[str, RunSummary]]:
    """Silence is never a pass, so it is shown beside the failures."""
    return [
        (arch, summary)
        for arch, summary in branch.latest.items()
        if summary.verdicts[arch] == "error"
    ]


def running_page(site: Site, run: Running) -> Page:
    path = paths.entry("runs", run.id)
    return site.render("running.html", path, run=run, now=time.time())


def page_count(entries: Sequence[object]) -> int:
    return math.ceil(len(entries) / PAGE_ENTRIES)


def on_page(
    entries: Sequence[RunSummary | EntrySummary], page: int | None
) -> Sequence[RunSummary | EntrySummary]:
    """Pages count from the oldest, so a new entry changes only the last. None is the newest."""
    if page is None:
        return entries[-PAGE_ENTRIES:]
    return entries[(page - 1) * PAGE_ENTRIES : page * PAGE_ENTRIES]


def listing_page(site: Site, collection: str, page: int | None) -> Page:
    entries = site.catalog.collection(collection)
    return site.render(
        "listing.html",
        paths.listing(collection, page),
        catalog=site.catalog,
        collection=collection,
        entries=on_page(entries, page)[::-1],
        older=page - 1 if page else page_count(entries[:-PAGE_ENTRIES]),
        page=page,
        is_last=page == page_count(entries),
        unreadable=[
            entry_summary
            for entry_summary in site.catalog.unreadable
            if entry_summary.collection == collection and not page
        ],
    )


def branches_page(site: Site) -> Page:
    branches = site.catalog.branches
    hidden = max(0, len(branches) - MAX_BRANCHES)
    return site.render(
        "branches.html", paths.BRANCHES, branches=branches[:MAX_BRANCHES], hidden=hidden
    )


@dataclass
class CrashGroup:
    title: str
    sightings: list[tuple[RunSummary, str, str]] = field(default_factory=list)  # newest first

    @property
    def arches(self) -> list[str]:
        return sorted({arch for _, arch, _ in self.sightings})

    @property
    def runs(self) -> int:
        return len({summary.id for summary, _, _ in self.sightings})


def crash_groups(catalog: Catalog) -> list[CrashGroup]:
    """The one that was seen last is first."""
    groups: dict[str, CrashGroup] = {}
    for summary in reversed(catalog.summaries.values()):
        for arch, case, title in summary.crashes:
            groups.setdefault(title, CrashGroup(title)).sightings.append((summary, arch, case))
    return list(groups.values())


def crashes_page(site: Site) -> Page:
    groups = crash_groups(site.catalog)
    hidden = max(0, len(groups) - MAX_CRASHES)
    return site.render("crashes.html", paths.CRASHES, groups=groups[:MAX_CRASHES], hidden=hidden)


def diff_page(site: Site) -> Page:
    return site.render(
        "diff.html", paths.DIFF, summaries=on_page(site.catalog.collection("runs"), None)
    )


def search_data(site: Site) -> Page:
    rows = [
        [c.id, c.verdict, c.verdicts, c.title, c.subject, c.words()]
        for c in reversed(site.catalog.summaries.values())
    ]
    return facts.script(paths.SEARCH_DATA, rows)
