"""What coverage costs: the same runs with and without it, alternately."""

import secrets
import time
from pathlib import Path
from statistics import median

import click

import faultfarm
from faultfarm.cli import options, run_command
from faultfarm.errors import FarmError
from faultfarm.model.options import QUICK_SUITES
from faultfarm.system.cache import scratch

PATCHES = Path(__file__).parents[1] / "tests/farm/patches"
MAX_SHARE, MAX_SECONDS = 0.1, 3


def _seconds(results: Path, **options: object) -> float:
    began = time.monotonic()
    run = faultfarm.run(faultfarm.make_request(accel="tcg", **options), results)
    is_measured = bool(run.coverage and run.coverage.changed.ran)
    if run.verdict != "pass" or is_measured != (options["coverage"] != "off"):
        raise FarmError(f"run {run.id} did not go as the benchmark needs")
    return time.monotonic() - began


def _after_edit(results: Path, coverage: str) -> float:
    """The edit changes the object code of mm/memory.c, in a way that no cache has seen."""
    text = (PATCHES / "wp-lines.patch").read_text().replace("beyond", secrets.token_hex(8))
    with scratch() as folder:
        (folder / "edit.patch").write_text(text)
        return _seconds(results, patches=folder / "edit.patch", suites="smoke", coverage=coverage)


def _warm(results: Path, coverage: str, **options: object) -> float:
    """Every case reaches the first patch, and few the second, so those few run longer."""
    patches = [PATCHES / "wp-lines.patch", PATCHES / "msync-leak.patch"]
    options |= {"patches": patches, "suites": QUICK_SUITES}
    return _seconds(results, coverage=coverage, seed=1, **options)


@click.command()
@click.option("--rounds", type=click.IntRange(1), default=3, show_default=True)
@options.archive
def coverage_benchmark(rounds: int, results: Path) -> int:
    """Fails if coverage costs more than its targets allow."""
    _warm(results, "change", keyword="shape or stress-ng-fault")
    _after_edit(results, "change")
    medians = {}
    for name, task in (("An edit to a `smoke` verdict", _after_edit), ("The quick suites", _warm)):
        samples: dict[str, list[float]] = {"off": [], "change": []}
        # A build's time varies by more than coverage costs.
        for turn in range(rounds * (2 if task is _after_edit else 1)):
            for coverage in sorted(samples, reverse=bool(turn % 2)):
                samples[coverage].append(task(results, coverage))
        cells = [f"{median(s):.1f} s ({min(s):.1f} to {max(s):.1f})" for s in samples.values()]
        without, measured = medians[task] = [median(each) for each in samples.values()]
        cost = f"{measured - without:+.1f} s, {measured / without - 1:+.1%}"
        click.echo(f"| {name} | {' | '.join(cells)} | {cost} |")
    (edit, edit_measured), (warm, warm_measured) = medians.values()
    return int(edit_measured - edit > MAX_SECONDS or warm_measured / warm - 1 > MAX_SHARE)


if __name__ == "__main__":
    run_command(coverage_benchmark)
