"""Measure which broken kernels faultfarm's suites catch, beside the kernel's own selftests."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from faultfarm.archive.folders import Archive
from faultfarm.cli import options, run_command
from faultfarm.engine import requests
from faultfarm.engine import run as engine
from faultfarm.engine.context import Repeat
from faultfarm.errors import FarmError, InputError
from faultfarm.kernel.source.patches import patch_files
from faultfarm.model.describe import troubles
from faultfarm.model.options import QUICK_SUITES
from faultfarm.model.progress import Progress
from faultfarm.model.request import Request
from faultfarm.model.run import BUILD, Run
from faultfarm.suites.yamlfile import read_yaml
from faultfarm.system.text import strip_control_chars

CONTENDERS = {"faultfarm": (*QUICK_SUITES, "interfaces", "races"), "selftests": ("kselftest",)}
SETTINGS_FILE = "detection.yaml"


class PatchSettings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    arch: str | None = None
    flavor: str | None = None
    first: str | None = None  # a -k expression: the cases to try before the whole run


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


def read_settings(folder: Path) -> dict[str, PatchSettings]:
    path = folder / SETTINGS_FILE
    try:
        shape = TypeAdapter(dict[str, PatchSettings])
        return shape.validate_python(read_yaml(path)) if path.exists() else {}
    except ValidationError as error:
        raise InputError(f"{path}: {error}") from None


def say(name: str, run: Run, found: str) -> None:
    assert run.request
    cases = run.request.keyword or " ".join(run.request.suites)
    line = f"{name}, seed {run.request.seed}, {cases} (run {run.id}): {found}"
    click.echo(strip_control_chars(line), err=True)


def fails_unpatched(request: Request, failed: Run, case: str, archive: Archive) -> bool:
    """By the very sequence that failed, if the case has named one."""
    replays = {(r.arch, r.id): r.replay for r in failed.results if r.id == case and r.replay}
    control = engine.run(
        request.model_copy(update={"keyword": None}),
        archive,
        Progress(),
        repeat=Repeat(failed.id, replays),
        is_wanted=lambda name: name == case,
    )
    # A replay that does not fail has no verdict.
    has_replayed = replays and any(r.id == case and r.seconds for r in control.results)
    fails = control.verdict == "fail" if has_replayed else bool(first_catch(control))
    if fails:
        say("no patch", control, f"{case} fails too, so that is no catch")
    return fails


def attempt(request: Request, patch: Path, first: str | None, archive: Archive) -> Catch | None:
    """The cases named by `first` do by themselves what they do in the whole run, but sooner."""
    patched = request.with_kernel(patches=(*request.kernel.patches, str(patch.absolute())))
    for keyword in [first, None] if first else [None]:
        run = engine.run(patched.model_copy(update={"keyword": keyword}), archive, Progress())
        change = run.coverage.changed if run.coverage else None
        if run.verdict == "error" and change and change.not_built:
            say(patch.stem, run, "the patch is not compiled")
            return None
        if catch := first_catch(run):
            say(patch.stem, run, f"{catch.case} after {catch.seconds:.0f} s: {catch.reason}")
            return None if fails_unpatched(request, run, catch.case, archive) else catch
        say(patch.stem, run, "passes")
    return None


def requests_of(
    contender: str, base: Request, settings: PatchSettings, seeds: int
) -> list[Request]:
    request = base.model_copy(
        update={"suites": CONTENDERS[contender], "arches": (settings.arch or base.arches[0],)}
    )
    if contender == "selftests":  # which take no seed, and too long with lockdep and DEBUG_VM
        return [request.with_kernel(flavor="perf")]
    request = request.with_kernel(flavor=settings.flavor or base.kernel.flavor)
    return [request.model_copy(update={"seed": base.seed + n}) for n in range(seeds)]


def table(rows: dict[str, list[list[Catch | None]]], contenders: Sequence[str]) -> list[str]:
    """A patch counts as caught if most of its runs caught it."""

    def cell(tries: list[Catch | None]) -> str:
        cases = [catch.case for catch in tries if catch]
        share = f", {len(cases)} of {len(tries)}" if len(tries) > 1 else ""
        return f"`{cases[0]}`{share}" if cases else "missed"

    totals = [
        f"{sum(2 * sum(map(bool, tries)) > len(tries) for tries in column)} of {len(rows)}"
        for column in zip(*rows.values(), strict=True)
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
    "--seeds",
    type=click.IntRange(1),
    default=1,
    help="Try up to this many seeds, until most of them agree.",
)
@click.option(
    "--only", type=click.Choice(list(CONTENDERS)), help="Run only this column of the table."
)
@options.archive
def detection(folder: Path, seeds: int, only: str | None, results: Path, **given: Any) -> None:
    """Test each patch in FOLDER by itself, on one architecture (default: x86_64)."""
    given["arches"] = given["arches"] or ("x86_64",)
    base, patches = requests.request({**given, "fail_fast": True}), patch_files(folder)
    if len(base.arches) > 1 or not patches:
        raise InputError("give one --arch, and a folder with at least one .patch or .diff")
    contenders = [only] if only else list(CONTENDERS)
    settings = defaultdict(PatchSettings, read_settings(folder))

    def score(contender: str, patch: Path) -> list[Catch | None]:
        own = settings[patch.stem]
        first = own.first if contender == "faultfarm" else None
        tries: list[Catch | None] = []
        for request in requests_of(contender, base, own, seeds):
            tries.append(attempt(request, patch, first, Archive(results)))
            if 2 * max(sum(map(bool, tries)), tries.count(None)) > seeds:
                break
        return tries

    rows = {patch.stem: [score(contender, patch) for contender in contenders] for patch in patches}
    click.echo(strip_control_chars("\n".join(table(rows, contenders))))
    click.echo(f"\n{base.arches[0]}, {base.kernel.flavor} flavour, from seed {base.seed}")


if __name__ == "__main__":
    run_command(detection)
