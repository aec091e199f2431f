"""CSV. No text in it is taken for a formula."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence

from faultfarm.model.comparison import Comparison
from faultfarm.model.describe import details_in
from faultfarm.model.run import Run
from faultfarm.system.text import strip_control_chars

_OF_A_RUN = "run arch case outcome seconds reason metric value unit timing"
_OF_A_COMPARISON = "arch variant case metric unit before after ratio low high verdict rounds timing"


def run_csv(run: Run) -> str:
    """A row for each case, followed by a row for each of its metrics."""
    return _csv(_OF_A_RUN.split(), _rows(run))


def _rows(run: Run) -> Iterator[Sequence[object]]:
    for result in run.results:
        case = [run.id, result.arch, result.id, result.outcome]
        reason = "\n".join([result.reason, *details_in(run, result)])
        yield [*case, result.seconds, reason, None, None, None, result.timing]
        for name, value in result.metrics.items():
            info = result.metric_info.get(name)
            is_time = info.kind == "time" if info else name.endswith("_us")
            timing = result.timing if is_time else None
            yield [*case, None, None, name, value, info and info.unit, timing]


def comparison_csv(comparison: Comparison) -> str:
    rows = (
        [m.arch, m.variant, m.case, m.name, m.unit, *numbers, m.verdict, m.rounds, m.timing]
        for m in comparison.comparisons
        for numbers in [(m.before, m.after, m.ratio, *m.interval)]
    )
    return _csv(_OF_A_COMPARISON.split(), rows)


def _csv(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(headings)
    writer.writerows([_inert(c) if isinstance(c, str) else c for c in row] for row in rows)
    return text.getvalue()


def _inert(text: str) -> str:
    text = strip_control_chars(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
