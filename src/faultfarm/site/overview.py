"""The lists of the archive's entries and branches, and what the scripts need to search them."""

import math
from collections.abc import Sequence

from faultfarm.archive.index.entry_summary import EntrySummary
from faultfarm.archive.index.run_summary import RunSummary
from faultfarm.site import facts, paths
from faultfarm.site.context import Site
from faultfarm.site.render import Page

PAGE_ENTRIES = 100
MAX_BRANCHES = 500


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


def diff_page(site: Site) -> Page:
    return site.render(
        "diff.html", paths.DIFF, summaries=on_page(site.catalog.collection("runs"), None)
    )


def search_data(site: Site) -> Page:
    """Each row ends with the numbers of its texts, which many runs share."""
    texts, numbers = site.catalog.store.texts(), dict[str, int]()
    rows = [
        [c.id, c.verdict, c.verdicts, c.title, c.subject, c.words(), shared]
        for c in reversed(site.catalog.summaries.values())
        for shared in [[numbers.setdefault(name, len(numbers)) for name in c.texts]]
    ]
    used = facts.script("texts", [texts.get(name, "") for name in numbers])
    return Page(paths.SEARCH_DATA, facts.script(paths.SEARCH_DATA, rows).text + used.text)


def run_ids(site: Site) -> Page:
    """Newest first."""
    return facts.script(paths.RUN_IDS, list(reversed(site.catalog.summaries)))
