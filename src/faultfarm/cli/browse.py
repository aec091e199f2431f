"""The commands that only read."""

from pathlib import Path

import click

from faultfarm.cli import options
from faultfarm.cli.output import print_comparison, print_json, print_run
from faultfarm.errors import InputError


@click.command("list")
@click.option("-n", "--limit", type=click.IntRange(0), default=30, help="0 for all.  [default: 30]")
@options.always
def list_runs(limit: int, results: Path, as_json: bool) -> None:
    """List the archive's runs, newest first."""
    from faultfarm.archive import Archive
    from faultfarm.report.common import describe_source
    from faultfarm.report.text import listing_line

    archive = Archive(results)
    ids, rows = archive.runs.ids(), []
    for run_id in ids[: limit or None]:
        try:
            run = archive.runs.load(run_id)
        except InputError as error:
            click.echo(f"faultfarm: {error}", err=True)
            continue
        row = run.model_dump(mode="json", include={"started", "seconds", "verdict"})
        rows.append({"run": run.id, **row, "arches": run.arches, "source": describe_source(run)})
        if not as_json:
            click.echo(listing_line(run))
    if as_json:
        print_json({"runs": rows, "total": len(ids)})
    elif not ids:
        click.echo(f"no runs in {archive.root}", err=True)
    elif 0 < limit < len(ids):
        click.echo(f"{len(ids) - limit} older runs: see them with --limit 0", err=True)


@click.command()
@click.argument("name", metavar="RUN")
@options.in_full
@options.always
def show(name: str, in_full: bool, results: Path, as_json: bool) -> None:
    """Show a run or a comparison: its id, the start or end of its id, or "latest"."""
    from faultfarm.archive import Archive
    from faultfarm.report.common import harmless
    from faultfarm.report.text import result_line

    archive = Archive(results)
    if archive.comparisons.matches(name) and not archive.runs.matches(name):
        comparison = archive.comparisons.load(archive.comparisons.find(name))
        print_comparison(comparison, archive, as_json=as_json, in_full=in_full)
        return
    run = archive.runs.load(archive.runs.find(name))
    if not as_json:
        click.echo("\n".join([harmless(run.command), "", *map(result_line, run.results)]))
    print_run(run, archive, as_json=as_json)


@click.command()
@click.argument("name", metavar="RUN")
@click.option(
    "--format", "form", type=click.Choice(["junit"], case_sensitive=False), default="junit"
)
@options.always
def export(name: str, form: str, results: Path, as_json: bool) -> None:
    """Print a run in another tool's format."""
    from faultfarm.archive import Archive
    from faultfarm.report.junit import junit_xml

    archive = Archive(results)
    run = archive.runs.load(archive.runs.find(name))
    if as_json:
        print_json({"run": run.id, "format": form, "text": junit_xml(run)})
    else:
        click.echo(junit_xml(run), nl=False)


@click.command()
@click.argument("names", metavar="[NAME|FILE]...", nargs=-1)
@options.always
def suites(names: tuple[str, ...], results: Path, as_json: bool) -> None:
    """List the suites and their cases, or check a suite file."""
    from faultfarm.report.common import harmless
    from faultfarm.suites.load import built_in_names, load_suites

    loaded = load_suites(names or built_in_names())
    cases = [(suite.id_of(case), case) for suite in loaded for case in suite.cases]
    if as_json:
        print_json(
            {"cases": [{"id": name, **case.model_dump(mode="json")} for name, case in cases]}
        )
    else:
        click.echo("\n".join(harmless(f"{name:36} {case.about}".rstrip()) for name, case in cases))


COMMANDS = (list_runs, show, export, suites)
