"""Time faultfarm beside bare make and QEMU, TuxMake and virtme-ng, and judge it by its targets."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import click
from bench_works import BARE, FARM, PEERS, WORKS, Bench

from faultfarm.cli import run_command

CONTENDERS = (FARM, BARE, *PEERS)


@dataclass(frozen=True)
class Target:
    work: str
    at_most: float | None = None
    times_bare: float | None = None
    beats: tuple[str, ...] = ()
    unit: str = "s"

    def judged(self, medians: dict[str, float]) -> list[tuple[str, bool]]:
        own, checks = medians[FARM], []
        if self.at_most:
            checks.append((f"{self.at_most:g} {self.unit}", own <= self.at_most))
        if self.times_bare:
            ratio = own / medians[BARE]
            label = f"{ratio:.2f} times bare make and QEMU (target: {self.times_bare})"
            checks.append((label, ratio <= self.times_bare))
        checks += [(f"Faster than {peer}", own < medians.get(peer, 0)) for peer in self.beats]
        return checks


TARGETS = {
    "edit": Target(
        "From an edit of mm/memory.c to a `smoke` verdict on three architectures", 60, 1.15
    ),
    "peers": Target("The same on x86_64 only", beats=tuple(PEERS)),
    "exec": Target("`exec` of a C reproducer on a built x86_64 kernel", beats=("virtme-ng",)),
    "unchanged": Target("Time until the guest starts, with nothing changed (no make)", 1),
    "back": Target(
        "Time until the guest starts, after returning to a source built before (no make)"
    ),
    "cold": Target("Cold build of three architectures", times_bare=1.05),
    "cold_x86": Target("Cold build of x86_64", times_bare=1.1),
    "suites": Target("The four quick suites on three architectures, with a warm cache", 180),
    "memory": Target("faultfarm's own memory use during those suites", 200, unit="MB"),
    "bisect": Target("One step of a bisection over mm/ commits", times_bare=1.2),
    "help": Target("`faultfarm --help`", 0.3),
    "list": Target("`faultfarm list`", 0.3),
}


def cell(samples: list[float], unit: str) -> str:
    digits = 2 if median(samples) < 10 else 1 if median(samples) < 100 else 0
    spread = f" ({min(samples):.{digits}f} to {max(samples):.{digits}f})" * (len(samples) > 1)
    return f"{median(samples):.{digits}f} {unit}{spread}"


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path, resolve_path=True))
@click.option("--only", multiple=True, type=click.Choice(list(WORKS)))
@click.option("--rounds", type=click.IntRange(1), default=3, show_default=True)
@click.option("--cold-rounds", type=click.IntRange(1), default=1, show_default=True)
def bench(folder: Path, only: tuple[str, ...], rounds: int, cold_rounds: int) -> int:
    """Fails if a target is missed. The trees in FOLDER are reused, except by the cold builds."""
    state = Bench(folder)
    samples: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for name in only or WORKS:
        for row, contender, value in WORKS[name](state, cold_rounds if "cold" in name else rounds):
            click.echo(f"{row:10} {contender:18} {value:8.2f}", err=True)
            samples[row][contender].append(value)
    click.echo(f"| Task | {' | '.join(CONTENDERS)} | Target |\n" + "|---" * 6 + "|")
    is_met = []
    for row, target in TARGETS.items():
        if found := samples.get(row):
            checks = target.judged({name: median(values) for name, values in found.items()})
            cells = [cell(found[name], target.unit) if name in found else "" for name in CONTENDERS]
            said = "; ".join(f"{what}: {'met' if met else '**missed**'}" for what, met in checks)
            click.echo(f"| {' | '.join([target.work, *cells, said])} |")
            is_met += [met for _, met in checks]
    for peer, why in state.cannot_run.items():
        click.echo(f"\n{peer} cannot run here: {why}")
    return 0 if all(is_met) else 1


if __name__ == "__main__":
    run_command(bench)
