"""The commands that only read."""

import re
from pathlib import Path

import click

from faultfarm.archive.ids import newest_first
from faultfarm.cli import completion, options
from faultfarm.cli.output import print_comparison, print_json, print_run, warn
from faultfarm.errors import InputError
from faultfarm.report import exports
from faultfarm.report.listing import read_row
from faultfarm.system.text import strip_control_chars

_OTHER_KINDS = ("pushes", "comparisons", "bisections")


@click.command("list")
@click.option(
    "-n",
    "--limit",
    type=click.IntRange(0),
    default=30,
    help="List at most this many of each kind; 0 lists all.  [default: 30]",
)
@options.always
def list_runs(limit: int, results: Path, as_json: bool) -> None:
    """List the archive's runs, newest first, and then its pushes, comparisons and bisections."""
    ids, rows = newest_first(results / "runs"), []
    for run_id in ids[: limit or None]:
        try:
            row = read_row(results, run_id)
        except InputError as error:
            warn(str(error))
            continue
        rows.append(row.document(run_id))
        if not as_json:
            click.echo(row.line(run_id))
    others = {kind: _other_rows(results, kind, limit) for kind in _OTHER_KINDS}
    if as_json:
        print_json({"runs": rows, "total": len(ids), **others})
        return
    if not ids:
        click.echo(f"no runs in {results.absolute()}", err=True)
    elif 0 < limit < len(ids):
        click.echo(f"{len(ids) - limit} older runs: see them with --limit 0", err=True)
    for kind in filter(others.get, others):
        lines = [
            "{id}  {state:9}  {title}  {detail}".format(**row).rstrip() for row in others[kind]
        ]
        click.echo(strip_control_chars("\n".join(["", f"{kind.capitalize()}:", *lines])))


def _other_rows(results: Path, kind: str, limit: int) -> list[dict[str, str]]:
    if not (ids := newest_first(results / kind)):
        return []
    from faultfarm.archive.folders import Archive
    from faultfarm.archive.index.entry_summary import summarize_entry

    rows = []
    for entry_id in ids[: limit or None]:
        try:
            found = summarize_entry(kind, Archive(results).collections[kind].load(entry_id), "")
        except InputError as error:
            warn(str(error))
            continue
        keys = ("id", "started", "state", "title", "detail")
        rows.append({key: getattr(found, key) for key in keys})
    if 0 < limit < len(ids):
        click.echo(f"{len(ids) - limit} older {kind}: see them with --limit 0", err=True)
    return rows


@click.command()
@click.argument("name", metavar="RUN", shell_complete=completion.runs)
@options.in_full
@options.always
def show(name: str, in_full: bool, results: Path, as_json: bool) -> None:
    """Show an archived run, comparison or bisection.

    RUN is an id, the start or end of an id, or "latest".
    """
    from faultfarm.archive.folders import Archive
    from faultfarm.report.text import result_line

    archive = Archive(results)
    collection, entry_id = archive.find(name)
    entry = collection.load(entry_id)
    if collection is archive.runs:
        if not as_json:
            click.echo(
                "\n".join(
                    [strip_control_chars(entry.command), "", *map(result_line, entry.results)]
                )
            )
        print_run(entry, archive, as_json=as_json)
    elif collection is archive.comparisons:
        print_comparison(entry, archive, as_json=as_json, in_full=in_full)
    elif as_json:
        print_json({collection.noun: entry_id, **entry.model_dump(mode="json", exclude={"id"})})
    else:
        click.echo(exports.export(entry, "mail", archive), nl=False)


@click.command()
@click.argument("name", metavar="RUN", shell_complete=completion.runs)
@click.option(
    "--format",
    "form",
    type=click.Choice(exports.FORMATS, case_sensitive=False),
    default="junit",
    help="The output format.  [default: junit]",
)
@click.option(
    "--origin",
    default=exports.DEFAULT_ORIGIN,
    show_default=True,
    help="For --format kcidb: the name of your lab in KernelCI.",
)
@options.always
def export(name: str, form: str, origin: str, results: Path, as_json: bool) -> None:
    """Print a run in another tool's format.

    A comparison can be printed as csv or mail.
    """
    from faultfarm.archive.folders import Archive

    if not re.fullmatch(r"[a-z0-9_]+", origin):
        raise click.BadParameter("the name may contain only a-z, 0-9 and _", param_hint="--origin")
    archive = Archive(results)
    collection, entry_id = archive.find(name)
    text = exports.export(collection.load(entry_id), form, archive, origin)
    if as_json:
        print_json({collection.noun: entry_id, "format": form, "text": text})
    else:
        click.echo(text, nl=False)


@click.command()
@click.argument("names", metavar="[NAME|FILE]...", nargs=-1)
@options.always
def suites(names: tuple[str, ...], results: Path, as_json: bool) -> None:
    """List the suites and their cases, or check a suite file."""
    from faultfarm.suites.load import built_in_names, load_suites

    loaded = load_suites(names or built_in_names())
    cases = [(suite.id_of(case), case) for suite in loaded for case in suite.cases]
    if as_json:
        print_json(
            {"cases": [{"id": name, **case.model_dump(mode="json")} for name, case in cases]}
        )
    else:
        click.echo(
            "\n".join(
                strip_control_chars(f"{name:36} {case.about}".rstrip()) for name, case in cases
            )
        )


COMMANDS = (list_runs, show, export, suites)
