"""The parts of a static site, and what each depends on."""

import functools
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from faultfarm.archive.index.catalog import Branch
from faultfarm.archive.index.entry_summary import UNREADABLE, EntrySummary
from faultfarm.archive.index.history import SHOWN
from faultfarm.archive.index.run_summary import RunSummary
from faultfarm.site import crashes, entries, facts, home, overview, paths
from faultfarm.site.branches import BranchPages
from faultfarm.site.context import Site, is_published
from faultfarm.site.render import ASSETS, Page
from faultfarm.site.runs import RunPages
from faultfarm.system.cache import digest
from faultfarm.system.paths import CLAIMS


class Copy(NamedTuple):
    path: str
    source: Path


class Unit(NamedTuple):
    """A file or folder of the site, which is written anew whenever its stamp changes."""

    path: str
    stamp: str | None  # None for every time
    contents: Callable[[], Iterable[Page | Copy]]
    is_large: bool = False  # worth a process of its own


def units(site: Site) -> Iterator[Unit]:
    """What a new run changes most comes first, and the home page last."""
    catalog = site.catalog
    yield Unit("assets", "fixed", _assets)
    for branch in catalog.branches:
        folder = paths.branch(branch.name, branch.setup).removesuffix("/index.html")
        pushes = filter(None, map(catalog.push_of, branch.recent))  # they name the culprits
        stamp = branch.stamp + _stamp([*catalog.earlier(branch.summaries[0], SHOWN), *pushes])
        yield Unit(folder, stamp, functools.partial(_branch, site, branch), is_large=True)
    yield from _runs(site)
    for entry_summary in catalog.entry_summaries:
        near = [catalog.entries.get((collection, part)) for collection, part in entry_summary.parts]
        near += catalog.owners(entry_summary.collection, entry_summary)
        near += catalog.parts.get((entry_summary.collection, entry_summary.id), [])
        stamp = _stamp([entry_summary, *filter(None, near)])
        yield Unit(
            f"{entry_summary.collection}/{entry_summary.id}",
            None if entry_summary.is_open else stamp,  # its worker may have died
            functools.partial(_entry, site, entry_summary),
        )
    for collection in site.archive.collections:
        yield from _listings(site, collection)
    claimed = _stamp([*catalog.collection("reproductions"), *catalog.collection("comparisons")[:1]])
    yield _page(paths.CLAIMS, digest(claimed, CLAIMS), entries.claims_page, site)
    yield _page(paths.BRANCHES, None, overview.branches_page, site)
    yield _page(paths.CRASHES, None, crashes.crashes_page, site)
    for group in crashes.crash_groups(catalog):
        seen = [summary for summary, _, _ in group.sightings]
        stamp = f"{_stamp(seen)} {sum(summary.id in (site.in_full or ()) for summary in seen)}"
        yield _page(paths.crash(group.title), stamp, crashes.crash_page, site, group)
    yield _page(paths.RUN_IDS, None, overview.run_ids, site)
    yield _page(paths.DIFF, None, overview.diff_page, site)
    yield _page(paths.SEARCH_DATA, None, overview.search_data, site)
    yield _page(paths.HOME, None, home.home_page, site)


def _page(path: str, stamp: str | None, make: Callable[..., Page], *arguments: object) -> Unit:
    return Unit(path, stamp, lambda: [make(*arguments)])


def _stamp(shown: Iterable[RunSummary | EntrySummary]) -> str:
    return digest("".join([entry.id + entry.stamp for entry in shown]))


def _assets() -> Iterator[Page]:
    return (Page(f"assets/{path.name}", path.read_text("utf-8")) for path in ASSETS.iterdir())


def _runs(site: Site) -> Iterator[Unit]:
    catalog, configs = site.catalog, set()
    pages_of = functools.lru_cache(1)(lambda run_id: RunPages(site, catalog.summaries[run_id]))
    for summary in reversed(catalog.summaries.values()):
        branch = catalog.branch_of(summary)
        past = [summary, *catalog.earlier(summary, SHOWN)]
        past += [other for other in catalog.same_kernel(summary) if _may_be_flaky(summary, other)]
        # "Failing since" may reach further back, to a run that is pruned one day.
        past += branch.summaries[:1] if branch and summary.troubles else []
        is_in_full = summary.id in (site.in_full or ())
        pushes = filter(None, map(catalog.push_of, past if summary.troubles else ()))
        stamp = f"{_stamp([*past, *pushes])} {is_in_full} {branch is None}"
        contents = functools.partial(_run, site, pages_of, summary)
        yield Unit(f"runs/{summary.id}", stamp, contents, is_in_full)
        near = [*catalog.elsewhere(summary).values(), *catalog.reruns.get(summary.id, ())]
        users = catalog.owners("runs", summary)
        stamp += _stamp(near) + _stamp(users) if near or users else ""
        path = paths.entry("runs", summary.id)
        yield _page(path, stamp, lambda run_id: pages_of(run_id).run_page(), summary.id)
        for arch, config in summary.configs.items():
            if config not in configs:
                configs.add(config)
                path = paths.config_data(config)
                yield _page(path, "fixed", facts.config_data, site.archive, summary, arch)


def _may_be_flaky(summary: RunSummary, twin: RunSummary) -> bool:
    return twin.setup == summary.setup and bool(twin.troubles or summary.troubles)


def _run(
    site: Site, pages_of: Callable[[str], RunPages], summary: RunSummary
) -> Iterator[Page | Copy]:
    pages = pages_of(summary.id)
    yield from _files(site, "runs", summary.id)
    yield facts.run_data(summary, pages.run)
    yield from pages.static_pages()


def _entry(site: Site, entry_summary: EntrySummary) -> Iterator[Page | Copy]:
    if entry_summary.state != UNREADABLE:
        yield from _files(site, entry_summary.collection, entry_summary.id)
    yield entries.entry_page(site, entry_summary)


def _branch(site: Site, branch: Branch) -> Iterator[Page]:
    return BranchPages(site, branch).static_pages()


def _files(site: Site, collection: str, entry_id: str) -> Iterator[Copy]:
    folder = site.archive.collections[collection].folder(entry_id)
    for path in folder.rglob("*"):
        name = path.relative_to(folder).as_posix()
        if is_published(name) and not path.is_symlink() and path.is_file():
            yield Copy(paths.file(collection, entry_id, name), path)


def _listings(site: Site, collection: str) -> Iterator[Unit]:
    listed = site.catalog.collection(collection)
    count = overview.page_count(listed)
    for page in range(1, count + 1):
        shown = overview.on_page(listed, page)
        users = [owner for entry in shown for owner in site.catalog.owners(collection, entry)]
        stamp = f"{_stamp([*shown, *users])} {page == count}"
        yield _page(
            paths.listing(collection, page), stamp, overview.listing_page, site, collection, page
        )
    yield _page(paths.listing(collection), None, overview.listing_page, site, collection, None)
