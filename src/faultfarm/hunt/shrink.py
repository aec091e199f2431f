"""Shrink a sequence that crashes the kernel. The tester does that itself for other failures."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from faultfarm.hunt.output import Replay

MAX_BOOTS = 24
MAX_SECONDS = 60  # after which no boot starts: to see a hang takes that long each time
MAX_CANDIDATES = 12  # in one boot

# Runs the trials in one boot, and says which was the first to crash in the same way.
FirstCrash = Callable[[Sequence[Replay]], int | None]


def shrunk(trial: Replay, first_crash: FirstCrash) -> Replay:
    """Leaves out ever smaller stretches, from the end."""
    deadline = time.monotonic() + MAX_SECONDS
    if first_crash([trial]) is None:
        return trial
    steps, boots = trial.steps.split("; "), 1
    size, end = len(steps) // 2, len(steps)
    while size and len(steps) > 1 and boots < MAX_BOOTS and time.monotonic() < deadline:
        ends = range(end, 0, -size)[:MAX_CANDIDATES]
        tries = [(at, steps[: max(0, at - size)] + steps[at:]) for at in ends]
        tries = [(at, rest) for at, rest in tries if rest]
        trials = [replace(trial, steps="; ".join(rest)) for _, rest in tries]
        crashed, boots = first_crash(trials) if trials else None, boots + 1
        end, steps = (ends[-1], steps) if crashed is None else tries[crashed]
        if (end := end - size) <= 0:
            size, end = min(size // 2, len(steps)), len(steps)
    return replace(trial, steps="; ".join(steps))
