"""The sequences that are worth varying, and the code that has been reached. Both outlive a hunt."""

import math
import random
import threading
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from faultfarm.model.base import DataModel
from faultfarm.system.files import replace_file
from faultfarm.system.paths import cache_dir

MAX_KEPT = 400  # for each case
MAX_CHOSEN = 24  # for one run of a case
CHANGE_WEIGHT = 20  # a sequence that reaches the user's change counts as this many others


class _Kept(DataModel):
    steps: str
    changed_lines: int = 0  # of the user's change, that it reached


class _Saved(DataModel):
    kernel: str = ""
    blocks: list[int] = []  # addresses, so only for that kernel
    entries: dict[str, list[_Kept]] = {}  # by case


class Corpus:
    """Of one architecture. Several workers may use it at once."""

    def __init__(self, arch: str, kernel: str, change: str, *, fresh: bool) -> None:
        self._path: Path = cache_dir("hunts") / f"{arch}.json"
        self._kernel, self._lock = f"{kernel} {change}", threading.Lock()
        saved = _Saved()
        if not fresh:
            with suppress(OSError, ValidationError):  # it is only a cache
                saved = _Saved.model_validate_json(self._path.read_bytes())
        is_same = saved.kernel == self._kernel
        self._blocks = set(saved.blocks if is_same else ())
        self._entries = {
            case: entries if is_same else [_Kept(steps=entry.steps) for entry in entries]
            for case, entries in saved.entries.items()
        }
        self._yields = Counter[str]()  # how many sequences each case's latest run added
        self.resumed = sum(map(len, self._entries.values()))

    def consider(self, case: str, trials: Sequence[tuple[str, Collection[int], int]]) -> int:
        """Each trial is its steps, blocks and count of changed lines. Returns how many it kept."""
        with self._lock:
            entries, kept = self._entries.setdefault(case, []), 0
            best = max((entry.changed_lines for entry in entries), default=0)
            for steps, blocks, changed in trials:
                if not self._blocks.issuperset(blocks) or changed > best:
                    entries.append(_Kept(steps=steps, changed_lines=changed))
                    kept, best = kept + 1, max(best, changed)
                self._blocks.update(blocks)
            entries.sort(key=lambda entry: bool(entry.changed_lines))  # and the oldest go first
            del entries[:-MAX_KEPT]
            self._yields[case] = kept
            return kept

    def note_reached(self, blocks: Collection[int]) -> None:
        with self._lock:
            self._blocks.update(blocks)

    def choose(self, case: str, dice: random.Random) -> list[str]:
        with self._lock:
            entries = self._entries.get(case, [])
            weights = [CHANGE_WEIGHT if entry.changed_lines else 1 for entry in entries]
            chosen = dice.choices(entries, weights, k=MAX_CHOSEN) if entries else []
        return [entry.steps for entry in chosen]

    def promise_of(self, case: str) -> float:
        """How much of the time it should get, beside the others."""
        with self._lock:
            reaches_change = any(entry.changed_lines for entry in self._entries.get(case, ()))
            return (1 + math.sqrt(self._yields[case])) * (CHANGE_WEIGHT if reaches_change else 1)

    def save(self) -> None:
        with self._lock:
            saved = _Saved(kernel=self._kernel, blocks=sorted(self._blocks), entries=self._entries)
            replace_file(self._path, saved.model_dump_json())
