"""Progress on standard error: live on a terminal, plain lines elsewhere."""

import os
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, suppress

from faultfarm.model.progress import Progress, Routine
from faultfarm.model.run import Result
from faultfarm.report.text import result_line
from faultfarm.system.text import strip_control_chars


class PlainProgress(Progress):
    def __init__(self, output_of: Sequence[str] = ()) -> None:
        self._output_of = output_of

    def output(self, subject: str, line: str) -> None:
        if self._output_of:
            with suppress(OSError):
                sys.stdout.write(
                    strip_control_chars(f"{subject:8} | " * (len(self._output_of) > 1) + line)
                    + "\n"
                )
                sys.stdout.flush()

    def doing(self, subject: str, activity: str | None) -> None:
        if activity:
            self._say(strip_control_chars(f"{subject:8} {activity}"))

    def routine(self, subject: str, activity: str, kind: Routine) -> None:
        if kind is not Routine.EACH_BOOT:
            self.doing(subject, activity)

    def result(self, result: Result) -> None:
        self._say(result_line(result))

    def _say(self, line: str) -> None:
        with suppress(OSError):  # a closed pipe or terminal must not cost the run
            sys.stderr.write(f"{line}\n")


def showing_progress(output_of: Sequence[str] = ()) -> AbstractContextManager[Progress]:
    """The cases' output is shown too, on standard output, if it is of these architectures."""
    is_dumb = not sys.stderr.isatty() or os.environ.get("TERM") in ("dumb", "unknown")
    if is_dumb or output_of:
        return nullcontext(PlainProgress(output_of))
    from faultfarm.cli.terminal import live_progress

    return live_progress()
