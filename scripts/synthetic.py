"""Made-up runs of 500 results each, shaped like real ones, and cheap to write by the thousand."""

import gzip
import json
import os
import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Any

from faultfarm.kernel.variants import ARCHES
from faultfarm.model.comparison import JUDGED_COUNTERS

RESULTS = 500
BENCHMARKS = 60  # on each architecture, as in the bench suite
LINES_A_CASE = 10
_COUNTERS = [*JUDGED_COUNTERS[:10], *(f"counter_{number}" for number in range(20))]
_VARIANTS = 97  # of the results; runs take them in turn
_FIRST_DAY = datetime(2025, 1, 1, tzinfo=UTC)
_TRACE = [{"function": f"frame_{n}", "location": f"mm/memory.c:{n}"} for n in range(20)]


def _cases() -> Iterator[tuple[str, int, str]]:
    for number in range(RESULTS):
        place, arch = number // len(ARCHES), list(ARCHES)[number % len(ARCHES)]
        load = f"bench/load{place // 3}-{1 << place % 3}"
        yield arch, place, load if place < BENCHMARKS else f"stress/case-{place}"


def _span(arch: str, place: int) -> dict[str, Any]:
    first = place * LINES_A_CASE + 1
    return {"file": f"{arch}/boot-1.log.gz", "first": first, "last": first + LINES_A_CASE - 1}


def _fails(variant: int) -> int | None:
    """The place of the case that crashes, in about a tenth of the runs."""
    return 100 + variant % 4 if variant % 10 == 3 else None


@cache
def _results(variant: int, has_counters: bool, is_slower: bool) -> str:
    dice, results = random.Random(variant), []
    for arch, place, name in _cases():
        metrics: dict[str, float] = {}
        result = {"id": name, "arch": arch, "outcome": "pass", "seconds": 0.5, "metrics": metrics}
        result |= {"timing": "emulated", "log": _span(arch, place), "reason": "", "metric_info": {}}
        result |= {"per": None, "not_per": [], "subtests": [], "replay": []}
        if place == _fails(variant):
            result |= {"outcome": "fail", "reason": f"WARNING in frame_{place}()"}
        if has_counters:
            metrics |= {c: dice.randint(900, 1100) * (n % 3 == 0) for n, c in enumerate(_COUNTERS)}
        if place < BENCHMARKS:
            rate = dice.gauss(1, 0.05) * (6e4 if is_slower and place < 6 else 1e5)
            metrics |= {"operations": 1000, "rate": round(rate)}
            info = {"rate": {"unit": "ops/s", "kind": "time", "better": "higher"}}
            if place % 5 == 0:
                metrics["p99"] = round(dice.gauss(300, 30))
                info["p99"] = {"unit": "us", "kind": "time", "better": "lower"}
            result |= {"metric_info": info, "per": "operations"}
        results.append(result)
    return json.dumps(results)


@cache
def _shared_files(root: Path) -> dict[str, Path]:
    console = "".join(f"[{n:12.6f}] {'a line of a console ' * 4}\n" for n in range(2000))
    config = "".join(f"CONFIG_OPTION_{n}=y\n" for n in range(2000))
    contents = {"boot-1.log.gz": gzip.compress(console.encode()), "config": config.encode()}
    files = {}
    for arch in ARCHES:
        (root / ".shared" / arch).mkdir(parents=True, exist_ok=True)
        for name, data in contents.items():
            files[f"{arch}/{name}"] = root / ".shared" / arch / name
            files[f"{arch}/{name}"].write_bytes(data)
    return files


def write_run(root: Path, number: int, *, has_counters: bool, is_slower: bool) -> str:
    """Half of the runs are of `main`, and the rest of topic branches of 50 runs each."""
    started, variant = _FIRST_DAY + timedelta(hours=number), number % _VARIANTS
    commit = f"{random.Random(number).getrandbits(160):040x}"
    source = {"version": "6.12", "commit": commit, "base_tree": commit, "tree": commit}
    source["subject"] = f"mm: make change number {number} to the fault path"
    source["branch"] = f"topic-{number // 100}" if number % 2 else "main"
    run = {
        "format": 1,
        "id": f"{started:%Y%m%d-%H%M%S}-{commit[:4]}",
        "started": started.isoformat(),
        "seconds": 600,
        "verdict": "fail" if _fails(variant) else "pass",
        "command": "faultfarm run",
        "request": {"arches": list(ARCHES)},
        "source": source,
        "builds": [{"arch": a, "compiler": "gcc", "config": f"{a}/config"} for a in ARCHES],
        "boots": [
            {"arch": a, "machine": "QEMU", "timing": "emulated", "command_line": ""}
            | {"log": f"{a}/boot-1.log.gz"}
            for a in ARCHES
        ],
        "crashes": [
            {"title": f"WARNING in frame_{place}()", "kind": "warning", "report": "WARNING"}
            | {"arch": arch, "case": name, "log": _span(arch, place)}
            | {"stacks": [{"label": "call trace", "frames": _TRACE}]}
            for arch, place, name in (_cases() if _fails(variant) else ())
            if place == _fails(variant)
        ],
    }
    folder = root / "runs" / str(run["id"])
    for name, shared in _shared_files(root).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        os.link(shared, folder / name)
    results = _results(variant, has_counters, is_slower)
    (folder / "run.json").write_text(f'{json.dumps(run)[:-1]}, "results": {results}}}')
    return folder.name
