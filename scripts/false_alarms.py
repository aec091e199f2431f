"""Compare a kernel with itself, again and again. Every change that is reported is a false alarm."""

import random
import statistics
from pathlib import Path
from typing import Any

import click

from faultfarm.archive.folders import Archive
from faultfarm.cli import options, run_command
from faultfarm.cli.comparisons import command_line
from faultfarm.compare.driver import compare
from faultfarm.compare.schedule import until_clear
from faultfarm.compare.statistics import ALPHA
from faultfarm.engine import requests
from faultfarm.errors import FarmError
from faultfarm.model.defaults import DEFAULT_BUDGET
from faultfarm.model.progress import Progress
from faultfarm.model.request import Request
from faultfarm.suites.load import load_suites
from faultfarm.suites.plan import plan_suite
from faultfarm.suites.select import matcher


def _case_ids(request: Request) -> list[str]:
    plans = (plan_suite(suite, request) for suite in load_suites(request.suites))
    return list(filter(matcher(request.keyword), (p.id for plan in plans for p in plan)))


@click.command()
@click.option("--comparisons", "count", type=click.IntRange(1), default=20)
@click.option(
    "--each",
    type=click.IntRange(1),
    help="The number of cases in each comparison. Each comparison takes the next cases.",
)
@click.option("--budget", type=click.IntRange(0), default=DEFAULT_BUDGET)
@options.kernel
@options.where
@options.cases
@options.archive
def false_alarms(count: int, each: int | None, budget: int, results: Path, **given: Any) -> int:
    """Fails if more comparisons report a change than the stated error rate allows."""
    given |= {"flavor": given["flavor"] or "perf", "suites": given["suites"] or ("bench",)}
    first = requests.request(given)
    ids = _case_ids(first)
    random.Random(first.seed).shuffle(ids)
    each, alarms = each or len(ids), 0
    for number in range(count):
        hand = {ids[(number * each + offset) % len(ids)] for offset in range(each)}
        request = first.model_copy(update={"seed": first.seed + number})
        done, _ = compare(
            {"one": request, "other": request},
            until_clear(budget),
            Archive(results),
            Progress(),
            command_line(),
            is_wanted=hand.__contains__,
        )
        if any(variant.verdict != "pass" for variant in done.variants) or not done.comparisons:
            raise FarmError(f"the kernel did not pass: faultfarm show {done.id}")
        changed = [m.metric for m in done.comparisons if m.verdict in ("better", "worse")]
        alarms += bool(changed)
        rounds = statistics.median(m.rounds for m in done.comparisons if not m.is_counter)
        click.echo(
            f"{done.id} {done.seconds:4.0f} s, {len(done.comparisons)} metrics, "
            f"{rounds:.0f} rounds: {', '.join(changed) or 'no change'}"
        )
    click.echo(f"{alarms} of {count} comparisons reported a change")
    return int(alarms > ALPHA * count)


if __name__ == "__main__":
    run_command(false_alarms)
