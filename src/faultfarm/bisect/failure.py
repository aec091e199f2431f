"""Good and bad for a failing case, a crash, or a kernel that does not build or boot."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from faultfarm.bisect import odds
from faultfarm.bisect.history import History
from faultfarm.bisect.judge import CommitTester, Evidence, Judge, Limits, Range
from faultfarm.bisect.signature import Signature, signatures
from faultfarm.model.bisection import Mark, Question
from faultfarm.model.probe import Probe
from faultfarm.model.run import BUILD, Outcome

FAILURES_FOR_A_RATE = 3  # at the bad end, before any other kernel is judged
# The chance of taking a bad kernel for good. A wrong turn costs builds, not correctness.
DOUBT_TO_STEER = 0.21  # for a steady failure, one boot
DOUBT_AT_THE_GOOD_END = 0.05


@dataclass
class Tally(Evidence):
    shown: int = 0
    clean: int = 0


class FailureJudge(Judge[Tally]):
    def __init__(
        self, history: History, tester: CommitTester, limits: Limits, asked: Question
    ) -> None:
        super().__init__(history, tester, limits, Tally)
        self.followed: Signature | None = None
        self._asked = asked
        self._is_build = asked.case == BUILD  # which goes the same way every time

    def seek(self) -> bool | None:
        tally = self._tally(self.history.bad)
        if self._can_boot(tally):
            self._boot(tally)
        if tally.shown:
            return True
        return None if self._can_boot(tally) and tally.boots < self.limits.patience else False

    def confirm_ends(self) -> None:
        tally = self.evidence[self.history.bad]
        while tally.shown < FAILURES_FOR_A_RATE and self._can_boot(tally):
            self._boot(tally)
        self._boot_until(self.history.good, DOUBT_AT_THE_GOOD_END)

    def test(self, commit: str, *, firmly: bool = False) -> None:
        self._boot_until(commit, 1 - self.limits.confidence if firmly else DOUBT_TO_STEER)

    def firm_up(self, found: Range) -> bool:
        allowed = 1 - self.limits.confidence
        doubts = {c: p for c, p in self._chances(found).items() if c not in found.suspects}
        cleared = {
            commit: sum(doubts.get(ancestor, 0) for ancestor in self.history.reach(commit))
            for commit in found.goods
            if self._can_boot(self.evidence[commit])
        }
        if sum(doubts.values()) <= allowed or max(cleared.values(), default=0) < allowed / 100:
            return False
        good, bad = self.evidence[max(cleared, key=cleared.__getitem__)], self.evidence[found.bad]
        # While it looks steady, each further failure makes every clean boot count for more.
        is_steady = not self._among_the_bad()[1]
        self._boot(bad if is_steady and bad.shown < good.clean and self._can_boot(bad) else good)
        return True

    def conclude(self, found: Range) -> tuple[list[str], float]:
        chances, chosen = self._chances(found), set(found.suspects)
        confidence = sum(chances[commit] for commit in chosen)
        others = [c for c in self.history.parents if chances.get(c) and c not in chosen]
        for commit in sorted(others, key=lambda commit: -chances[commit]):
            if confidence < self.limits.confidence:
                chosen.add(commit)
                confidence += chances[commit]
        return [commit for commit in self.history.parents if commit in chosen], min(confidence, 1)

    def mark(self, evidence: Tally) -> Mark:
        return "bad" if evidence.shown else "good" if evidence.clean else "skip"

    def detail(self, evidence: Tally) -> str:
        if not (told := evidence.shown + evidence.clean):
            return evidence.why_useless
        if self._is_build:
            return "does not build" if evidence.shown else "builds"
        more = f"; {evidence.boots - told} more told nothing" * (evidence.boots > told)
        return f"showed the failure in {evidence.shown} of {told} boot{'s' * (told > 1)}{more}"

    def signature(self) -> str:
        return self.followed.text if self.followed else ""

    def rate(self) -> float | None:
        shown, clean = self._among_the_bad()
        return shown / (shown + clean) if shown else None

    def _tally(self, commit: str) -> Tally:
        if self._is_build:
            return self.evidence.setdefault(commit, Tally(commit))
        return self._built(commit, self._asked.case)

    def _can_boot(self, evidence: Tally) -> bool:
        return not evidence.witness if self._is_build else super()._can_boot(evidence)

    def _boot_until(self, commit: str, doubt: float) -> None:
        tally, bad = self._tally(commit), self._among_the_bad()
        while not tally.shown and self._can_boot(tally):
            if odds.chance_of_missing(*bad, tally.clean) <= doubt:
                break
            self._boot(tally)

    def _boot(self, tally: Tally) -> None:
        probe = (self._tester.build if self._is_build else self._tester.boot)(tally.commit)
        tally.boots += not self._is_build
        if self._shows(probe):
            tally.witness = tally.witness if tally.shown else probe
            tally.shown, tally.useless = tally.shown + 1, 0
        elif self._is_clean(probe):
            tally.witness = tally.witness if tally.shown or tally.clean else probe
            tally.clean, tally.useless = tally.clean + 1, 0
        else:
            tally.add_useless(probe, self.followed.case if self.followed else self._asked.case)

    def _shows(self, probe: Probe) -> bool:
        """The first failure that fits the question is the one to follow."""
        fitting = [found for found in signatures(probe) if self._fits(found)]
        if fitting and not self.followed:
            self.followed = fitting[0]
        if self._asked.any_failure:
            return bool(fitting)
        return bool(self.followed and self.followed.is_in(probe))

    def _fits(self, found: Signature) -> bool:
        case, crash = self._asked.case, self._asked.crash
        is_the_crash = not crash or bool(found.crash_kind and crash.lower() in found.text.lower())
        return is_the_crash and case in (None, found.case)

    def _is_clean(self, probe: Probe) -> bool:
        if self.followed:
            return self.followed.had_its_chance(probe)
        watched = [result for result in probe.results if self._asked.case in (None, result.id)]
        if self._asked.case:
            return any(result.outcome is Outcome.PASS for result in watched)
        return all(result.outcome is not Outcome.MISSING for result in watched)

    def _among_the_bad(self) -> tuple[int, int]:
        bad = [t for commit, t in self.evidence.items() if t.shown and t.commit == commit]
        return sum(tally.shown for tally in bad), sum(tally.clean for tally in bad)

    def _chances(self, found: Range) -> dict[str, float]:
        """For each commit, that it is the first bad one."""
        if self._is_build:
            return {commit: 1 / len(found.suspects) for commit in found.suspects}
        history, contents = self.history, defaultdict[str, set[str]](set)
        for commit, tally in self.evidence.items():
            if not tally.shown and tally.clean:
                contents[tally.commit] |= history.reach(commit)
        lucky = Counter[str]()
        for commit, contained in contents.items():
            lucky.update(dict.fromkeys(contained, self.evidence[commit].clean))
        # Before any boot, the failure is as likely to be older than the range as to be inside it.
        outside = history.reach(history.bad).difference(history.parents)
        priors = {
            commit: len(history.parents) / len(outside) if commit in outside else 1
            for commit in sorted(history.reach(found.bad))
        }
        return odds.posterior(priors, {c: lucky[c] for c in priors}, *self._among_the_bad())
