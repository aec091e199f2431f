"""A run as the body of a mail: plain text of 72 columns, but for traces and commands."""

from collections.abc import Iterator

from faultfarm.model.describe import describe_source
from faultfarm.model.describe_coverage import headline, with_caveat
from faultfarm.model.run import Run
from faultfarm.report.text import VERDICTS, Verbatim, trouble_lines, verdict_lines
from faultfarm.system.formatting import wrapped
from faultfarm.system.text import strip_control_chars


def mail_text(run: Run) -> str:
    lines = wrapped(with_caveat(f"{VERDICTS[run.verdict]}: {describe_source(run)}", run.coverage))
    if run.source and run.source.commit:
        lines += wrapped(f'commit {run.source.commit[:12]} ("{run.source.subject}")')
    coverage = wrapped(headline(run.coverage))
    parts = [lines, verdict_lines(run), coverage, _wrapped_troubles(run), _method(run)]
    text = "\n\n".join(filter(None, ("\n".join(part).rstrip() for part in parts)))
    return strip_control_chars(f"{text}\n")


def _wrapped_troubles(run: Run) -> Iterator[str]:
    for text in trouble_lines(run):
        for line in text.splitlines() or [""]:
            indent = len(line) - len(line.lstrip())
            is_prose = line and indent <= 4 and not isinstance(text, Verbatim)
            yield from wrapped(line.strip(), indent) if is_prose else [line]


def _method(run: Run) -> Iterator[str]:
    for note in run.notes:
        yield from wrapped(f"note: {note}")
    machines = {boot.arch: f"{boot.machine}, {boot.timing}" for boot in run.boots}
    for build in run.builds:
        yield from wrapped(f"{build.arch}: {build.compiler}; {machines.get(build.arch, 'no boot')}")
    yield from wrapped(f"Run {run.id}, {run.started:%Y-%m-%d %H:%M} UTC:")
    yield f"  {run.command}"
