"""The commands that boot several kernels against each other."""

import math
import shlex
import sys
from pathlib import Path
from typing import Any

import click

from faultfarm.cli import completion, options
from faultfarm.cli.output import print_comparison, print_json
from faultfarm.cli.settings import with_settings
from faultfarm.model.costs import COSTS
from faultfarm.model.defaults import DEFAULT_BUDGET, DEFAULT_COST_EFFECT, DEFAULT_MIN_EFFECT

_budget = click.option(
    "--budget",
    type=click.IntRange(0),
    default=DEFAULT_BUDGET,
    show_default=True,
    metavar="SECONDS",
    help="Stop measuring an architecture after this long, once the fewest rounds have run.",
)
_timed = click.option(
    "--timed", is_flag=True, help="Time the cases even under emulation, and count no costs."
)
DEFAULT_EFFECTS = (
    f"[default: {100 * DEFAULT_COST_EFFECT:g} for instructions and shared writes, "
    f"else {100 * DEFAULT_MIN_EFFECT:g}]"
)


def command_line() -> str:
    from faultfarm.kernel.source.origin import without_password

    return shlex.join(["faultfarm", *map(without_password, sys.argv[1:])])


@click.command()
@click.option(
    "--variant",
    "variants",
    multiple=True,
    metavar="'NAME: KERNEL options'",
    help=(
        "A kernel to compare. Give two or more; the first is the baseline. "
        "Options outside the variants apply to all variants."
    ),
)
@options.kernel
@options.where
@options.cases
@_budget
@click.option(
    "--min-effect",
    type=click.FloatRange(0, 1000),
    metavar="PERCENT",
    help=f"Do not report changes smaller than this.  {DEFAULT_EFFECTS}",
)
@_timed
@click.option(
    "--require-conclusive",
    is_flag=True,
    help="Exit with 3 if nothing is worse, but a cost or a time is inconclusive.",
)
@options.in_full
@options.always
@with_settings(leaving=["flavor", "suites", "keyword"])
def compare(
    variants: tuple[str, ...],
    budget: int,
    min_effect: float | None,
    timed: bool,
    require_conclusive: bool,
    in_full: bool,
    results: Path,
    as_json: bool,
    **given: Any,
) -> int:
    """Measure whether one kernel is faster or slower than another.

    Under emulation, it counts instructions and writes to shared cache lines. With KVM or in a
    lab, it measures times. For this command, the default flavour is perf, and the default suite
    is bench.
    """
    from faultfarm.archive.folders import Archive
    from faultfarm.cli.compare_variants import variant_requests
    from faultfarm.cli.display import showing_progress
    from faultfarm.compare import driver as engine
    from faultfarm.compare.schedule import MINIMUM, until_clear

    if min_effect is not None and math.isnan(min_effect):
        raise click.BadParameter("the value is not a number", param_hint="--min-effect")
    given |= {"usual_flavor": "perf", "suites": given["suites"] or ("bench",)}
    requests, archive = variant_requests(variants, given), Archive(results)
    if timed and COSTS in given["instruments"]:
        raise click.UsageError(f"give either --timed or --instrument {COSTS}")
    click.echo(MINIMUM, err=True)
    with showing_progress() as progress:
        comparison, _ = engine.compare(
            requests,
            until_clear(budget),
            archive,
            progress,
            command_line(),
            min_effect and min_effect / 100,
            timed=timed,
            require_conclusive=require_conclusive,
        )
    return print_comparison(comparison, archive, as_json=as_json, in_full=in_full)


@click.command()
@click.argument("names", metavar="[CLAIM]...", nargs=-1, shell_complete=completion.claims)
@options.where
@options.seed
@_budget
@_timed
@click.option("--list", "only_list", is_flag=True, help="List the claims without checking them.")
@options.always
def reproduce(
    names: tuple[str, ...],
    budget: int,
    timed: bool,
    only_list: bool,
    results: Path,
    as_json: bool,
    **given: Any,
) -> int:
    """Check the performance claims of five mailing-list postings."""
    from faultfarm.archive.folders import Archive
    from faultfarm.cli.display import showing_progress
    from faultfarm.compare import reproduce as engine
    from faultfarm.compare.claims import load_claims
    from faultfarm.compare.claims_text import claims_text
    from faultfarm.engine import requests

    claims = load_claims(names)
    if only_list:
        listed = {"claims": [claim.model_dump(mode="json") for claim in claims]}
        print_json(listed) if as_json else click.echo(claims_text(claims, []))
        return 0
    request, archive = requests.request(given), Archive(results)
    with showing_progress() as progress:
        how = (budget, archive, progress, command_line())
        answers = engine.reproduce(claims, request, *how, timed=timed)
    if as_json:
        print_json({"claims": [answer.model_dump(mode="json") for answer in answers]})
    else:
        click.echo(f"\n{claims_text(claims, answers)}")
    return engine.exit_status(claims, answers)


COMMANDS = (compare, reproduce)
