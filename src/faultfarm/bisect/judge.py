"""What the search needs of a way to tell good from bad, and what every such way shares."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from faultfarm.bisect.history import History
from faultfarm.model.bisection import Mark
from faultfarm.model.probe import Probe

USELESS_BOOTS = 3  # in a row, after which a kernel is given up


class CommitTester(Protocol):
    """For one architecture. It raises FarmError when faultfarm or the lab has failed."""

    def build(self, commit: str) -> Probe: ...

    def boot(self, commit: str) -> Probe: ...


@dataclass(frozen=True)
class Limits:
    confidence: float = 0.995
    boots: int = 100  # of any one kernel

    @property
    def patience(self) -> int:
        """The number of boots within which a kernel must first show the regression."""
        return max(1, self.boots // 5)


@dataclass
class Evidence:
    """About one kernel, which several commits may build."""

    commit: str  # the first that did
    boots: int = 0
    useless: int = 0  # of the latest boots, those that told nothing
    why_useless: str = ""
    witness: Probe | None = None  # the boot or build whose logs say most

    def add_useless(self, probe: Probe, case: str | None) -> None:
        # The tester has tried again after a lab fault, and a build would only fail again.
        self.useless += 1 if probe.kernel and not probe.is_lab_fault else USELESS_BOOTS
        self.why_useless = probe.trouble(case)
        self.witness = self.witness or probe


@dataclass(frozen=True)
class Range:
    """The commits that are still suspects, given the marks so far."""

    bad: str
    goods: list[str]
    suspects: list[str]  # newest first, from `bad`; none if that lies outside the history


def narrow(history: History, marks: Mapping[str, Mark]) -> Range:
    bads = {history.bad, *(commit for commit, mark in marks.items() if mark == "bad")}
    bad = min(bads, key=lambda commit: (len(history.reach(commit)), commit))
    # A commit that looked good but contains a bad one was lucky.
    goods = [c for c, mark in marks.items() if mark == "good" and not history.reach(c) & bads]
    left = history.reach(bad).difference(*map(history.reach, goods))
    return Range(bad, goods, [commit for commit in history.parents if commit in left])


Kind = TypeVar("Kind", bound=Evidence)


class Judge(ABC, Generic[Kind]):
    """Marks follow from the evidence so far, so more evidence may overturn one."""

    def __init__(
        self, history: History, tester: CommitTester, limits: Limits, kind: type[Kind]
    ) -> None:
        self.history, self.limits = history, limits
        self.evidence: dict[str, Kind] = {}  # by commit, in the order of testing
        self._tester, self._kind = tester, kind
        self._by_kernel: dict[str, Kind] = {}

    def marks(self) -> dict[str, Mark]:
        return {commit: self.mark(evidence) for commit, evidence in self.evidence.items()}

    def _built(self, commit: str, case: str | None) -> Kind:
        if commit not in self.evidence:
            build = self._tester.build(commit)
            evidence = self._by_kernel.setdefault(build.kernel or commit, self._kind(commit))
            self.evidence[commit] = evidence
            if not build.kernel:
                evidence.add_useless(build, case)
        return self.evidence[commit]

    def _can_boot(self, evidence: Kind) -> bool:
        return evidence.useless < USELESS_BOOTS and evidence.boots < self.limits.boots

    @abstractmethod
    def seek(self) -> bool | None:
        """Look for the trouble at the bad end: found, given up, or None to be asked again."""

    @abstractmethod
    def confirm_ends(self) -> None:
        """Test the good and the bad commit as far as the rest of the search needs."""

    @abstractmethod
    def test(self, commit: str, *, firmly: bool = False) -> None:
        """Without `firmly`, boot only as often as is needed to steer the search."""

    @abstractmethod
    def firm_up(self, found: Range) -> bool:
        """Boot where the doubt is greatest. False if none is left, or no boot could lessen it."""

    @abstractmethod
    def conclude(self, found: Range) -> tuple[list[str], float]:
        """The candidates, and the confidence that one of them is at fault."""

    @abstractmethod
    def mark(self, evidence: Kind) -> Mark: ...

    @abstractmethod
    def detail(self, evidence: Kind) -> str: ...

    @abstractmethod
    def signature(self) -> str: ...


Judges = Mapping[str, Judge[Any]]  # by architecture
