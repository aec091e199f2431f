"""The commands that add a run to the archive."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from faultfarm.cli import completion, lab, options
from faultfarm.cli.output import print_json, print_run, warn
from faultfarm.cli.settings import with_settings
from faultfarm.system.text import strip_control_chars

if TYPE_CHECKING:
    from faultfarm.archive.folders import Archive
    from faultfarm.model.request import Request


@click.command()
@options.kernel
@options.where
@options.cases
@options.schedule
@options.coverage
@options.only_run
@click.option("--each-commit", is_flag=True, help="Also build and boot after each patch.")
@click.option("--since", metavar="REV", help="Also build and boot each commit after REV.")
@options.submission
@options.always
@with_settings()
def run(results: Path, as_json: bool, **given: Any) -> int:
    """Build, boot and test a kernel, and archive the results."""
    from faultfarm.archive.folders import Archive
    from faultfarm.cli.display import showing_progress
    from faultfarm.engine import requests
    from faultfarm.engine import run as engine

    request, archive = requests.request(given), Archive(results)
    if given["each_commit"] or given["since"]:
        if given["dry_run"] or given["detach"]:
            raise click.UsageError(
                "--dry-run and --detach cannot be used with --each-commit or --since"
            )
        return _run_each_commit(request, given["since"], archive, as_json=as_json)
    if given["dry_run"]:
        return lab.print_jobs(request, as_json=as_json)
    if given["detach"]:
        return lab.detach(request, archive, as_json=as_json)
    with showing_progress() as progress:
        finished = engine.run(request, archive, progress)
    return print_run(finished, archive, as_json=as_json)


def _run_each_commit(
    request: "Request", since: str | None, archive: "Archive", *, as_json: bool
) -> int:
    from faultfarm.cli.display import showing_progress
    from faultfarm.engine.each_commit import run_each_commit
    from faultfarm.engine.multi_run import Unarchived, worst_of
    from faultfarm.model.run import EXIT_STATUS
    from faultfarm.report.text import document, summary

    unarchived = Unarchived()
    with showing_progress() as progress:
        runs = run_each_commit(request, since, archive, progress, unarchived)
    last, verdict = runs[-1][1], worst_of(each.verdict for _, each in runs)
    verdict = worst_of([verdict, "error"]) if unarchived.runs else verdict
    folder = None if last.id in unarchived.runs else archive.runs.folder(last.id)
    if as_json:
        commits = [{"subject": name, "run": r.id, "verdict": r.verdict} for name, r in runs]
        print_json(document(last, folder) | {"verdict": verdict, "commits": commits})
    else:
        click.echo(f"\n{summary(last, folder)}")
        lines = [f"  {each.verdict:5}  {each.id}  {subject}" for subject, each in runs]
        click.echo(
            strip_control_chars("\n".join(["", "Each commit:", *lines, f"The series: {verdict}"]))
        )
    for cause in unarchived.causes:
        warn(cause)
    return EXIT_STATUS[verdict]


@click.command()
@click.argument("name", metavar="RUN", shell_complete=completion.runs)
@options.arch
@options.keyword
@options.seed
@options.allow_unbuilt
@click.option(
    "--no-replay",
    is_flag=True,
    help="Run each failed case in full, instead of replaying the shortened form of its failure.",
)
@options.always
def rerun(
    name: str,
    no_replay: bool,
    allow_unbuilt: bool | None,
    results: Path,
    as_json: bool,
    **given: Any,
) -> int:
    """Repeat a run, with the same source, patches and seed."""
    from faultfarm.archive.folders import Archive
    from faultfarm.cli.display import showing_progress
    from faultfarm.engine import rerun as engine
    from faultfarm.kernel.variants import arch_names

    archive = Archive(results)
    earlier = archive.runs.load(archive.runs.find(name))
    given["arches"] = arch_names(given["arches"])
    changes = {key: value for key, value in given.items() if value not in (None, ())}
    if allow_unbuilt and earlier.request:
        changes["kernel"] = earlier.request.with_kernel(allow_unbuilt=True).kernel
    replay = not no_replay and "seed" not in changes
    with showing_progress() as progress:
        finished = engine.rerun(earlier, changes, archive, progress, replay=replay)
    return print_run(finished, archive, as_json=as_json)


@click.command()
@click.argument("logs", metavar="LOG...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--arch", help="The architecture, if the logs do not show it.")
@options.always
def ingest(logs: tuple[Path, ...], arch: str | None, results: Path, as_json: bool) -> int:
    """Import console, KTAP or LAVA logs into the archive."""
    from faultfarm.archive.folders import Archive
    from faultfarm.engine import ingest as engine
    from faultfarm.kernel.variants import find_arch

    archive = Archive(results)
    finished = engine.ingest(logs, archive, find_arch(arch).name if arch else None)
    return print_run(finished, archive, as_json=as_json)


COMMANDS = (run, rerun, ingest)
