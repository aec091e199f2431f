"""A run's cases by architecture and target."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from faultfarm.model.run import Outcome, Result, Run, Verdict, verdict_of

MAX_CASES = 2000  # of a run, in its matrix and as static pages


class Cell(NamedTuple):
    outcome: Outcome
    link: str | None
    result: Result | None = None  # None if it is another run's


class Column(NamedTuple):
    arch: str
    target: str
    verdict: Verdict
    cell: Callable[[str], Cell | None]  # for a case
    other_run: str | None = None


def own_columns(run: Run, link: Callable[[Result], str | None]) -> Iterator[Column]:
    target = run.request.target if run.request else ""
    for arch in run.arches:
        results = run.results_on(arch)
        # If a log names a case twice, the more severe result counts.
        worst = {r.id: r for r in sorted(results, key=lambda result: result.outcome.severity)}

        def cell(case: str, worst: dict[str, Result] = worst) -> Cell | None:
            result = worst.get(case)
            return Cell(result.outcome, link(result), result) if result else None

        yield Column(arch, target, verdict_of(results), cell)


class Matrix:
    def __init__(self, run: Run, columns: list[Column]) -> None:
        cases = list(dict.fromkeys(result.id for result in run.results))
        self.columns, self.hidden = columns, max(0, len(cases) - MAX_CASES)
        self.rows = [(case, [c.cell(case) for c in columns]) for case in cases[:MAX_CASES]]
