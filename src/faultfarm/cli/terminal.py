"""Progress on a terminal."""

import io
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from rich import progress as bars
from rich.console import Console
from rich.table import Column
from rich.text import Text

from faultfarm.model.progress import Progress
from faultfarm.model.run import Outcome, Result
from faultfarm.report.text import result_line
from faultfarm.system.text import strip_control_chars

_STYLES = {Outcome.PASS: "green", Outcome.SKIP: "dim", Outcome.FAIL: "red", Outcome.TIMEOUT: "red"}


class LiveProgress(Progress):
    def __init__(self, live: bars.Progress) -> None:
        self._live = live
        self._rows: dict[str, bars.TaskID] = {}
        self._lock = threading.Lock()

    def doing(self, subject: str, activity: str | None) -> None:
        with self._lock:
            if subject not in self._rows:
                self._rows[subject] = self._live.add_task("", detail="")
        description = strip_control_chars(f"{subject:8} {activity}")
        self._live.reset(
            self._rows[subject], description=description, visible=bool(activity), detail=""
        )

    def detail(self, subject: str, text: str) -> None:
        if subject in self._rows:
            self._live.update(self._rows[subject], detail=strip_control_chars(text[:60]))

    def result(self, result: Result) -> None:
        line = Text(result_line(result))
        line.stylize(_STYLES.get(result.outcome, "yellow"), 9, 17)
        self._live.console.print(line, no_wrap=True, overflow="ellipsis")


class _Terminal(io.FileIO):
    """A terminal that has been closed must not cost the run."""

    def write(self, data: Any, /) -> int:
        with suppress(OSError):
            return super().write(data)
        return len(data)


@contextmanager
def live_progress() -> Iterator[Progress]:
    terminal = _Terminal(sys.stderr.fileno(), "w", closefd=False)
    file = io.TextIOWrapper(io.BufferedWriter(terminal), sys.stderr.encoding, "replace")
    console = Console(file=file, highlight=False)
    columns = (
        bars.SpinnerColumn(),
        bars.TimeElapsedColumn(),
        bars.TextColumn("{task.description}", markup=False),
        bars.TextColumn(
            "{task.fields[detail]}", "dim", markup=False, table_column=Column(no_wrap=True)
        ),
    )
    with bars.Progress(*columns, console=console, transient=True, refresh_per_second=4) as live:
        yield LiveProgress(live)
