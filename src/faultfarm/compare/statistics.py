"""Intervals for a ratio that stay valid however often they are looked at."""

import functools
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from faultfarm.model.comparison import Change
from faultfarm.system.interrupts import passing_on_interrupts, shielded

ALPHA = 0.05  # the chance of any false alarm in a whole comparison
FIRST_LOOK = 3  # rounds
FIRST_COUNT = 2  # rounds of a deterministic guest, where most counts agree to 0.1%
# A count with two usual values could fake a steady difference in fewer rounds.
ROUNDS_FOR_A_CHANGE = 6
_LARGEST_LOG = math.log(1e12)

Better = Literal["higher", "lower"]


@dataclass(frozen=True)
class Estimate:
    ratio: float
    low: float
    high: float
    rounds: int

    @property
    def excludes_one(self) -> bool:
        return not self.low <= 1 <= self.high

    def is_within(self, effect: float) -> bool:
        return self.low >= 1 / (1 + effect) and self.high <= 1 + effect

    def is_beyond(self, effect: float) -> bool:
        return max(self.ratio, 1 / self.ratio) >= 1 + effect


def plain_estimate(log_ratios: Sequence[float], alpha: float) -> Estimate:
    """Student's interval, for a number of rounds that was fixed beforehand."""
    rounds, mean = len(log_ratios), statistics.fmean(log_ratios)
    variance = sum((value - mean) ** 2 for value in log_ratios) / (rounds - 1)
    half = _quantile(rounds - 1, alpha) * math.sqrt(variance / rounds)
    logs = (max(-_LARGEST_LOG, min(_LARGEST_LOG, x)) for x in (mean, mean - half, mean + half))
    ratio, low, high = map(math.exp, logs)
    return Estimate(ratio, low, high, rounds)


def estimate(log_ratios: Sequence[float], alpha: float) -> Estimate:
    """Each look spends a part of alpha. The parts of all looks, for ever, add up to it."""
    rounds = len(log_ratios)
    return plain_estimate(log_ratios, alpha * (FIRST_LOOK - 1) / (rounds * (rounds - 1)))


def verdict(found: Estimate, better: Better, min_effect: float) -> Change:
    if found.is_within(min_effect):
        return "same"
    if found.rounds >= ROUNDS_FOR_A_CHANGE and found.excludes_one and found.is_beyond(min_effect):
        return "better" if (found.ratio > 1) == (better == "higher") else "worse"
    return "inconclusive"


@functools.cache
def _quantile(freedom: int, alpha: float) -> float:
    # Slow to load, and the pages need only the rest. NumPy cannot be loaded a second time.
    with passing_on_interrupts(), shielded():
        from scipy.special import stdtrit

    return -float(stdtrit(freedom, alpha / 2))
