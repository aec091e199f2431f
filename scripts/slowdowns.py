"""Measure which slowed kernels `compare` calls worse, and what it names as the cause."""

from pathlib import Path
from typing import Any

import click

from faultfarm.archive.folders import Archive
from faultfarm.cli import options, run_command
from faultfarm.cli.comparisons import command_line
from faultfarm.compare.driver import compare
from faultfarm.compare.schedule import until_clear
from faultfarm.compare.wording import answers
from faultfarm.engine import requests
from faultfarm.kernel.source.patches import patch_files
from faultfarm.model.defaults import DEFAULT_BUDGET
from faultfarm.model.progress import Progress


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@options.kernel
@options.where
@options.cases
@options.archive
def slowdowns(folder: Path, results: Path, **given: Any) -> int:
    """Compare each patch in FOLDER with no patch (default: on x86_64). Fails if one is missed."""
    defaults = {"flavor": "perf", "suites": ("bench",), "arches": ("x86_64",)}
    base = requests.request(given | {key: given[key] or value for key, value in defaults.items()})
    missed = 0
    for patch in patch_files(folder):
        slowed = base.with_kernel(patches=(*base.kernel.patches, str(patch.absolute())))
        how = (until_clear(DEFAULT_BUDGET), Archive(results), Progress(), command_line())
        done, _ = compare({"base": base, "new": slowed}, *how)
        worse = [m for m in done.comparisons if m.verdict == "worse"]
        missed += not worse
        seconds = sum(each.seconds for each in done.rounds)
        click.echo(f"{patch.stem} ({done.id}, {seconds:.0f} s of rounds): {answers(done)[0]}")
        click.echo(f"  worse: {', '.join(sorted({m.name for m in worse})) or 'nothing'}")
    return int(missed > 0)


if __name__ == "__main__":
    run_command(slowdowns)
