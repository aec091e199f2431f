"""Time the static site and the server on made-up archives. docs/pages.md has the method."""

import gzip
import http.client
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import click
from synthetic import write_run

from faultfarm.cli import run_command
from faultfarm.errors import FarmError

PAGE_MS, ADD_SECONDS, MEMORY_MIB = 200, 2, 300
WITH_COUNTERS = 200  # the newest runs; older ones have their cases' own metrics alone
REPEATS = 5
LONG_LOG_LINES = 1_000_000


def _start(work: Path, *arguments: str | Path) -> subprocess.Popen[str]:
    env = {"FAULTFARM_CACHE": str(work / "cache"), "FAULTFARM_RESULTS": str(work / "results")}
    command = [sys.executable, "-m", "faultfarm", *arguments]
    return subprocess.Popen(command, env=os.environ | env, stdout=subprocess.PIPE, text=True)


def _usage(child: subprocess.Popen[str]) -> tuple[float, float]:
    """Its seconds of CPU and its peak in MiB, once it has ended."""
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise FarmError(f"{child.args!r} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def _report(work: Path) -> tuple[float, float]:
    return _usage(_start(work, "report", "--out", work / "site"))


@contextmanager
def _serving(work: Path, peaks: list[float]) -> Iterator[str]:
    server = _start(work, "serve", "--port", "0")
    try:
        assert server.stdout
        yield urlsplit(server.stdout.readline().strip()).netloc
    finally:
        server.terminate()
        peaks.append(_usage(server)[1])


def _milliseconds(address: str, path: str) -> float:
    connection, began = http.client.HTTPConnection(address), time.perf_counter()
    connection.request("GET", path)
    answer = connection.getresponse()
    if answer.status != 200 or not answer.read():
        raise FarmError(f"{path} answers {answer.status}")
    return (time.perf_counter() - began) * 1000


def _paths(run: str) -> list[str]:
    own = ["index.html", "cases/arm64.bench.load1-2.html", "logs/arm64.boot-1.1.html", "facts.js"]
    return [
        "/",
        *("/runs/index.html", "/runs/page-1.html", "/search.js", "/crashes.html", "/claims.html"),
        *("/branches/index.html", "/branches/main.debug/index.html"),
        "/branches/main.debug/trends/bench.load0-1.html",
        *(f"/runs/{run}/{name}" for name in own),
        *("/api/runs?q=warning", f"/api/runs/{run}", "/api/branches"),
    ]


def _time_a_long_log(work: Path, address: str, run: str) -> None:
    path = work / "results/runs" / run / "x86_64/boot-1.log.gz"
    path.unlink()
    with gzip.open(path, "wt", compresslevel=1) as log:
        log.writelines(f"[{n:12.6f}] {n**3:086x}\n" for n in range(LONG_LOG_LINES))
    page = f"/runs/{run}/logs/x86_64.boot-1.{LONG_LOG_LINES // 1000}.html"
    first, again = (_milliseconds(address, page) for _ in range(2))
    click.echo(f"  the end of a log of 100 MB: {first:.0f} ms, and then {again:.0f} ms")


def _measure(work: Path, count: int) -> bool:
    def add(number: int) -> str:
        has_counters, is_slower = number >= count - WITH_COUNTERS, number >= count - 60
        return write_run(work / "results", number, has_counters=has_counters, is_slower=is_slower)

    *_, run = map(add, range(count))
    seconds, peak = _report(work)
    click.echo(f"{count} runs\n  the first report: {seconds:.0f} s of CPU")
    adding, peaks = [], [peak]
    for number in range(REPEATS):
        run = add(count + 2 * number)  # to the long branch
        began = time.perf_counter()
        peaks.append(_report(work)[1])
        adding.append(time.perf_counter() - began)
    click.echo(
        f"  adding a run: median {statistics.median(adding):.2f} s, maximum {max(adding):.2f}"
    )
    medians = []
    with _serving(work, peaks) as address:
        for path in _paths(run):
            times = [_milliseconds(address, path) for _ in range(REPEATS)]
            medians.append(statistics.median(times))
            name = re.sub(run, "ID", path)
            click.echo(f"  {name:48} median {medians[-1]:3.0f} ms, first visit {times[0]:3.0f}")
        _time_a_long_log(work, address, run)
    click.echo(f"  memory: {max(peaks[:-1]):.0f} MiB to report, {peaks[-1]:.0f} MiB to serve")
    is_quick = max(medians) < PAGE_MS and statistics.median(adding) < ADD_SECONDS
    return is_quick and max(peaks) < MEMORY_MIB


@click.command()
@click.option("--runs", "counts", type=click.IntRange(1), multiple=True, default=(1000, 10000))
def pages_benchmark(counts: tuple[int, ...]) -> int:
    """Fails unless pages take under 200 ms, adding a run under 2 s, and all under 300 MiB."""
    within = []
    for count in counts:
        with tempfile.TemporaryDirectory() as work:
            within.append(_measure(Path(work), count))
    return 0 if all(within) else 1


if __name__ == "__main__":
    run_command(pages_benchmark)
