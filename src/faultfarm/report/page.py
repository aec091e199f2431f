"""A run's own page: one file that loads nothing."""

import gzip
import itertools
from pathlib import Path

import jinja2

from faultfarm.console.records import parse_record, unescape
from faultfarm.model import LogSpan, Result, Run, verdict_of
from faultfarm.report import common

MAX_TROUBLES = 50
MAX_ROWS = 2000
EXCERPT_LINES = 120
_FARTHEST_EXCERPT = 200_000  # lines into a log

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("faultfarm.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    finalize=lambda value: common.harmless(value) if type(value) is str else value,
)


def run_page(run: Run, folder: Path) -> str:
    troubles = [r for r in common.troubles(run) if not common.is_bystander(r)][:MAX_TROUBLES]
    rows: dict[str, dict[str, Result]] = {}
    for result in run.results:
        rows.setdefault(result.id, {})[result.arch] = result
    return _TEMPLATES.get_template("run.html").render(
        run=run,
        common=common,
        verdict_of=verdict_of,
        troubles=troubles,
        anchors={(r.arch, r.id): f"trouble-{n}" for n, r in enumerate(troubles, start=1)},
        rows=list(rows.items())[:MAX_ROWS],
        hidden_rows=max(0, len(rows) - MAX_ROWS),
        excerpt=lambda span: _excerpt(folder, span),
    )


def _excerpt(folder: Path, span: LogSpan) -> str:
    """The end of a case's part of the log, with records shown as the output they carry."""
    if span.last > _FARTHEST_EXCERPT:
        return ""
    start = max(span.first - 1, span.last - EXCERPT_LINES, 0)
    with gzip.open(folder / span.file, "rt", errors="replace", newline="\n") as log:
        lines = [line.rstrip()[:1000] for line in itertools.islice(log, start, span.last)]
    shown = []
    for line in lines:
        record = parse_record(line)
        if not record or record.kind in ("out", "part"):
            shown.append(unescape(record.text) if record else line)
    return "\n".join(shown)
