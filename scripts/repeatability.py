"""Repeat a deterministic run, at first beside a kernel build, and compare the consoles."""

import json
import os
import secrets
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click

from faultfarm.cli import options, run_command
from faultfarm.errors import FarmError
from faultfarm.model.run import EXIT_STATUS, Run
from faultfarm.system import host, process
from faultfarm.system.cache import digest, scratch
from faultfarm.system.files import chunks


def _run(results: Path, *arguments: str | Path) -> Run:
    """In a process of its own, so that several run at once."""
    command = [sys.executable, "-m", "faultfarm", *arguments, "--results", results, "--json"]
    done = process.attempt(command, env=dict(os.environ))
    if done.returncode not in (EXIT_STATUS["pass"], EXIT_STATUS["fail"]):
        raise FarmError(f"a run gave no verdict: {process.complaint(done)}")
    document = json.loads(done.stdout)
    return Run.model_validate(document | {"id": document["run"]})


def _build_a_kernel(results: Path) -> None:
    """Most of mm/ includes this header, and no cache has seen the edit."""
    with scratch() as folder:
        (folder / "load.patch").write_text(
            "--- a/mm/internal.h\n+++ b/mm/internal.h\n@@ -1,2 +1,3 @@\n"
            f" /* SPDX-License-Identifier: GPL-2.0-or-later */\n+/* {secrets.token_hex()} */\n"
            " /* internal.h: mm/ internal definitions\n"
        )
        boot = ("--arch", "x86_64", "-k", "smoke/shape", "--coverage", "off")
        _run(results, "run", "--patch", folder / "load.patch", *boot)


@click.command(context_settings={"ignore_unknown_options": True})
@click.option("--boots", type=click.IntRange(2), default=10, show_default=True)
@click.option("--no-build", is_flag=True, help="Build no kernel beside the first reruns.")
@options.archive
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def repeatability(boots: int, no_build: bool, results: Path, arguments: tuple[str, ...]) -> int:
    """ARGUMENTS are those of `faultfarm run`. Fails unless all the consoles are identical."""
    first = _run(results, "run", "--deterministic", "--extra-time", "0", *arguments)
    with ThreadPoolExecutor(1) as builder, ThreadPoolExecutor(host.cores()) as pool:
        build = builder.submit((lambda _: None) if no_build else _build_a_kernel, results)
        runs = [first, *pool.map(lambda _: _run(results, "rerun", first.id), range(boots - 1))]
        build.result()
    seen = {arch: Counter[tuple[str, str]]() for arch in first.arches}
    for run in runs:
        for arch, verdict in run.verdicts.items():
            logs = [results / "runs" / run.id / boot.log for boot in run.boots if boot.arch == arch]
            seen[arch][verdict, digest(*(b"".join(chunks(log)) for log in logs))] += 1
    for arch, consoles in seen.items():
        for (ending, console), count in consoles.items():
            click.echo(f"{arch:8} {count} of {boots}: {ending}, console {console}")
    seconds = sorted(run.seconds for run in runs)
    click.echo(f"The first run was {first.id}. Each took {seconds[0]:.0f} to {seconds[-1]:.0f} s.")
    return int(any(len(consoles) > 1 for consoles in seen.values()))


if __name__ == "__main__":
    run_command(repeatability)
