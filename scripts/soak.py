"""Look for false alarms: run again and again on a correct kernel, each time with a new seed."""

import itertools
import statistics
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import click

from faultfarm.archive.folders import Archive
from faultfarm.cli import options, run_command
from faultfarm.engine import requests
from faultfarm.engine import run as engine
from faultfarm.model.progress import Progress
from faultfarm.model.run import BUILD, EXIT_STATUS, Outcome, Run, verdict_of
from faultfarm.report.listing import row_of


def _seconds_in_cases(run: Run) -> float:
    return sum(result.seconds or 0 for result in run.results if result.id != BUILD)


@click.command()
@click.option("--runs", "count", type=click.IntRange(1), default=10)
@click.option(
    "--minutes",
    type=click.FloatRange(0),
    default=0,
    help="Continue until the cases have run for at least this many minutes.",
)
@options.kernel
@options.where
@options.cases
@options.archive
def soak(count: int, minutes: float, results: Path, **given: Any) -> int:
    """Fails unless every run passes with the same outcomes."""
    first = requests.request(given)
    runs: list[Run] = []
    outcomes: defaultdict[str, Counter[Outcome]] = defaultdict(Counter)
    for seed in itertools.count(first.seed):
        if len(runs) >= count and sum(map(_seconds_in_cases, runs)) >= minutes * 60:
            break
        run = engine.run(first.model_copy(update={"seed": seed}), Archive(results), Progress())
        click.echo(f"seed {seed}  {run.seconds:4.0f} s  {row_of(run).line(run.id)}")
        runs.append(run)
        if run.verdict == "error":  # which includes Ctrl-C
            break
        for result in run.results:
            outcomes[f"{result.arch} {result.id}"][result.outcome] += 1
    unsteady = {case: seen for case, seen in outcomes.items() if len(seen) > 1}
    for case, seen in unsteady.items():
        click.echo(f"{case}: {', '.join(f'{times} {outcome}' for outcome, times in seen.items())}")
    seconds = [run.seconds for run in runs]
    click.echo(
        f"{len(runs)} runs; {len(unsteady)} of {len(outcomes)} cases changed outcome; "
        f"median {statistics.median(seconds):.0f} s, from {min(seconds):.0f} to {max(seconds):.0f}"
    )
    verdict = verdict_of(result for run in runs for result in run.results)
    return EXIT_STATUS["error" if unsteady and verdict == "pass" else verdict]


if __name__ == "__main__":
    run_command(soak)
