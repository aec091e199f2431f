"""Bisections of made-up kernels in a real git history, through the real search and its odds.

Run as a program, it prints the table in docs/reference/statistics.md.
"""

import random
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from faultfarm.bisect.failure import FailureJudge
from faultfarm.bisect.history import History
from faultfarm.bisect.judge import Limits
from faultfarm.bisect.search import search
from faultfarm.model.bisection import Question
from faultfarm.model.probe import CrashSummary, Probe
from faultfarm.model.run import Result

CASE = "any/case"


class RememberingHistory(History):
    """git gives the same answer to the same question, and a simulation asks thousands."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.answers = {}

    def midpoint(self, suspects, skipped):
        key = tuple(suspects), frozenset(skipped)
        if key not in self.answers:
            self.answers[key] = super().midpoint(suspects, skipped)
        return self.answers[key]


def make_history(folder):
    """64 commits after the good one. 30 to 41 fork from 10, and 42 merges them."""
    stream = ""
    for number in range(65):
        parents = {0: [], 30: [10], 42: [29, 41]}.get(number, [number - 1])
        stream += f"commit refs/heads/main\nmark :{number + 1}\ncommitter - <> {number} +0000\n"
        stream += f"data <<END\n{number}\nEND\n"
        stream += "".join(
            f"{w} :{p + 1}\n" for w, p in zip(("from", "merge"), parents, strict=False)
        )
    git = ["git", "-C", folder]
    subprocess.run([*git, "init", "-q", "--bare", "-b", "main"], check=True)
    subprocess.run([*git, "fast-import", "--quiet"], input=stream, text=True, check=True)
    ids = subprocess.check_output([*git, "rev-list", "--reverse", "main"], text=True).split()
    return RememberingHistory(Path(folder), ids[0], ids[-1]), ids


def result(name, outcome, reason=""):
    return Result(id=name, arch="any", outcome=outcome, reason=reason)


@dataclass
class World:
    """A CommitTester. Kernels that contain the culprit fail at `rate`."""

    history: History
    culprit: str
    rate: float
    dice: random.Random
    unbuildable: set = field(default_factory=set)
    crashing: set = field(default_factory=set)  # for another reason, in half of their boots
    lab_faults: float = 0
    boots: int = 0

    def build(self, commit):
        if commit in self.unbuildable:
            return Probe(results=[result("build", "fail", "error: no")])
        return Probe(kernel=commit, results=[result("build", "pass")])

    def boot(self, commit):
        self.boots += 1
        if self.dice.random() < self.lab_faults:
            return Probe(kernel=commit, results=[result(CASE, "error")], is_lab_fault=True)
        if commit in self.crashing and self.dice.random() < 0.5:
            splat = CrashSummary(case=CASE, kind="oops", title="oops in elsewhere")
            return Probe(kernel=commit, results=[result(CASE, "fail")], splats=[splat])
        return Probe(kernel=commit, results=[self.outcome(commit)])

    def outcome(self, commit):
        if self.culprit in self.history.reach(commit) and self.dice.random() < self.rate:
            return result(CASE, "fail", f"lost a write at {self.dice.getrandbits(32):#x}")
        return result(CASE, "pass")


def candidates(judge):
    """And whether a lone one is sure enough to be named."""
    while (is_found := judge.seek()) is None:
        pass
    if not is_found:
        return [], False
    judge.confirm_ends()
    if not (found := search(judge)).suspects:
        return [], False
    commits, confidence = judge.conclude(found)
    return commits, len(commits) == 1 and confidence >= judge.limits.confidence


def simulate(history, ids, seed, rate, **troubles):
    """One of "right", "wrong" and "undecided"; and the number of boots."""
    dice = random.Random(seed)
    world = World(history, dice.choice(ids[1:]), rate or dice.uniform(0.1, 0.9), dice, **troubles)
    commits, is_named = candidates(FailureJudge(history, world, Limits(), Question(case=CASE)))
    if not is_named:
        return "undecided", world.boots
    return "right" if commits == [world.culprit] else "wrong", world.boots


def troubles_of(ids):
    return {"unbuildable": {*ids[19:23]}, "crashing": {*ids[47:53]}, "lab_faults": 0.001}


if __name__ == "__main__":
    print("| Failure rate | History | Correct | Undecided | Wrong | Median boots |")
    print("|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as folder:
        history, ids = make_history(folder)
        for rate, is_troubled in [
            (1, False),
            (0.3, False),
            (0.1, False),
            (None, False),
            (None, True),
        ]:
            troubles = troubles_of(ids) if is_troubled else {}
            runs = [simulate(history, ids, seed, rate, **troubles) for seed in range(1000)]
            answers, boots = zip(*runs, strict=True)
            cells = [
                f"{rate:.0%}" if rate else "10% to 90%",
                "troubled" if is_troubled else "clean",
            ]
            cells += [*map(answers.count, ("right", "undecided", "wrong")), sorted(boots)[500]]
            print("|", " | ".join(map(str, cells)), "|", flush=True)
