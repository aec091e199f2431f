"""The coverage plugin and deterministic guests, on real kernels in the real QEMU."""

import gzip
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from helpers import ARCHES, CHECKOUT, PATCHES, finished

pytestmark = pytest.mark.guest

X86_USUALLY = [pytest.param(a, marks=[pytest.mark.long] * (a != "x86_64")) for a in ARCHES]
EXAMPLES = ("--patch", PATCHES / "msync-leak.patch", "--patch", PATCHES / "wp-lines.patch")


def consoles(answer):
    folder = Path(answer.json["folder"])
    return [gzip.decompress((folder / boot["log"]).read_bytes()) for boot in answer.json["boots"]]


@pytest.mark.parametrize("arch", X86_USUALLY)
def test_the_right_lines_ran_and_measuring_changes_no_short_case(farm, arch):
    options = ("--arch", arch, *EXAMPLES, "--suite", "smoke", "--suite", "races")
    options += ("-k", "smoke/cow or model-file-shared", "--deterministic")
    guests = [
        farm.start("run", "--json", *options, "--seed", "1", "--coverage", coverage)
        for coverage in ("change", "off")
    ]
    measured, plain = map(finished, guests)
    changed = measured.json["coverage"]["changed"]
    assert (measured.status, changed["lines"], changed["ran"]) == (0, 7, 3)
    assert changed["functions"] == {
        "mm/memory.c:3733-3734": "do_wp_page",
        "mm/msync.c:88-89": "sys_msync",
    }
    cases = changed["arches"][arch]["cases"]
    assert cases["smoke/cow"] == ["mm/memory.c:3731-3732"]
    assert "mm/msync.c:87" in cases["races/model-file-shared"]
    # A long case can drift under the plugin (docs/deterministic.md), so only a short one is exact.
    (one,), (other,) = (
        [c for c in consoles(run) if b"smoke/cow" in c] for run in (measured, plain)
    )
    assert one == other
    assert plain.status == 0


@pytest.mark.long
@pytest.mark.parametrize("arch", ARCHES)
def test_a_hang_is_found_by_the_guests_clock(farm, arch):
    options = ("--patch", PATCHES / "hang.patch", "-k", "smoke/swap", "--deterministic")
    answer = farm.run("--arch", arch, *options)
    assert (answer.status, answer.titles[0].endswith("in mincore()")) == (1, True)


@pytest.mark.long
def test_a_host_that_stands_still_changes_nothing(farm):
    cases = ("--suite", "smoke", "--suite", "races", "-k", "shape or race-anonymous")
    first = farm.run("--arch", "ppc64le", *cases, "--deterministic")
    again = farm.start("rerun", "latest", "--json")
    next(line for line in again.stderr if "smoke/shape" in line)
    pid = int(subprocess.check_output(["pgrep", "-P", str(again.pid), "qemu-system"]))
    os.kill(pid, signal.SIGSTOP)
    time.sleep(90)  # longer than any silence or time limit that the watcher allows
    os.kill(pid, signal.SIGCONT)
    again = finished(again)
    assert (again.status, consoles(again)) == (0, consoles(first))


@pytest.mark.long
@pytest.mark.parametrize(
    ("bug", "case"),
    [("fork-no-vma-lock", "anonymous"), ("hugetlb-dontneed-race", "hugetlb-private-full")],
)
def test_a_race_is_found_and_comes_back(farm, bug, case):
    options = ("--patch", CHECKOUT / f"kernel/regressions/{bug}.patch", "--suite", "races")
    how = ("-k", f"race-{case}", "--deterministic", "--seed", "2")
    first = farm.run("--arch", "x86_64", *options, *how)
    again = farm("rerun", "latest", "--json")
    assert (first.status, again.status, consoles(again)) == (1, 1, consoles(first))
