"""The archive at one moment: its runs in order, their branches, and what refers to what."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property

from faultfarm.archive.index.database import IndexDatabase, Key
from faultfarm.archive.index.entry_summary import UNREADABLE, EntrySummary
from faultfarm.archive.index.run_summary import OUTCOMES, CaseKey, RunSummary
from faultfarm.model.run import PUSHED_BRANCH, Outcome
from faultfarm.system.cache import digest

RECENT = 90  # runs of a branch that make its state and its trends
_NEIGHBOURS = 8  # runs of one kernel, on either side
_SAME_OCCASION = timedelta(days=1)


@dataclass(eq=False)
class Branch:
    """Runs that differ in nothing but their source. The oldest is first."""

    name: str
    setup: str
    summaries: list[RunSummary] = field(default_factory=list)

    @property
    def recent(self) -> list[RunSummary]:
        return self.summaries[-RECENT:]

    @cached_property
    def stamp(self) -> str:
        return digest(len(self.summaries), [(summary.id, summary.stamp) for summary in self.recent])

    @cached_property
    def latest(self) -> dict[str, RunSummary]:
        """By architecture, since each may have runs of its own."""
        return {arch: summary for summary in self.recent for arch in summary.verdicts}


class Catalog:
    def __init__(self, store: IndexDatabase) -> None:
        self.store, self.archive = store, store.archive
        self.entries = dict(store.entries)
        ordered = sorted(self.entries.values(), key=lambda entry: (entry.started, entry.id))
        self.summaries = {entry.id: entry for entry in ordered if isinstance(entry, RunSummary)}
        self.entry_summaries = [entry for entry in ordered if isinstance(entry, EntrySummary)]
        self.users: dict[Key, list[EntrySummary]] = {}
        self.parts: dict[Key, list[RunSummary | EntrySummary]] = {}  # made for it, oldest first
        self.reruns: dict[str, list[RunSummary]] = {}
        self._bases: dict[str, str] = {}
        for entry in ordered:
            if entry.part_of:
                self.parts.setdefault((entry.part_of[0], entry.part_of[1]), []).append(entry)
        for entry_summary in self.entry_summaries:
            self._bases |= entry_summary.bases
            for collection, part in entry_summary.parts:
                self.users.setdefault((collection, part), []).append(entry_summary)
        self._branches: dict[tuple[str, str], Branch] = {}
        self._kernels: dict[str, list[RunSummary]] = defaultdict(list)
        self._places: dict[str, tuple[Branch, int]] = {}
        self._kernel_places: dict[str, int] = {}
        for summary in self.summaries.values():
            self._file(summary)

    def _file(self, summary: RunSummary) -> None:
        if summary.kernel:
            self._kernel_places[summary.id] = len(self._kernels[summary.kernel])
            self._kernels[summary.kernel].append(summary)
        if summary.rerun_of:
            self.reruns.setdefault(summary.rerun_of, []).append(summary)
        if not self.is_part(summary):
            key = summary.branch, summary.setup
            branch = self._branches.get(key) or self._branches.setdefault(key, Branch(*key))
            self._places[summary.id] = branch, len(branch.summaries)
            branch.summaries.append(summary)

    def is_part(self, summary: RunSummary) -> bool:
        """Whether it was made for other work, and so does not change a branch's status."""
        if summary.is_rerun:
            return True
        if summary.part_of:
            collection, _, role = summary.part_of
            if collection == "comparisons":
                return not summary.has_git_branch
            return (collection, role) != ("pushes", PUSHED_BRANCH)
        # In older runs, only what refers to them tells.
        if not (users := self.users.get(("runs", summary.id))):
            return False
        return any(u.collection == "bisections" for u in users) or not summary.has_git_branch

    def owners(self, collection: str, entry: RunSummary | EntrySummary) -> list[EntrySummary]:
        """The archived entries that it was made for, or that refer to it."""
        users = self.users.get((collection, entry.id), [])
        made_for = self.entries.get((entry.part_of[0], entry.part_of[1])) if entry.part_of else None
        if isinstance(made_for, EntrySummary) and made_for not in users:
            return [made_for, *users]
        return users

    def push_of(self, summary: RunSummary) -> EntrySummary | None:
        return self._pushes.get(summary.id)

    @cached_property
    def _pushes(self) -> dict[str, EntrySummary]:
        """By the id of a run. The first of its owners comes last, and so wins."""
        return {
            summary.id: owner
            for summary in self.summaries.values()
            for owner in reversed(self.owners("runs", summary))
            if owner.collection == "pushes"
        }

    @cached_property
    def branches(self) -> list[Branch]:
        """The one that ran last is first."""
        return sorted(self._branches.values(), key=lambda b: b.summaries[-1].started, reverse=True)

    @cached_property
    def unreadable(self) -> list[EntrySummary]:
        return [
            entry_summary
            for entry_summary in self.entry_summaries
            if entry_summary.state == UNREADABLE
        ]

    @cached_property
    def unsettled(self) -> list[EntrySummary]:
        """The entries that may yet change in place: an unreadable one may be half copied."""
        return [
            entry_summary
            for entry_summary in self.entry_summaries
            if entry_summary.is_open or entry_summary.state == UNREADABLE
        ]

    def collection(self, name: str) -> list[RunSummary | EntrySummary]:
        """Its readable entries, oldest first."""
        if name == "runs":
            return list(self.summaries.values())
        return [
            entry_summary
            for entry_summary in self.entry_summaries
            if entry_summary.collection == name and entry_summary.state != UNREADABLE
        ]

    def branch_of(self, summary: RunSummary) -> Branch | None:
        return self._places[summary.id][0] if summary.id in self._places else None

    def outcome(self, summary: RunSummary, key: CaseKey) -> Outcome | None:
        place = self.store.layout(summary.layout).get(key)
        return None if place is None else OUTCOMES[summary.outcomes[place]]

    def earlier(self, summary: RunSummary, limit: int) -> list[RunSummary]:
        """Newest first: its branch's earlier runs, and then those of what the branch is on.

        A rerun comes after the run that it repeats.
        """
        repeated: list[RunSummary] = []
        while len(repeated) < limit and (first := self.summaries.get(summary.rerun_of)):
            if first.started >= summary.started:
                break
            repeated.append(summary := first)
        return repeated + self._earlier(summary, limit - len(repeated))

    def _earlier(self, summary: RunSummary, limit: int) -> list[RunSummary]:
        branch, place = self._places.get(summary.id, (None, 0))
        own = branch.summaries[max(0, place - limit) : place][::-1] if branch else []
        if len(own) == limit:
            return own
        under = (other for other in self._under(summary, branch) if other not in own)
        return own + list(itertools.islice(under, limit - len(own)))

    def _under(self, summary: RunSummary, branch: Branch | None) -> Iterator[RunSummary]:
        if base := self.summaries.get(self._bases.get(summary.id, "")):
            yield base
        elif branch and summary.unpatched != summary.branch:
            parent = self._branches.get((summary.unpatched, summary.setup))
            runs = parent.summaries if parent else []
            yield from (c for c in reversed(runs) if c.started < branch.summaries[0].started)

    def same_kernel(self, summary: RunSummary) -> list[RunSummary]:
        """The other runs of exactly the same kernel that are nearest in time."""
        if not summary.kernel:
            return []
        group, place = self._kernels[summary.kernel], self._kernel_places[summary.id]
        return group[max(0, place - _NEIGHBOURS) : place] + group[place + 1 :][:_NEIGHBOURS]

    def elsewhere(self, summary: RunSummary) -> dict[tuple[str, str], RunSummary]:
        """By architecture and target, where else its kernel ran on the same occasion."""

        def distance(other: RunSummary) -> timedelta:
            return abs(
                datetime.fromisoformat(other.started) - datetime.fromisoformat(summary.started)
            )

        found: dict[tuple[str, str], RunSummary] = {}
        for other in sorted(self.same_kernel(summary), key=distance):
            for arch in other.verdicts:
                is_own = arch in summary.verdicts and other.target == summary.target
                if not is_own and distance(other) < _SAME_OCCASION:
                    found.setdefault((arch, other.target), other)
        return found

    def search(self, text: str, verdict: str = "", arch: str = "") -> list[RunSummary]:
        """Newest first. With an architecture, the verdict is that one's."""
        texts = self.store.texts() if text.strip() else {}
        having = {w: {name for name in texts if w in texts[name]} for w in text.lower().split()}

        def has_all(summary: RunSummary) -> bool:
            own = summary.words()
            return all(w in own or not having[w].isdisjoint(summary.texts) for w in having)

        return [
            summary
            for summary in reversed(self.summaries.values())
            if not arch or arch in summary.verdicts
            if verdict in ("", summary.verdicts[arch] if arch else summary.verdict)
            if not having or has_all(summary)
        ]
