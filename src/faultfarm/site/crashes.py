"""Crashes, grouped by title."""

from dataclasses import dataclass, field

from faultfarm.archive.index.catalog import Catalog
from faultfarm.archive.index.run_summary import RunSummary
from faultfarm.site import paths
from faultfarm.site.context import Site
from faultfarm.site.render import Page

MAX_CRASHES = 200  # in detail; the older ones are listed by title
SIGHTINGS = 8  # of each in the list; its own page has all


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
    recent, older = groups[:MAX_CRASHES], groups[MAX_CRASHES:]
    return site.render("crashes.html", paths.CRASHES, groups=recent, older=older, limit=SIGHTINGS)


def crash_page(site: Site, group: CrashGroup) -> Page:
    return site.render("crash.html", paths.crash(group.title), group=group)
