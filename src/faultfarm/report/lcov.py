"""A run's coverage as an lcov tracefile, which the run wrote when it measured the lines."""

from pathlib import Path

from faultfarm.archive.folders import file_in
from faultfarm.errors import InputError
from faultfarm.model.coverage import LCOV_FILE
from faultfarm.model.run import Run
from faultfarm.system.files import read_bytes

MAX_MIB = 512


def lcov_text(run: Run, folder: Path) -> str:
    coverage = run.coverage
    if not coverage or (coverage.changed.lines is None and not coverage.files):
        causes = "; ".join(dict.fromkeys(coverage.not_measured.values())) if coverage else ""
        advice = causes or "a run measures it if it has a change, or with --coverage all"
        raise InputError(f"run {run.id} has no coverage: {advice}")
    return read_bytes(file_in(folder, LCOV_FILE), MAX_MIB).decode(errors="replace")
