"""Whether a failure is new, since when it has failed, and whether it comes and goes."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from faultfarm.archive.index.catalog import Branch, Catalog
from faultfarm.archive.index.run_summary import CaseKey, RunSummary
from faultfarm.model.run import Outcome

SHOWN = 20  # runs
FARTHEST = 300  # runs back, in search of the last pass
# Broken, fixed and broken again is three. More flips are unlikely to come from the commits.
FLIPS_OF_A_FLAKY_CASE = 4

Sighting = tuple[RunSummary, Outcome]


@dataclass(frozen=True)
class CaseHistory:
    sightings: list[Sighting]  # oldest first, ending with the run itself
    first_bad: RunSummary | None  # of the unbroken failures up to the run
    last_good: RunSummary | None  # the pass before those
    flaky: str  # the evidence, if there is any
    culprit: tuple[str, str] | None = None  # the commit, and the push that has bisected it

    @property
    def is_first(self) -> bool:
        """No earlier run has the case, so nothing tells whether a failure is new."""
        return (
            len(self.sightings) == 1
            and self.first_bad is self.sightings[0][0]
            and not self.last_good
        )

    @property
    def is_new(self) -> bool:
        return self.first_bad is self.sightings[-1][0]


@dataclass(frozen=True)
class Failure:
    summary: RunSummary
    arch: str
    case: str
    outcome: str
    reason: str
    history: CaseHistory


def history_of(catalog: Catalog, summary: RunSummary, key: CaseKey) -> CaseHistory:
    sightings = list(
        _sightings(catalog, [*reversed(catalog.earlier(summary, SHOWN)), summary], key)
    )
    first_bad, last_good = None, None
    if sightings[-1][1].blames_kernel:
        first_bad, last_good = _since(catalog, summary, key)
    flaky = _flakiness(catalog, summary, key, sightings)
    culprit = first_bad and _culprit(catalog, first_bad, key)
    return CaseHistory(sightings, first_bad, last_good, flaky, culprit)


def _sightings(catalog: Catalog, summaries: list[RunSummary], key: CaseKey) -> Iterator[Sighting]:
    return (
        (summary, outcome) for summary in summaries if (outcome := catalog.outcome(summary, key))
    )


def _since(
    catalog: Catalog, summary: RunSummary, key: CaseKey
) -> tuple[RunSummary, RunSummary | None]:
    first_bad, titles = summary, summary.crash_titles(key)
    for other, outcome in _sightings(catalog, catalog.earlier(summary, FARTHEST), key):
        if outcome is Outcome.PASS:
            return first_bad, other
        if outcome.blames_kernel:
            # An old failure must not hide a new crash in the same case, nor the other way round.
            earlier = other.crash_titles(key)
            if (titles or earlier) and not titles & earlier:
                break
            first_bad = other
    return first_bad, None


def _flakiness(
    catalog: Catalog, summary: RunSummary, key: CaseKey, sightings: list[Sighting]
) -> str:
    failed = _failures(sightings)
    twins = [other for other in catalog.same_kernel(summary) if other.setup == summary.setup]
    alike = _failures([*_sightings(catalog, twins, key), sightings[-1]])
    if 0 < sum(alike) < len(alike):
        return f"failed {sum(alike)} of {len(alike)} runs of exactly this kernel"
    if sum(a != b for a, b in itertools.pairwise(failed)) >= FLIPS_OF_A_FLAKY_CASE:
        return f"failed {sum(failed)} of the last {len(failed)} runs, with passes in between"
    return ""


def _failures(sightings: list[Sighting]) -> list[bool]:
    """Skips and faultfarm's own errors count as neither a pass nor a failure."""
    return [o is not Outcome.PASS for _, o in sightings if o is Outcome.PASS or o.blames_kernel]


def failures_in(catalog: Catalog, summary: RunSummary) -> list[Failure]:
    """New failures come first, then old ones, then what left no verdict."""
    found = [
        Failure(summary, arch, case, outcome, reason, history_of(catalog, summary, (arch, case)))
        for arch, case, outcome, reason in summary.troubles
    ]
    return sorted(
        found, key=lambda f: (not f.history.is_new, f.history.is_first, not f.history.first_bad)
    )


def failing_on(catalog: Catalog, branch: Branch) -> list[Failure]:
    """The cases that failed when they last passed or failed there, latest to break first."""
    seen, failures, recent = set(), [], branch.recent[::-1]
    for place, summary in enumerate(recent):
        for arch, case, outcome, reason in summary.troubles:
            if (key := (arch, case)) not in seen and Outcome(outcome).blames_kernel:
                seen.add(key)
                later = _sightings(catalog, recent[:place], key)
                if not any(found is Outcome.PASS for _, found in later):
                    history = history_of(catalog, summary, key)
                    failures.append(Failure(summary, arch, case, outcome, reason, history))
    return sorted(failures, key=lambda f: (f.history.first_bad or f.summary).started, reverse=True)


def _culprit(catalog: Catalog, first_bad: RunSummary, key: CaseKey) -> tuple[str, str] | None:
    """The tip of a pushed branch is where a failure is first seen, but may be innocent."""
    if not (push := catalog.push_of(first_bad)) or catalog.is_part(first_bad):
        return None
    return next(((commit, push.id) for *of, commit in push.culprits if tuple(of) == key), None)
