"""Spend effort where the change is: its cases go first, and run again with new seeds."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from faultfarm.engine.coverage.changed_lines import ChangedLines, CountedLines
from faultfarm.engine.coverage.reach import FileReach
from faultfarm.instruments.base import SourceLines
from faultfarm.model.run import Outcome, Result
from faultfarm.suites.plan import Planned

BOOT_SECONDS = 1.5  # what a further boot is taken to cost
FEW_CASES = 0.25  # a line that a larger share of the cases runs gets enough effort already


def change_first(plan: Sequence[Planned], change: ChangedLines, arch: str) -> list[Planned]:
    """A deterministic guest keeps its order, or what it does would depend on earlier runs."""
    scores = Counter[str]()
    for name, hunks in change.hunks.items():
        reach = FileReach(name, change.texts[name])
        lines = [(sign, number) for hunk in hunks for sign, number, _ in hunk.lines]
        edited = [number for sign, number in lines if sign != " "]
        scores.update(reach.cases_reaching(arch, edited))
        scores.update(reach.cases_reaching(arch, [number for _, number in lines]))
        suites = reach.suites_entering(edited)
        scores.update(planned.id for planned in plan if planned.id.partition("/")[0] in suites)
    best_of_guest = Counter[object]()
    for planned in plan:
        best_of_guest[planned.guest] = max(best_of_guest[planned.guest], scores[planned.id])
    return sorted(
        plan, key=lambda p: -(best_of_guest[p.guest] if p.guest.deterministic else scores[p.id])
    )


def extra_boots(
    plan: Sequence[Planned],
    results: Mapping[str, Result],
    lines: SourceLines,
    counted: CountedLines,
    percent: int,
) -> Iterator[list[Planned]]:
    """The cases of each further boot, within this share of the time that the plan took."""
    seconds = {
        planned.id: results[planned.id].seconds or 0
        for planned in plan
        if planned.id in results and results[planned.id].outcome is Outcome.PASS
    }
    worth: dict[str, float] = {}
    for name, line in counted.each():
        cases = lines[name].cases[line].intersection(seconds)
        if len(cases) <= max(1, FEW_CASES * len(seconds)):
            worth |= {case: worth.get(case, 0) + 1 / len(cases) for case in cases}
    # A case that races nothing would only do the same again.
    wanted = [p for p in plan if p.id in worth and not p.case.shares_cores and not p.guest.timed]
    rounds, budget = Counter[str](), sum(seconds.values()) * percent / 100
    while True:
        boot: list[Planned] = []
        budget -= BOOT_SECONDS
        for planned in sorted(wanted, key=lambda p: (rounds[p.id], -worth[p.id])):
            if seconds[planned.id] <= budget and planned.guest == [*boot, planned][0].guest:
                boot.append(planned)
                budget -= seconds[planned.id]
        if not boot:
            return
        rounds.update(planned.id for planned in boot)
        yield boot
