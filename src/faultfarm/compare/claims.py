"""The postings' claims, and what samples say of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from pydantic import Field, model_validator

from faultfarm.compare.analysis import Trial
from faultfarm.compare.series import Pair, Series
from faultfarm.compare.statistics import ALPHA, FIRST_LOOK, Estimate, estimate
from faultfarm.errors import InputError
from faultfarm.model.comparison import JUDGED_COUNTERS
from faultfarm.model.options import DEFAULT_SERIES, Flavor
from faultfarm.model.reproduction import ClaimVerdict
from faultfarm.suites.schema import Strict
from faultfarm.suites.yamlfile import read_yaml, validated
from faultfarm.system.formatting import level
from faultfarm.system.paths import CLAIMS

# Fewer than a comparison takes: there is one metric, and its bound is far from "no change".
ROUNDS_FOR_A_CLAIM = 4


class Experiment(Strict):
    suite: str  # a built-in suite, or a file beside the claims
    case: str  # {cpus} stands for the guest's CPUs
    old: str  # boot arguments; {mutexes} stands for two to each CPU
    new: str
    middle: str | None = None  # a third way, said to give a part of the new one's benefit
    old_kconfig: tuple[str, ...] = ()
    flavor: Flavor = "perf"
    series: tuple[str, ...] = DEFAULT_SERIES


class CountedBound(Strict):
    """What stands in for a time under emulation."""

    metric: str
    at_most: float


class Claim(Strict):
    id: str
    posting: str
    says: str
    figure: str
    hardware: str
    arch: str | None = None  # the posting's own
    needs_cpus: int = 0  # real ones
    needs_product: str | None = None
    experiment: Experiment
    metric: str
    metric_on: dict[str, str] = Field(default_factory=dict)  # where an architecture lacks it
    share_of: str | None = None  # the ratio is to this counter of the new kernel, not to the old
    benefit: float | None = None  # the ratio is of the middle way to this much of the gain
    at_most: float | None = None
    at_least: float | None = None
    counted: CountedBound | None = None
    disputes: str | None = None  # a claim of another posting that cannot hold together with it

    @model_validator(mode="after")
    def _can_be_contradicted(self) -> Self:
        if self.at_most is None and self.at_least is None:
            raise ValueError("give at_most, at_least or both")
        if (self.benefit is None) != (self.experiment.middle is None):
            raise ValueError("give both benefit and experiment.middle, or neither")
        return self

    @property
    def holds_if(self) -> str:
        limits = (("at least", self.at_least), ("at most", self.at_most))
        bounds = " and ".join(f"{words} {limit:g}" for words, limit in limits if limit)
        whole = self.share_of or "its old value"
        if self.benefit:
            whole = f"the value that {self.benefit:.0%} of the gain would give"
        emulated = f"; under emulation, {self.as_counted().holds_if}" if self.counted else ""
        return f"{self.metric} is {bounds} times {whole}{emulated}"

    @property
    def can_be_counted(self) -> bool:
        return bool(self.counted or self.share_of or self.metric in JUDGED_COUNTERS)

    def as_counted(self) -> "Claim":
        if not self.counted:
            return self
        bound = {"metric": self.counted.metric, "at_most": self.counted.at_most, "at_least": None}
        return self.model_copy(update={**bound, "counted": None})


def load_claims(names: Sequence[str]) -> list[Claim]:
    path = CLAIMS / "claims.yaml"
    claims = {claim.id: claim for claim in validated(list[Claim], read_yaml(path), str(path))}
    wanted = list(dict.fromkeys(name.strip().lower() for name in names))
    if unknown := [name for name in wanted if name not in claims]:
        raise InputError(f"unknown claim {unknown[0]!r}; the claims are {', '.join(claims)}")
    return [claims[name] for name in wanted or claims]


@dataclass(frozen=True)
class ClaimEvidence:
    series: Series
    estimate: Estimate
    remark: str = ""
    is_moot: bool = False  # the claim takes for granted something that was not seen


def evidence(claim: Claim, trial: Trial) -> ClaimEvidence | None:
    claim = claim.as_counted() if trial.is_counted else claim
    found = {(s.variant, s.name): s for s in trial.series() if len(s.pairs) >= FIRST_LOOK}
    metric = claim.metric_on.get(trial.arch, claim.metric)
    if not (series := found.get(("new", metric))):
        return None
    if claim.benefit:
        middle = found.get(("middle", metric))
        return _part_of_the_gain(claim, claim.benefit, series, middle) if middle else None
    if claim.share_of:
        return _share(series, found["new", claim.share_of])
    return ClaimEvidence(series, estimate(series.log_ratios, ALPHA))


def _share(part: Series, whole: Series) -> ClaimEvidence:
    both = zip(whole.pairs, part.pairs, strict=True)
    series = replace(part, pairs=[Pair(of.after, p.after, p.floor) for of, p in both])
    found, bound = estimate(series.log_ratios, ALPHA), "at most " * series.levels().is_near_zero
    return ClaimEvidence(series, found, f"that is {bound}{found.ratio:.1%} of {whole.name}")


def _part_of_the_gain(claim: Claim, part: float, new: Series, middle: Series) -> ClaimEvidence:
    """A ratio of two gains would have no usable interval, so levels are compared instead."""
    pairs = [
        Pair(n.before + part * (n.after - n.before), m.after, m.floor)
        for n, m in zip(new.pairs, middle.pairs, strict=False)
    ]
    series, gain = replace(middle, pairs=pairs), estimate(new.log_ratios, ALPHA)
    old, way = new.levels(), claim.experiment
    remark = (
        f"{way.old or ' '.join(way.old_kconfig)} {level(old.before)}, "
        f"{way.middle} {level(middle.levels().after)}, {way.new} {level(old.after)}"
    )
    if is_moot := gain.high >= 1 if new.better == "lower" else gain.low <= 1:
        remark += "; no clear gain was measured, so a share of the gain cannot be checked"
    else:
        share = (middle.levels().after - old.before) / (old.after - old.before)
        remark += f"; that is {share:.0%} of the gain"
    return ClaimEvidence(series, estimate(series.log_ratios, ALPHA), remark, is_moot)


def verdict_on(claim: Claim, seen: ClaimEvidence) -> ClaimVerdict:
    claim = claim.as_counted() if seen.series.is_cost else claim
    least, most, found = claim.at_least or 0, claim.at_most or float("inf"), seen.estimate
    if found.rounds < ROUNDS_FOR_A_CLAIM or seen.is_moot:
        return "inconclusive"
    # A count at its floor may be far below it: it proves no "at least", and refutes no "at most".
    is_floored = seen.series.levels().is_near_zero
    if least <= found.low and found.high <= most:
        return "inconclusive" if least and is_floored else "reproduced"
    is_above = found.low > most and not is_floored
    return "contradicted" if found.high < least or is_above else "inconclusive"
