"""A run's change, with each line marked, as far as a page can show it."""

from pathlib import Path
from typing import NamedTuple

from faultfarm.archive.folders import file_in
from faultfarm.errors import InputError
from faultfarm.model.coverage import MARKED_FILE, MarkedChange, MarkedLine
from faultfarm.model.run import Run

MAX_LINES = 3000


class ShownChange(NamedTuple):
    files: dict[str, list[MarkedLine]]
    lines_left_out: int = 0
    problem: str = ""


def shown_change(run: Run, folder: Path) -> ShownChange:
    """Files in which something did not run come first."""
    if not run.coverage or run.coverage.changed.lines is None:
        return ShownChange({})
    try:
        marked = MarkedChange.model_validate_json(file_in(folder, MARKED_FILE).read_bytes()).files
    except (InputError, OSError, ValueError):
        return ShownChange({}, problem=f"{MARKED_FILE} is missing or damaged")
    lacking = {text.rpartition(":")[0] for text in run.coverage.changed.not_run}
    files, room = {}, MAX_LINES
    for name in sorted(marked, key=lambda name: name not in lacking):
        if room > 0:
            files[name] = marked[name][:room]
        room -= len(marked[name])
    return ShownChange(files, max(0, -room))
