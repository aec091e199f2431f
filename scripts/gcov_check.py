"""Hold the plugin's coverage of mm/memory.c against the kernel's own gcov."""

import gzip
import json
import re
import secrets
import shutil
from pathlib import Path

import click

import faultfarm
from faultfarm.cli import options, run_command
from faultfarm.errors import FarmError
from faultfarm.model.options import QUICK_SUITES
from faultfarm.model.run import Run
from faultfarm.report.lcov import lcov_text
from faultfarm.system import process
from faultfarm.system.cache import scratch
from faultfarm.system.paths import cache_dir

FILE = "mm/memory.c"
SUITES = QUICK_SUITES
# Unique, or the cache would answer, and the build tree would have no notes file for gcov.
PATCH = (
    "--- a/mm/Makefile\n+++ b/mm/Makefile\n@@ -70,2 +70,3 @@\n"
    " obj-y += init-mm.o\n+GCOV_PROFILE_memory.o := y# {token}\n obj-y += memblock.o\n"
)
DUMP = r"""
cases:
  - name: counters
    command: [sh, -c, 'busybox od -An -v -tx1 $(find /sys/kernel/debug/gcov -name memory.gcda)']
"""


def _run(results: Path, **options: object) -> Run:
    how = {"arches": "x86_64", "deterministic": True, "coverage": "all", "seed": 1}
    run = faultfarm.run(faultfarm.make_request(**how, **options), results)
    if run.verdict != "pass" or len(run.boots) > 1:
        raise FarmError(f"run {run.id} did not pass in one boot")
    return run


def _by_plugin(run: Run, results: Path) -> dict[int, bool]:
    text = lcov_text(run, results / "runs" / run.id)
    record = text.partition(f"SF:{FILE}\n")[2].partition("end_of_record")[0]
    return {int(line): count != "0" for line, count in re.findall(r"\nDA:(\d+),(\d+)", record)}


def _by_gcov(run: Run, results: Path, folder: Path) -> dict[int, bool]:
    console = gzip.decompress((results / "runs" / run.id / run.boots[0].log).read_bytes()).decode()
    rows = re.findall(r"@ff \d+ out ([ 0-9a-f]+) #", console.partition("begin gcov/counters")[2])
    (folder / "memory.gcda").write_bytes(bytes.fromhex("".join(rows)))
    files = json.loads(process.run(["gcov", "--json-format", "--stdout", "memory"], cwd=folder))
    ran: dict[int, bool] = {}
    for file in (file for file in files["files"] if file["file"].endswith(f"/{FILE}")):
        for row in file["lines"]:
            ran[row["line_number"]] = ran.get(row["line_number"], False) or row["count"] > 0
    return ran


def _report(title: str, plugin: dict[int, bool], gcov: dict[int, bool]) -> None:
    both = sorted(plugin.keys() & gcov.keys())
    extra = [line for line in both if plugin[line] and not gcov[line]]
    lost = [line for line in both if gcov[line] and not plugin[line]]
    agreed = len(both) - len(extra) - len(lost)
    click.echo(
        f"{title}: {len(plugin)} lines have code, gcov has {len(gcov)}, and {len(both)} both"
    )
    click.echo(f"  {agreed} agree ({agreed / len(both):.1%})")
    click.echo(f"  {len(extra)} ran by the plugin only: {' '.join(map(str, extra))}")
    click.echo(f"  {len(lost)} ran by gcov only: {' '.join(map(str, lost))}")


@click.command()
@options.archive
def gcov_check(results: Path) -> None:
    """Run the same cases on the ordinary kernel, and on one in which gcov counts that file."""
    with scratch() as folder:
        (folder / "gcov.patch").write_text(PATCH.format(token=secrets.token_hex()))
        (folder / "gcov.yaml").write_text(DUMP)
        kernel = {"patches": folder / "gcov.patch", "kconfig": "CONFIG_GCOV_KERNEL=y"}
        _run(results, **kernel, keyword="smoke/shape")
        # At once, since the next build in that tree removes it.
        shutil.copy(cache_dir("trees") / "6.12/x86_64-debug/mm/memory.gcno", folder)
        counted = _run(results, **kernel, suites=[*SUITES, folder / "gcov.yaml"])
        gcov = _by_gcov(counted, results, folder)
    _report("In gcov's own boot", _by_plugin(counted, results), gcov)
    _report("On the ordinary kernel", _by_plugin(_run(results, suites=SUITES), results), gcov)


if __name__ == "__main__":
    run_command(gcov_check)
