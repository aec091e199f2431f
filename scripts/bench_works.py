"""What `make bench` times. Each work yields a sample for each of its contenders in each round."""

import json
import secrets
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from bench_contenders import BareTools, Farm, TuxMake, VirtmeNg, Watched

from faultfarm.errors import FarmError
from faultfarm.kernel.source.prepare import prepare_source
from faultfarm.kernel.source.store import ISOLATED, Store
from faultfarm.kernel.variants import ARCHES
from faultfarm.model.options import QUICK_SUITES
from faultfarm.model.request import KernelRequest
from faultfarm.model.run import EXIT_STATUS
from faultfarm.system import process

FARM, BARE, PEERS = "faultfarm", "Bare make and QEMU", {"TuxMake": TuxMake, "virtme-ng": VirtmeNg}
X86 = "x86_64"
BISECTED = ("memory", "mmap", "mprotect", "mremap", "madvise", "rmap", "gup", "swap")
BREAKAGE = Path(__file__).parents[1] / "tests/farm/patches/warn.patch"
REPRODUCER = """#include <stdio.h>
#include <sys/mman.h>
int main(void)
{
	char *page = mmap(0, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	return *page + (puts("Linux ran NAME") < 0);
}
"""

Sample = tuple[str, str, float]  # the row, the contender, and its seconds or MB


@dataclass
class Bench:
    folder: Path
    cannot_run: dict[str, str] = field(default_factory=dict)  # a peer, and why

    def __post_init__(self) -> None:
        self.linux, self.farm = self.folder / "linux", Farm(self.folder / "farm")
        self.bare_tools = {
            name: BareTools(self.linux, self.folder / f"floor-{name}", arch)
            for name, arch in ARCHES.items()
        }
        self.peers = {
            name: kind(self.linux, self.folder / name.lower(), ARCHES[X86])
            for name, kind in PEERS.items()
        }
        if not (self.linux / ".git/refs/tags/start").exists():
            self._make_tree()
        self.git("checkout", "--quiet", "--force", "--detach", "start")

    def _make_tree(self) -> None:
        """The default kernel, series and all, as a developer's git tree."""
        tree = prepare_source(KernelRequest()).tree
        process.run(["git", "init", "--quiet", self.linux], env=ISOLATED)
        (self.linux / ".git/objects/info/alternates").write_text(f"{Store().path / 'objects'}\n")
        self.git("tag", "start", self.git("commit-tree", "-m", "Linux", tree))

    def git(self, *arguments: str | Path) -> str:
        identity = ["-c", "user.name=faultfarm", "-c", "user.email=farm@example.invalid"]
        return process.run(["git", *identity, *arguments], cwd=self.linux, env=ISOLATED)

    def edit(self, name: str = "memory") -> None:
        """A change to the object code that no cache has seen."""
        with (self.linux / f"mm/{name}.c").open("a") as file:
            file.write(f"const int bench_{secrets.token_hex(8)} = 1;\n")

    def smoke(self, arches: Sequence[str], *, may_make: bool = True) -> Watched:
        where = ["--accel", "tcg", "--arch", ",".join(arches)]
        return self.farm(
            "run", "--source", self.linux, *where, "--suite", "smoke", may_make=may_make
        )

    def working_peers(self) -> dict[str, BareTools]:
        for name, peer in self.peers.items():
            try:
                if name not in self.cannot_run:
                    build_and_boot([peer])
            except FarmError as error:
                self.cannot_run[name] = str(error)
        return {name: peer for name, peer in self.peers.items() if name not in self.cannot_run}


def build_and_boot(contenders: Sequence[BareTools], *, boot: bool = True) -> float:
    began = time.monotonic()
    for contender in contenders:
        contender.configure()
        contender.build()
        if boot:
            contender.boot()
    return time.monotonic() - began


def _in_turn(row: str, turn: int, entrants: dict[str, Callable[[], float]]) -> Iterator[Sample]:
    """A different contender goes first in each round."""
    names = list(entrants)
    for index in range(len(names)):
        name = names[(index + turn) % len(names)]
        yield row, name, entrants[name]()


def _from_nothing(row: str, bench: Bench, rounds: int, arches: Sequence[str]) -> Iterator[Sample]:
    bare_tools = [bench.bare_tools[name] for name in arches]

    def with_the_farm() -> float:
        watched = bench.smoke(arches)
        (bench.folder / f"{row}.log").write_text(
            "".join(f"{when:7.1f} {line}" for when, line in watched.progress)
        )
        return watched.last(r" pass +build ")

    for turn in range(rounds):
        bench.farm.forget_builds()
        for tools in bare_tools:
            shutil.rmtree(tools.folder, ignore_errors=True)
        entrants = {BARE: lambda: build_and_boot(bare_tools, boot=False), FARM: with_the_farm}
        yield from _in_turn(row, turn, entrants)


def cold(bench: Bench, rounds: int) -> Iterator[Sample]:
    return _from_nothing("cold", bench, rounds, list(ARCHES))


def cold_x86(bench: Bench, rounds: int) -> Iterator[Sample]:
    return _from_nothing("cold_x86", bench, rounds, [X86])


def _after_edits(
    row: str, bench: Bench, rounds: int, arches: Sequence[str], peers: dict[str, BareTools]
) -> Iterator[Sample]:
    bare_tools = [bench.bare_tools[name] for name in arches]
    entrants: dict[str, Callable[[], float]] = {
        BARE: partial(build_and_boot, bare_tools),
        FARM: lambda: bench.smoke(arches).seconds,
        **{name: partial(build_and_boot, [peer]) for name, peer in peers.items()},
    }
    for warm_up in entrants.values():
        warm_up()
    for turn in range(rounds):
        bench.edit()
        yield from _in_turn(row, turn, entrants)


def edit(bench: Bench, rounds: int) -> Iterator[Sample]:
    return _after_edits("edit", bench, rounds, list(ARCHES), {})


def peers(bench: Bench, rounds: int) -> Iterator[Sample]:
    return _after_edits("peers", bench, rounds, [X86], bench.working_peers())


def reproducer(bench: Bench, rounds: int) -> Iterator[Sample]:
    """Each round has a new program, which both must compile."""
    source, peer = bench.folder / "repro.c", bench.peers["virtme-ng"]
    assert isinstance(peer, VirtmeNg)
    build_and_boot([peer])
    bench.smoke([X86])

    def with_virtme_ng() -> float:
        began = time.monotonic()
        peer.compile_and_run(source)
        return time.monotonic() - began

    command: list[str | Path] = ["exec", "--source", bench.linux, "--accel", "tcg", "--arch", X86]
    entrants = {FARM: lambda: bench.farm(*command, source).seconds, "virtme-ng": with_virtme_ng}
    for turn in range(rounds):
        source.write_text(REPRODUCER.replace("NAME", secrets.token_hex(8)))
        yield from _in_turn("exec", turn, entrants)


def cached(bench: Bench, rounds: int) -> Iterator[Sample]:
    """Make is replaced by a program that fails, so a sample also proves that it was not called."""
    file, versions = bench.linux / "mm/memory.c", []
    for _ in range(2):
        bench.smoke([X86])
        versions.append(file.read_bytes())
        bench.edit()
    for turn in range(rounds):
        file.write_bytes(versions[turn % 2])
        for row in ("back", "unchanged"):
            yield row, FARM, bench.smoke([X86], may_make=False).last(r" running \d+ cases")


def suites(bench: Bench, rounds: int) -> Iterator[Sample]:
    """A warm-up first: every kernel built, and every image's files in the cache."""
    run: list[str | Path] = ["run", "--source", bench.linux, "--accel", "tcg"]
    run += [f"--suite={name}" for name in QUICK_SUITES]
    bench.farm(*run, "-k", "shape or stress-ng-fault")
    for _ in range(rounds):
        watched = bench.farm(*run, may_make=False)
        yield from [("suites", FARM, watched.seconds), ("memory", FARM, watched.peak_mb)]


def bisect(bench: Bench, rounds: int) -> Iterator[Sample]:
    """Bare make and QEMU then build and boot, once each, the commits that faultfarm chose."""
    bare_tools = [bench.bare_tools[X86]]
    for _ in range(rounds):
        bench.git("checkout", "--quiet", "--force", "--detach", "start")
        build_and_boot(bare_tools)
        bench.smoke([X86])
        for name in BISECTED:
            bench.edit(name)
            if name == BISECTED[5]:
                bench.git("apply", BREAKAGE)
            bench.git("commit", "--quiet", "--all", "--message", f"mm: change {name}.c")
        ends = ["--good", "start", "--bad", "HEAD", "--case", "smoke/swap", "--arch", X86]
        watched = bench.farm(
            "bisect",
            "--source",
            bench.linux,
            *ends,
            "--accel",
            "tcg",
            "--json",
            status=EXIT_STATUS["fail"],
        )
        found = json.loads(watched.output)
        commits = [step["commit"]["id"] for step in found["steps"]]
        yield "bisect", FARM, watched.seconds / (len(commits) + bool(found["revert"]))
        began = time.monotonic()
        for commit in commits:
            bench.git("checkout", "--quiet", "--detach", commit)
            build_and_boot(bare_tools)
        yield "bisect", BARE, (time.monotonic() - began) / len(commits)


def commands(bench: Bench, rounds: int) -> Iterator[Sample]:
    for _ in range(rounds):
        yield "help", FARM, bench.farm("--help").seconds
        yield "list", FARM, bench.farm("list").seconds


WORKS = {
    work.__name__: work
    for work in (cold_x86, cold, edit, peers, reproducer, cached, suites, bisect, commands)
}
