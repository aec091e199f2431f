"""What is kept in memory of the entries that are not readable runs."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from faultfarm.archive.folders import parts_of
from faultfarm.archive.index.run_summary import moment, place_in
from faultfarm.model.bisection import Bisection
from faultfarm.model.comparison import Comparison, Measure, verdicts_of
from faultfarm.model.describe_coverage import with_caveat
from faultfarm.model.push import Push
from faultfarm.model.reproduction import Reproduction

UNREADABLE = "unreadable"


class EntrySummary(NamedTuple):
    """Plain values only, since it is stored as a JSON array."""

    collection: str
    id: str
    stamp: str
    started: str
    state: str  # a verdict, a push's state, or UNREADABLE
    title: str
    detail: str
    parts: list[list[str]]  # the collection and id of each entry that it refers to
    bases: dict[str, str]  # for a run, the run that it is compared with
    worse: list[tuple[str, str, float, bool]]  # metric, architecture, ratio, and if emulated
    part_of: Sequence[str] = ()  # collection, id and role
    culprits: Sequence[Sequence[str]] = ()  # of a push: architecture, case and commit

    @property
    def is_open(self) -> bool:
        return self.state in ("waiting", "running")


def unreadable(collection: str, entry_id: str, stamp: str, cause: str) -> EntrySummary:
    return EntrySummary(collection, entry_id, stamp, "", UNREADABLE, cause, "", [], {}, [])


def summarize_entry(
    collection: str, entry: Comparison | Bisection | Reproduction | Push, stamp: str
) -> EntrySummary:
    parts = [list(part) for part in parts_of(entry)]
    entry_summary = EntrySummary(
        collection, entry.id, stamp, moment(entry.started), "", "", "", parts, {}, []
    )
    match entry:
        case Comparison():
            baseline, *others = entry.variants
            changed = [f"{c.case}: {c.after} in {c.variant}" for c in entry.outcome_changes]
            worse = [m for m in entry.comparisons if m.verdict == "worse"]
            return entry_summary._replace(
                state=entry.verdict,
                title=comparison_title(entry),
                detail="; ".join(
                    [*changed, counted(verdicts_of(entry.comparisons)) or "nothing was compared"]
                ),
                bases={variant.run: baseline.run for variant in others},
                part_of=place_in(entry.part_of),
                worse=[
                    (m.metric, m.arch, m.ratio, m.timing == "emulated")
                    for m in sorted(worse, key=size_of, reverse=True)
                ],
            )
        case Bisection():
            found = entry.culprit and entry.candidates
            detail = str(entry.candidates[0]) if found else entry.why_undecided
            state = "culprit" if found else "undecided"
            return entry_summary._replace(
                state=state, title=entry.subject, detail=detail, part_of=place_in(entry.part_of)
            )
        case Reproduction():
            title = ", ".join(claim.id for claim in entry.claims)
            detail = counted(answer.verdict for answer in entry.answers)
            return entry_summary._replace(state="done", title=title, detail=detail)
        case Push():
            return entry_summary._replace(
                state=entry.verdict or entry.state,
                title=with_caveat(f"{entry.name}: {entry.commit}", entry.coverage),
                detail=entry.activity if entry.is_open else ", ".join(f.id for f in entry.findings),
                bases={entry.run: entry.base_run} if entry.run and entry.base_run else {},
                culprits=[[f.arch, f.id, str(f.culprit)] for f in entry.findings if f.culprit],
            )


def comparison_title(comparison: Comparison) -> str:
    baseline, *others = (variant.name for variant in comparison.variants)
    return f"{', '.join(others)} against {baseline}"


def size_of(measure: Measure) -> float:
    """Of its change, in either direction."""
    return max(measure.ratio, 1 / measure.ratio)


def counted(words: Iterable[str]) -> str:
    counts = Counter(words)
    worst_first = ("worse", "contradicted", "better", "reproduced")
    order = [word for word in worst_first if word in counts] + sorted(
        counts.keys() - set(worst_first)
    )
    return ", ".join(f"{counts[word]} {word}" for word in order)
