"""The `hunt` command."""

from pathlib import Path
from typing import Any

import click

from faultfarm.cli import options
from faultfarm.cli.output import print_run
from faultfarm.cli.settings import with_settings

MAX_MINUTES = 7 * 24 * 60


def _minutes(_context: click.Context, _option: click.Parameter, minutes: float) -> float:
    if not 0 < minutes <= MAX_MINUTES:  # which also refuses "nan"
        raise click.BadParameter(f"it must be more than 0 and at most {MAX_MINUTES}")
    return minutes


@click.command()
@options.kernel
@options.where
@click.option(
    "--minutes",
    type=float,
    required=True,
    callback=_minutes,
    metavar="N",
    help="How long to search, once the kernels are built.",
)
@options.keyword
@options.seed
@options.coverage
@click.option("--fresh", is_flag=True, help="Forget the sequences that earlier hunts have kept.")
@options.always
@with_settings(leaving=["keyword"])
def hunt(minutes: float, fresh: bool, results: Path, as_json: bool, **given: Any) -> int:
    """Search for bugs, guided by coverage, and write a reproducer for each."""
    from faultfarm.archive.folders import Archive
    from faultfarm.cli.display import showing_progress
    from faultfarm.engine import requests
    from faultfarm.hunt import driver

    archive = Archive(results)
    with showing_progress() as progress:
        finished = driver.hunt(requests.request(given), minutes, archive, progress, fresh=fresh)
    return print_run(finished, archive, as_json=as_json)
