"""Measure which built-in suites enter each function of mm/, and write the table that ships."""

import re
import textwrap
from collections import defaultdict
from pathlib import Path

import click

import faultfarm
from faultfarm.cli import options, run_command
from faultfarm.engine.coverage.reach import TABLE
from faultfarm.errors import FarmError
from faultfarm.report.lcov import lcov_text

EVERYWHERE = "smoke"  # what it enters is left out, since nearly any run does
SUITES = (EVERYWHERE, "stress", "hugetlb", "numa", "interfaces", "races", "spf")


def _entered(tracefile: str) -> set[tuple[str, str]]:
    records = re.findall(r"^SF:(mm/.*)\n((?:FN.*\n)*)", tracefile, re.MULTILINE)
    return {(name, f) for name, rows in records for f in re.findall(r"FNDA:[1-9]\d*,(\w+)", rows)}


@click.command()
@options.archive
def reach(results: Path) -> None:
    """Run each suite by itself on the default x86_64 kernel."""
    suites_of: dict[tuple[str, str], list[str]] = defaultdict(list)
    for suite in SUITES:
        request = faultfarm.make_request(arches="x86_64", suites=suite, coverage="all", seed=1)
        run = faultfarm.run(request, results)
        if run.verdict != "pass" or not run.source:
            raise FarmError(f"{suite} did not pass, in run {run.id}")
        entered = _entered(lcov_text(run, results / "runs" / run.id))
        click.echo(f"{suite} enters {len(entered)} functions", err=True)
        for place in entered:
            suites_of[place].append(suite)
        version = run.source.version
    rows: dict[str, list[str]] = defaultdict(list)
    for (name, function), suites in sorted(suites_of.items()):
        if EVERYWHERE not in suites:
            rows[f"{name}: {' '.join(suites)}: "].append(function)
    lines = [f"# FILE: SUITES: FUNCTIONS that they enter. From `make reach`, on Linux {version}."]
    for start, functions in sorted(rows.items()):
        lines += [start + line for line in textwrap.wrap(" ".join(functions), 120)]
    TABLE.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    run_command(reach)
