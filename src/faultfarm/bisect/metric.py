"""Good and bad for a metric: is a kernel nearer to the good end, or to the bad one?"""

import math
import random
from dataclasses import dataclass, field

from faultfarm.bisect.history import History
from faultfarm.bisect.judge import CommitTester, Evidence, Judge, Limits, Range, narrow
from faultfarm.compare import statistics
from faultfarm.compare.functions import function_costs
from faultfarm.compare.series import Both, Series, series_of
from faultfarm.compare.statistics import ALPHA, FIRST_LOOK, ROUNDS_FOR_A_CHANGE
from faultfarm.errors import InputError
from faultfarm.model.bisection import UNFINISHED, Mark, Question
from faultfarm.model.comparison import Metrics
from faultfarm.model.run import Outcome, Result
from faultfarm.suites.schema import Case
from faultfarm.system.formatting import change, level

ALPHA_TO_STEER = 0.2  # a wrong turn costs builds, not correctness


@dataclass
class Samples(Evidence):
    own: list[Metrics] = field(default_factory=list)
    rounds: Both = field(default_factory=list)  # each with the good end's


class MetricJudge(Judge[Samples]):
    def __init__(
        self, history: History, tester: CommitTester, limits: Limits, asked: Question, case: Case
    ) -> None:
        super().__init__(history, tester, limits, Samples)
        self._asked, self._case, self._id = asked, case, asked.case or ""
        self._dice = random.Random(0)
        self._gap = 0.0  # between the ends, as the logarithm of a ratio

    def seek(self) -> bool:
        bad = self._built(self.history.bad, self._id)
        self._built(self.history.good, self._id)
        verdict = "inconclusive"
        while verdict == "inconclusive" and self._has_patience(bad) and self._round(bad):
            if len(bad.rounds) >= FIRST_LOOK:
                series = self._series(bad)
                found = statistics.estimate(series.log_ratios, ALPHA)
                # Of a counter that `compare` does not judge, any change is followed.
                better = series.better or ("lower" if found.ratio > 1 else "higher")
                verdict = statistics.verdict(found, better, self._asked.min_effect)
                self._gap = math.log(found.ratio) if verdict == "worse" else 0
        return verdict == "worse"

    def confirm_ends(self) -> None:
        """Comparing them has done that."""

    def test(self, commit: str, *, firmly: bool = False) -> None:
        self._sample(self._built(commit, self._id), firmly=firmly)

    def firm_up(self, found: Range) -> bool:
        reach = self.history.reach
        newest = [c for c in found.goods if sum(c in reach(other) for other in found.goods) == 1]
        return any(self._sample(self.evidence[c], firmly=True) for c in (found.bad, *newest))

    def conclude(self, found: Range) -> tuple[list[str], float]:
        firm = {c: self._side(samples, firmly=True) for c, samples in self.evidence.items()}
        return narrow(self.history, firm).suspects, self.limits.confidence

    def mark(self, evidence: Samples) -> Mark:
        return self._side(evidence, firmly=False)

    def detail(self, evidence: Samples) -> str:
        if not evidence.rounds:
            return "the baseline" if evidence.own else evidence.why_useless or UNFINISHED
        series = self._series(evidence)
        levels, logs = series.levels(), series.log_ratios
        reached = f"{level(levels.after)} {levels.unit}".strip()
        moved = "" if levels.is_near_zero else f", {change(math.exp(sum(logs) / len(logs)))}"
        unsure = ", not clearly good or bad" * bool(self._gap and self.mark(evidence) == "skip")
        return f"{reached}{moved} in {len(logs)} rounds{unsure}"

    def signature(self) -> str:
        series = self._series(self.evidence[self.history.bad])
        levels, found = series.levels(), statistics.estimate(series.log_ratios, ALPHA)
        text = f"{level(levels.before)} -> {level(levels.after)} {levels.unit}".strip()
        if not levels.is_near_zero:
            text += f", {change(found.ratio)} ({change(found.low)} to {change(found.high)})"
        witness = self.evidence[self.history.bad].witness
        result = witness.result(self._id) if witness else None
        is_emulated = series.is_time and result and result.timing == "emulated"
        return text + self._cause(result) + ", timed under emulation" * bool(is_emulated)

    def _cause(self, bad: Result | None) -> str:
        """Of a cost. A journal keeps no profiles, so a resumed bisection may not know."""
        good = self._baseline.witness.result(self._id) if self._baseline.witness else None
        profiles = [r.profiles.get(self._asked.metric or "") for r in (good, bad) if r]
        sides = [[profile] for profile in profiles if profile]
        return f", in {function_costs(*sides)[0].name}" if len(sides) == 2 else ""

    @property
    def _baseline(self) -> Samples:
        return self.evidence[self.history.good]

    def _side(self, samples: Samples, *, firmly: bool) -> Mark:
        if samples is self.evidence.get(self.history.good):  # which may not be built yet
            return "good" if samples.own else "skip"
        if samples is self.evidence[self.history.bad]:
            return "bad" if self._gap else "skip"
        if len(samples.rounds) < (ROUNDS_FOR_A_CHANGE if firmly else FIRST_LOOK):
            return "skip"
        # Any of the kernels tested could be the one that is firmly on the wrong side.
        alpha = (1 - self.limits.confidence) / len(self.evidence) if firmly else ALPHA_TO_STEER
        from_halfway = [value - self._gap / 2 for value in self._series(samples).log_ratios]
        found = statistics.estimate(from_halfway, alpha)
        if not found.excludes_one:
            return "skip"
        return "bad" if (found.ratio > 1) == (self._gap > 0) else "good"

    def _sample(self, samples: Samples, *, firmly: bool) -> bool:
        """Whether it booted at all."""
        before = samples.boots
        while self._side(samples, firmly=firmly) == "skip":
            if not ((firmly or self._has_patience(samples)) and self._round(samples)):
                break
        return samples.boots > before

    def _has_patience(self, samples: Samples) -> bool:
        return len(samples.rounds) < max(self.limits.patience, ROUNDS_FOR_A_CHANGE)

    def _round(self, samples: Samples) -> bool:
        """False if there can be none."""
        baseline, number = self._baseline, len(samples.rounds)
        if samples is baseline or not self._can_boot(samples) or not self._can_boot(baseline):
            return False
        # Times drift with the host, so they are paired afresh. Counts do not.
        bad = self.evidence[self.history.bad]
        if number < len(baseline.own) and bad.rounds and not self._series(bad).is_time:
            before, after = baseline.own[number] or None, self._measure(samples)
        elif self._dice.random() < 0.5:
            before, after = self._measure(baseline), self._measure(samples)
        else:
            after, before = self._measure(samples), self._measure(baseline)
        if before and after:
            samples.rounds.append((before, after))
            self._series(samples)
        return True

    def _can_boot(self, evidence: Samples) -> bool:
        """The baseline takes part in every kernel's rounds, so it has no limit of its own."""
        return super()._can_boot(evidence) or (evidence is self._baseline and not evidence.useless)

    def _measure(self, samples: Samples) -> Metrics | None:
        probe = self._tester.boot(samples.commit)
        samples.boots += 1
        result = probe.result(self._id)
        if not result or result.outcome is not Outcome.PASS:
            samples.add_useless(probe, self._id)
            return None
        samples.witness, samples.useless = probe, 0
        samples.own.append(result.metrics)
        return result.metrics

    def _series(self, samples: Samples) -> Series:
        known = {s.name: s for s in series_of(self._id, self._case, "", samples.rounds)}
        if self._asked.metric not in known:
            names = ", ".join(known)
            raise InputError(f"{self._id} has no metric {self._asked.metric!r}; it has {names}")
        return known[self._asked.metric or ""]
