"""Measure which broken kernels faultfarm's suites catch, beside the kernel's own selftests."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from faultfarm.archive.folders import Archive
from faultfarm.cli import options, run_command
from faultfarm.engine import requests
from faultfarm.engine import run as engine
from faultfarm.errors import FarmError, InputError
from faultfarm.kernel.source.patches import patch_files
from faultfarm.model.describe import troubles
from faultfarm.model.options import DEFAULT_SUITES
from faultfarm.model.progress import Progress
from faultfarm.model.run import BUILD, Run
from faultfarm.system.text import strip_control_chars

CONTENDERS = {"faultfarm": (*DEFAULT_SUITES, "races"), "selftests": ("kselftest",)}


@dataclass(frozen=True)
class Catch:
    case: str
    reason: str
    seconds: float  # of guest time, in this case and those before it


def first_catch(run: Run) -> Catch | None:
    """Raises if the run proves nothing either way."""
    seconds = 0.0
    for result in run.results:
        if result.id == BUILD and not result.outcome.is_good:
            break
        seconds += result.seconds or 0 if result.id != BUILD else 0
        if result.outcome.blames_kernel:
            return Catch(result.id, result.reason, seconds)
    if run.verdict != "pass":
        cause = troubles(run)[0].reason if troubles(run) else "nothing ran"
        raise FarmError(f"run {run.id} says nothing about detection: {cause}")
    return None


def table(rows: dict[str, list[Catch | None]], contenders: Sequence[str]) -> list[str]:
    def cell(catch: Catch | None) -> str:
        return f"`{catch.case}`, {catch.seconds:.0f} s" if catch else "missed"

    totals = [
        f"{sum(map(bool, column))} of {len(rows)}" for column in zip(*rows.values(), strict=True)
    ]
    body = [[name, *map(cell, catches)] for name, catches in rows.items()]
    cells = [["Patch", *contenders], ["---"] * (len(contenders) + 1), *body, ["Caught", *totals]]
    return [f"| {' | '.join(text.replace('|', '&#124;') for text in row)} |" for row in cells]


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@options.kernel
@options.where
@options.seed
@click.option(
    "--only", type=click.Choice(list(CONTENDERS)), help="Run only this column of the table."
)
@options.archive
def detection(folder: Path, only: str | None, results: Path, **given: Any) -> None:
    """Test each patch in FOLDER by itself, on one architecture (default: x86_64)."""
    given["arches"] = given["arches"] or ("x86_64",)
    base, patches = requests.request({**given, "fail_fast": True}), patch_files(folder)
    if len(base.arches) > 1 or not patches:
        raise InputError("give one --arch, and a folder with at least one .patch or .diff")
    contenders = [only] if only else list(CONTENDERS)

    def attempt(contender: str, patch: Path | None) -> Catch | None:
        paths = (*base.kernel.patches, *([str(patch.absolute())] if patch else []))
        request = base.with_kernel(patches=paths).model_copy(
            update={"suites": CONTENDERS[contender]}
        )
        run = engine.run(request, Archive(results), Progress())
        catch = first_catch(run)
        found = f"{catch.case} after {catch.seconds:.0f} s: {catch.reason}" if catch else "passes"
        name = patch.stem if patch else "no patch"
        click.echo(strip_control_chars(f"{name}, {contender} (run {run.id}): {found}"), err=True)
        return catch

    for contender in contenders:
        if attempt(contender, None):
            raise FarmError(
                f"{contender} fails with no patch, so a failure with a patch would prove nothing"
            )
    rows = {
        patch.stem: [attempt(contender, patch) for contender in contenders] for patch in patches
    }
    click.echo(strip_control_chars("\n".join(table(rows, contenders))))
    click.echo(f"\n{base.arches[0]}, {base.kernel.flavor} flavour, seed {base.seed}")


if __name__ == "__main__":
    run_command(detection)
