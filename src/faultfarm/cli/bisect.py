"""The command that finds the commit at fault."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from faultfarm.cli import options
from faultfarm.cli.comparisons import DEFAULT_EFFECTS, command_line
from faultfarm.cli.output import print_json
from faultfarm.cli.settings import with_settings
from faultfarm.errors import InputError
from faultfarm.model.defaults import default_effect

if TYPE_CHECKING:
    from faultfarm.archive.folders import Archive
    from faultfarm.model.bisection import Bisection, Question


def _fraction(
    _context: click.Context, _option: click.Parameter, percent: float | None
) -> float | None:
    if percent is None:
        return None
    if math.isnan(percent):
        raise click.BadParameter("the value is not a number")
    return percent / 100


@click.command()
@click.option(
    "--good", required=True, metavar="REV", help="A commit that does not have the regression."
)
@click.option("--bad", required=True, metavar="REV", help="A later commit that has the regression.")
@click.option(
    "--case",
    metavar="ID|build|boot",
    help="Bisect a failure of this case, of the build or of the boot.",
)
@click.option("--crash", metavar="TEXT", help="Bisect the crash whose title contains TEXT.")
@click.option(
    "--metric", metavar="CASE:NAME", help="Bisect a regression of this metric or counter."
)
@click.option(
    "--any-failure",
    is_flag=True,
    help="Count every failure of the case as bad, even if the reason differs.",
)
@click.option(
    "--skipped", is_flag=True, help="Bisect a --case that used to run and is now skipped."
)
@click.option(
    "--confidence",
    type=click.FloatRange(50, 100, max_open=True),
    default=99.5,
    show_default=True,
    callback=_fraction,
    metavar="PERCENT",
    help="The confidence needed to name a commit as the culprit.",
)
@click.option(
    "--max-boots",
    type=click.IntRange(10),
    default=100,
    show_default=True,
    metavar="N",
    help=(
        "Boot each kernel at most N times. "
        "The bad commit must show the regression within N/5 boots."
    ),
)
@click.option(
    "--min-effect",
    type=click.FloatRange(0, 1000),
    callback=_fraction,
    metavar="PERCENT",
    help=f"The smallest change of a metric that counts as a regression.  {DEFAULT_EFFECTS}",
)
@click.option(
    "--afresh",
    is_flag=True,
    help="Start from the beginning; do not resume an interrupted bisection.",
)
@options.kernel
@options.where
@options.cases
@options.schedule
@options.always
@with_settings(leaving=["flavor", "suites", "keyword", "rev"])
def bisect(results: Path, as_json: bool, **given: Any) -> int:
    """Find the commit that broke a case, or made a metric worse.

    The exit status is 1 if faultfarm names a culprit, and 3 if it cannot. The first part of the
    case's id selects the suite. For a metric, the default flavour is perf.
    """
    from faultfarm.archive.folders import Archive
    from faultfarm.bisect import driver as engine
    from faultfarm.bisect.judge import Limits
    from faultfarm.cli.display import showing_progress
    from faultfarm.engine import requests

    if given["rev"] or not given["source"]:
        raise InputError("bisect needs a git tree or URL as --source, and does not accept --rev")
    question, archive = _question(given), Archive(results)
    if question.case and "/" in question.case:
        given["suites"] = given["suites"] or (question.case.partition("/")[0],)
    if question.metric:
        given["usual_flavor"] = "perf"
    task = engine.Task(
        requests.request(given),
        given["good"].strip(),
        given["bad"].strip(),
        question,
        Limits(given["confidence"], given["max_boots"]),
        command_line(),
        keeps_seed=given["seed"] is not None,
        afresh=given["afresh"],
    )
    with showing_progress() as progress:
        bisection = engine.bisect(task, archive, progress)
    return print_bisection(bisection, archive, as_json=as_json)


def _question(given: dict[str, Any]) -> "Question":
    from faultfarm.model.bisection import Question

    case, crash, metric = (
        (given[key] or "").strip() or None for key in ("case", "crash", "metric")
    )
    if bool(metric) == bool(case or crash):
        raise InputError(
            "give either --case or --crash (for a failure), or --metric (for a metric)"
        )
    if given["skipped"] and (crash or not case):
        raise InputError("--skipped needs --case, and cannot be used with --crash")
    if not metric:
        how = {key: given[key] for key in ("any_failure", "skipped")}
        return Question(case=case, crash=crash, **how)
    case, _, name = metric.rpartition(":")
    if "/" not in case or not name:
        raise InputError(f"--metric {metric!r} must be CASE:NAME, such as bench/cow:instructions")
    effect = default_effect(name) if given["min_effect"] is None else given["min_effect"]
    return Question(case=case, metric=name, min_effect=effect)


def print_bisection(bisection: "Bisection", archive: "Archive", *, as_json: bool) -> int:
    from faultfarm.bisect.text import bisection_text
    from faultfarm.model.run import EXIT_STATUS

    folder = archive.bisections.folder(bisection.id)
    if as_json:
        fields = bisection.model_dump(mode="json", exclude={"id"})
        fields["candidates"] = [commit.id for commit in bisection.candidates]
        print_json({"bisection": bisection.id, "folder": str(folder), **fields})
    else:
        click.echo(err=True)
        click.echo(bisection_text(bisection))
        cost = f"{bisection.boots} boots, {bisection.seconds:.0f} s"
        click.echo(f"\nbisection {bisection.id}, {cost}: {folder}", err=True)
    return EXIT_STATUS[bisection.verdict]


COMMANDS = (bisect,)
