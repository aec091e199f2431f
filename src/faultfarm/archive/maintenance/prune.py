"""Choose what to remove from the archive. Nothing that stays ever loses a part."""

import math
import os
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from faultfarm.archive.bisect_journal import runs_in_journals
from faultfarm.archive.folders import Archive
from faultfarm.archive.index.catalog import Catalog
from faultfarm.archive.index.database import IndexDatabase, Key
from faultfarm.archive.maintenance.pins import pins

_REMOVED = ".removed-"


@dataclass(frozen=True)
class PruneLimits:
    seconds: float | None  # of age
    size: float | None  # in bytes

    def spare(self, last_used: float, total_size: int) -> bool:
        is_young = self.seconds is None or time.time() - last_used <= self.seconds
        return is_young and (self.size is None or total_size <= self.size)


@dataclass
class Plan:
    doomed: dict[Path, int]  # with their sizes; a whole comes before its parts
    size: int  # of what stays
    spared: str  # what no limit removes


def size_of(path: Path) -> int:
    """On the disk, while others may be removing it."""
    blocks = 0
    for folder, _, names in os.walk(path):
        for name in ["", *names]:
            with suppress(FileNotFoundError):
                blocks += Path(folder, name).lstat().st_blocks
    return blocks * 512


def plan_archive(archive: Archive, limits: PruneLimits) -> Plan:
    # Before and after the listing, or a command could end, or start, unseen.
    busy_since, bisected = archive.busy_since(), runs_in_journals(archive.root)
    store = IndexDatabase(archive)
    store.refresh()
    busy_since = min(busy_since or math.inf, archive.busy_since() or math.inf)
    catalog = Catalog(store)
    folders = {key: archive.collections[key[0]].folder(key[1]) for key in catalog.entries}
    sizes = {key: size_of(folder) for key, folder in folders.items()}
    spared = (
        "pinned entries, baselines, entries that kept entries refer to, "
        "work in progress and unreadable entries"
    )
    plan, kept, gone = Plan({}, sum(sizes.values()), spared), _protected(catalog), set()
    kept |= {("runs", run) for run in bisected}

    def consider(key: Key) -> None:
        if key in kept or key in gone:
            return
        if any((user.collection, user.id) not in gone for user in catalog.users.get(key, ())):
            return
        entry = catalog.entries[key]
        started = datetime.fromisoformat(entry.started).replace(tzinfo=UTC)
        if started.timestamp() < busy_since and not limits.spare(started.timestamp(), plan.size):
            gone.add(key)
            plan.doomed[folders[key]] = sizes[key]
            plan.size -= sizes[key]
            for collection, part in getattr(entry, "parts", ()):
                if (collection, part) in catalog.entries:
                    consider((collection, part))

    for key in sorted(catalog.entries, key=lambda key: catalog.entries[key].started):
        consider(key)
    return plan


def _protected(catalog: Catalog) -> set[Key]:
    pinned = pins(catalog.archive)
    kept = {key for key in catalog.entries if key[1] in pinned}
    kept |= {(entry_summary.collection, entry_summary.id) for entry_summary in catalog.unsettled}
    for branch in catalog.branches:
        first = branch.summaries[0]
        # A baseline: what the next run of a branch, or of a patch on it, will be compared with
        if first.kernel and first.branch == first.unpatched:
            passes = (
                (a, c) for c in branch.summaries for a, v in c.verdicts.items() if v == "pass"
            )
            kept |= {("runs", summary.id) for summary in dict(passes).values()}
    return kept


def remove(plan: Plan, bins: Path | None = None) -> None:
    """Each folder is whole or absent, however this ends. It needs no room, and so no `bins`."""
    for parent in {path.parent for path in plan.doomed}:
        for half_removed in parent.glob(f"{_REMOVED}*"):
            shutil.rmtree(half_removed, ignore_errors=True)
    for path in plan.doomed:
        with suppress(FileNotFoundError):  # another prune has taken it
            hidden = path.rename(path.with_name(f"{_REMOVED}{path.name}"))
            shutil.rmtree(hidden, ignore_errors=True)
