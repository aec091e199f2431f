"""What commands print on standard output."""

import json
import sys
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from faultfarm.archive import Archive
    from faultfarm.model import Run


def print_json(document: object) -> None:
    json.dump(document, sys.stdout, indent=1)
    click.echo()


def print_run(run: "Run", archive: "Archive", *, as_json: bool) -> int:
    """Returns the exit status for the run's verdict."""
    from faultfarm.model import EXIT_STATUS
    from faultfarm.report import text

    if as_json:
        print_json(text.document(run, archive.folder(run.id)))
    else:
        click.echo(f"\n{text.summary(run, archive.folder(run.id))}")
    return EXIT_STATUS[run.verdict]
