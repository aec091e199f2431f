"""What is kept in memory of each run: enough for lists, searches and histories."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from faultfarm.archive.folders import Collection
from faultfarm.errors import InputError
from faultfarm.model import describe
from faultfarm.model.describe_coverage import with_caveat
from faultfarm.model.options import KERNEL_OPTIONS
from faultfarm.model.run import Outcome, PartOf, Result, Run, Verdict
from faultfarm.system.cache import digest

MAX_REASON = 160

CaseKey = tuple[str, str]  # architecture and case
OUTCOMES = {outcome[0]: outcome for outcome in Outcome}


class RunSummary(NamedTuple):
    """Plain values only, since it is stored as a JSON array."""

    id: str
    stamp: str  # changes with its run.json
    started: str
    seconds: float
    verdict: Verdict
    verdicts: dict[str, Verdict]  # by architecture
    tally: str
    title: str
    commit: str
    subject: str
    branch: str  # or the source, with the user's own patches
    unpatched: str  # the same without them
    has_git_branch: bool
    is_rerun: bool
    setup: str  # all else that makes two runs unlike
    target: str
    kernel: str  # the same for runs of one source, config and command line
    configs: dict[str, str]  # a digest for each architecture
    layout: str  # stands for the list of its cases
    outcomes: str  # a letter for each of those
    troubles: list[list[str]]  # architecture, case, outcome and reason
    crashes: list[list[str]]  # architecture, case and title
    rerun_of: str = ""
    part_of: Sequence[str] = ()  # collection, id and role
    texts: Sequence[str] = ()  # digests of what else a search looks through, which runs share

    @property
    def kernel_name(self) -> str:
        """With patches or edits on top, the commit is not what was tested."""
        return self.commit[:12] if self.commit and self.branch == self.unpatched else self.id

    @property
    def unlisted_failures(self) -> int:
        """Those for which `troubles` has no room."""
        listed = sum(Outcome(outcome).blames_kernel for _, _, outcome, _ in self.troubles)
        return self.outcomes.count("f") + self.outcomes.count("t") - listed

    def crash_titles(self, key: CaseKey) -> set[str]:
        return {title for arch, case, title in self.crashes if (arch, case) == key}

    def words(self) -> str:
        """What a search looks through, beside its `texts`."""
        named = [self.id, self.branch, self.setup, self.title, self.commit, self.subject]
        found = [case for _, case, *_ in self.troubles] + [title for *_, title in self.crashes]
        return " ".join([*named, *self.verdicts, *found]).lower()


def moment(time: datetime) -> str:
    """As text that sorts."""
    in_utc = time.astimezone(UTC) if time.tzinfo else time
    return in_utc.replace(tzinfo=None).isoformat(" ", "microseconds")


def by_case(run: Run) -> dict[CaseKey, Result]:
    """If a log names a case twice, the more severe result counts."""
    results: dict[CaseKey, Result] = {}
    for result in run.results:
        known = results.setdefault((result.arch, result.id), result)
        if known is not result and result.outcome.severity > known.outcome.severity:
            results[result.arch, result.id] = result
    return results


def summarize_run(
    run: Run, stamp: str, collection: Collection[Run]
) -> tuple[RunSummary, list[CaseKey]]:
    results, source, request = by_case(run), run.source, run.request
    unpatched, branch = _branch_names(run)
    configs = {}
    for build in run.builds:
        with suppress(InputError, OSError):
            configs[build.arch] = digest(collection.file(run.id, build.config))
    summary = RunSummary(
        id=run.id,
        stamp=stamp,
        started=moment(run.started),
        seconds=run.seconds,
        verdict=run.verdict,
        verdicts=run.verdicts,
        tally=describe.tally(run.results),
        title=with_caveat(describe.describe_source(run), run.coverage),
        commit=(source and source.commit) or "",
        subject=(source and source.subject) or "",
        branch=branch,
        unpatched=unpatched,
        has_git_branch=bool(source and source.branch),
        is_rerun=bool(run.rerun_of),
        setup=request.history_key() if request else "",
        target=request.target if request else "",
        kernel=_kernel_key(run),
        configs=configs,
        layout=digest(list(results)),
        outcomes="".join(result.outcome[0] for result in results.values()),
        troubles=[
            [r.arch, r.id, r.outcome, r.reason.partition("\n")[0][:MAX_REASON]]
            for r in describe.results_to_show(run)
        ],
        crashes=[[crash.arch, crash.case or "", crash.title] for crash in run.crashes],
        rerun_of=run.rerun_of or "",
        part_of=place_in(run.part_of),
    )
    return summary, list(results)


def place_in(part_of: PartOf | None) -> list[str]:
    return [part_of.collection, part_of.id, part_of.role] if part_of else []


def search_texts(run: Run) -> list[str]:
    """Its cases, its change and its crashes. Apart, since each is the same in many runs."""
    cases = [result.id for result in run.results]
    cases += [test.id for result in run.results for test in result.subtests]
    change = [p.subject for p in run.source.patches] + run.source.changed if run.source else []
    change += run.source.commits if run.source else []
    frames = [frame for crash in run.crashes for stack in crash.stacks for frame in stack.frames]
    places = [word for frame in frames for word in (frame.function, frame.location) if word]
    return [" ".join(dict.fromkeys(words)).lower() for words in (cases, change, places) if words]


def _branch_names(run: Run) -> tuple[str, str]:
    """A patch under trial is a branch of its own, or its failures would be the branch's."""
    if not run.source or not run.request:
        return describe.describe_source(run), describe.describe_source(run)
    name = run.source.branch or Path(run.request.kernel.source).name
    own = [patch.subject for patch in run.source.patches if not patch.series]
    patches = (
        own
        if len(own) < 2
        else [f"{len(own)} patches ({own[0]} \N{HORIZONTAL ELLIPSIS} {own[-1]})"]
    )
    return name, " + ".join([name, *["uncommitted edits"] * run.source.uncommitted, *patches])


def _kernel_key(run: Run) -> str:
    if not run.source or not run.request:
        return ""
    # The tree stands for the source, the series and the patches.
    names = (name for name, option in KERNEL_OPTIONS.items() if option.history and name != "series")
    return digest(run.source.tree, *(getattr(run.request.kernel, name) for name in names))
