"""Compare a kernel with itself, or with harmless edits. Every reported change is a false alarm."""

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
from faultfarm.system.cache import scratch


def _case_ids(request: Request) -> list[str]:
    plans = (plan_suite(suite, request) for suite in load_suites(request.suites))
    return list(filter(matcher(request.keyword), (p.id for plan in plans for p in plan)))


def _harmless_patch(seed: int, folder: Path) -> str:
    """Code and data that nothing uses, which move most of the kernel's to other addresses."""
    dice = random.Random(seed)
    code, data, zeroes = (dice.randrange(1, 9000) for _ in range(3))
    lines = [
        f"char harmless_data[{data}] = {{ 1 }}, harmless_zeroes[{zeroes}];",
        f'asm(".pushsection .text; .rept {code}; nop; .endr; .popsection");',
    ]
    path = folder / f"harmless-{seed}.patch"
    path.write_text(
        "--- a/kernel/reboot.c\n+++ b/kernel/reboot.c\n@@ -1,2 +1,4 @@\n"
        " // SPDX-License-Identifier: GPL-2.0-only\n"
        + "".join(f"+{line}\n" for line in lines)
        + " /*\n"
    )
    return str(path)


@click.command()
@click.option("--comparisons", "count", type=click.IntRange(1), default=20)
@click.option(
    "--each",
    type=click.IntRange(1),
    help="The number of cases in each comparison. Each comparison takes the next cases.",
)
@click.option("--budget", type=click.IntRange(0), default=DEFAULT_BUDGET)
@click.option("--edits", is_flag=True, help="Build the second kernel with a new harmless edit.")
@click.option("--timed", is_flag=True)
@options.kernel
@options.where
@options.cases
@options.archive
def false_alarms(
    count: int, each: int | None, budget: int, edits: bool, timed: bool, results: Path, **given: Any
) -> int:
    """Fails if more comparisons report a change than the stated error rate allows."""
    given |= {"flavor": given["flavor"] or "perf", "suites": given["suites"] or ("bench",)}
    first = requests.request(given)
    ids = _case_ids(first)
    random.Random(first.seed).shuffle(ids)
    each, alarms = each or len(ids), 0
    for number in range(count):
        hand = {ids[(number * each + offset) % len(ids)] for offset in range(each)}
        request = first.model_copy(update={"seed": first.seed + number})
        with scratch() as folder:
            patches = (*request.kernel.patches, _harmless_patch(request.seed, folder))
            done, _ = compare(
                {
                    "one": request,
                    "other": request.with_kernel(patches=patches) if edits else request,
                },
                until_clear(budget),
                Archive(results),
                Progress(),
                command_line(),
                is_wanted=hand.__contains__,
                timed=timed,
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
