"""Where a series of single measurements moves to a new level and stays there."""

import itertools
import math
import operator
import statistics
from collections.abc import Sequence

MIN_RUNS = 3  # on each side of a step
MIN_EFFECT = 0.05
# In standard errors. High, since every split of every series of a branch gets a try.
THRESHOLD = 6
_DEVIATION_PER_GAP = math.sqrt(math.pi) / 2  # of normal noise, from the mean gap of neighbours


def steps_in(values: Sequence[float], effect: float = MIN_EFFECT) -> list[int]:
    """The place of the first value after each step, by binary segmentation of the logarithms."""
    if len(values) < 2 * MIN_RUNS or max(values) < min(values) * (1 + effect):
        return []
    logs = list(map(math.log, values))
    gaps = map(abs, map(operator.sub, logs, logs[1:]))
    return _splits(logs, _DEVIATION_PER_GAP * sum(gaps) / (len(logs) - 1), effect)


def _splits(logs: list[float], noise: float, effect: float) -> list[int]:
    if len(logs) < 2 * MIN_RUNS or _best_split(logs)[0] <= THRESHOLD * noise:
        return []
    # A run on a busy host is no step, and must not draw the split away from a real one.
    calm = [sorted(three)[1] for three in zip(logs, logs[1:], logs[2:], strict=False)]
    _, place = _best_split([calm[0], *calm, calm[-1]])
    before, after = logs[:place], logs[place:]
    earlier, later = _splits(before, noise, effect), _splits(after, noise, effect)
    left, right = before[max(earlier, default=0) :], after[: min(later, default=len(after))]
    is_step = _are_apart(left, right, noise, effect)
    return [*earlier, *[place] * is_step, *(place + n for n in later)]


def _are_apart(one: list[float], other: list[float], noise: float, effect: float) -> bool:
    low, high = sorted([sorted(one), sorted(other)], key=statistics.median)
    shift = statistics.median(high) - statistics.median(low)
    error = noise * math.sqrt(1 / len(low) + 1 / len(high))
    # Between the quartiles. Or two slow runs would make a step of the sound one before them.
    gap = high[len(high) // 4] - low[-1 - len(low) // 4]
    return shift >= math.log1p(effect) and shift > THRESHOLD * error and gap > shift / 3


def _best_split(logs: list[float]) -> tuple[float, int]:
    """The largest difference of two means, over its standard error for a noise of 1."""
    count, sums = len(logs), [0.0, *itertools.accumulate(logs)]
    mean = sums[-1] / count
    places = range(MIN_RUNS, count - MIN_RUNS + 1)
    scores = [(sums[n] - n * mean) ** 2 / (n * (count - n)) for n in places]
    best = max(scores)
    return math.sqrt(best * count), places[scores.index(best)]
