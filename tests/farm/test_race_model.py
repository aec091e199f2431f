"""The race suite's model, on a sound kernel: sequences that a stricter model would fail."""

import pytest
import yaml
from helpers import CHECKOUT

pytestmark = pytest.mark.guest

# By the tester's options
SEQUENCES = {
    "--memory anonymous": [
        "write 13; hint 0-3 random; clear-soft-dirty; mmap-fixed 20-23; mprotect-and-back 13 r; "
        "write 13; hint 0-3 normal",
        "pin 13 read; mprotect-and-back 13 r; clear-soft-dirty; write 13",
        "write 3; clear-soft-dirty; mmap-fixed 4; mprotect-and-back 3 r; pin 3 read; "
        "clear-soft-dirty; write 3",
        "write 13; free 13; free 13; read-by 13 force; run-on node1; pageout 13",
    ],
    "--memory thp": [
        "write 512-515; free 512-515; uffd-wp 512-515; obstruct memory-limit; write 510-513"
    ],
    "--memory stack": [
        "write 13; free 13; free 13; vmsplice 13; pageout 13",
        "write 13; free 13; vmsplice 13; free 13; pageout 13",
    ],
    "--memory shmem-private": [
        "write-same 5 zero; merge 5 zeros; merge 5 zeros; punch-behind 5; pwrite 5; read 5"
    ],
    "--memory shmem-shared": [
        "uffd-poison 5; scan-and-protect 5 fast; uffd-mode closed; dontneed 5"
    ],
    "--memory shmem-thp": [
        "write 504-511; pageout 0-511; obstruct allocation-1; punch 510; read 510",
        "write 511; scan-and-protect 0-511 fast; obstruct memory-limit; read 512",
    ],
    "--memory shmem-thp-private": [
        "truncate 505; punch-behind 0-511; uffd-wp 0-511; uffd-mode closed; read 504; "
        "mlock-now 510; truncate 504; extend; read 510"
    ],
    "--memory shmem-mthp --poison": [
        "write 24-31; vmsplice 28; mremap-part 29 near; hwpoison 28; mmap-fixed 0-63; read 30; "
        "read 28"
    ],
    "--memory file-shared": [
        "write 5; pageout 5; obstruct allocation-1; truncate-and-back 5 middle; verify"
    ],
    "--memory hugetlb-sparse": ["write 511; dontneed 511; starve 511"],
}
MISTAKES = {
    "--memory nosuch": "the kinds are anonymous",
    "--known-bugs nosuch": "unknown bug nosuch",
    "--ops frob": "no operation frob",
    "--operations -5": "needs a whole number",
}
REALTIME = """
#include <sched.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc > 1 && !sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }))
        execvp(argv[1], argv + 1);
    return 2;
}
"""


def run_tester(farm, tmp_path, arch, arguments, **settings):
    defaults = yaml.safe_load((CHECKOUT / "tests/suites/races.yaml").read_text())["defaults"]
    defaults |= {"disk": True, "expect": [], "metrics": {}, **settings}
    defaults["expected_errors"].append("Memory failure: 0x")
    cases = [{"name": f"case-{n}", "command": ["races", *each]} for n, each in enumerate(arguments)]
    (suite := tmp_path / "own.yaml").write_text(yaml.dump({"defaults": defaults, "cases": cases}))
    found = farm.run("--arch", arch, "--suite", suite).results
    return [found[f"own/{case['name']}"] for case in cases]


def test_rare_combinations_pass_and_mistakes_are_not_the_kernels(farm, tmp_path):
    rare = [[*how.split(), "--ops", steps] for how, each in SEQUENCES.items() for steps in each]
    results = run_tester(farm, tmp_path, "x86_64", [*rare, *map(str.split, MISTAKES)])
    assert [r["reason"] for r in results[: len(rare)] if r["outcome"] != "pass"] == []
    for result, said in zip(results[len(rare) :], MISTAKES.values(), strict=True):
        assert result["outcome"] == "error" and said in result["reason"]


def test_khugepaged_leaves_the_first_sequence_alone(farm, tmp_path):
    """If the sequence's process wakes it, it collapses these pages about half of the time."""
    steps = "swap-to ram; read 26-29; hint 26-29 random; modify 26-29; hint 26-29 normal; "
    steps += "alias-write 0-31; compare-views"
    results = run_tester(
        farm, tmp_path, "ppc64le", [["--memory", "shmem-mthp", "--ops", steps]] * 20
    )
    assert [r["reason"] for r in results if r["outcome"] != "pass"] == []


def test_the_second_thread_steps_round_the_hugetlb_bug_of_ppc64le(farm, tmp_path):
    steps = "background migrate; dontneed 1; pin 2 write; dontneed 0-3"
    how = ["--memory", "hugetlb-private", "--racing", "--round", "4", "--seconds", "10"]
    guest = {"cpus": 4, "deterministic": True, "append": "debug_locks.enabled=0"}
    delays = {"/sys/module/kernel/parameters/fault_delay_us": 500}
    (result,) = run_tester(
        farm, tmp_path, "ppc64le", [[*how, "--ops", steps]], guest=guest, try_set=delays
    )
    assert result["outcome"] == "pass", result["reason"]


def test_a_page_dropped_on_its_way_to_swap_is_no_leak(farm, tmp_path):
    """The tester has the one CPU in real time, so the loop device's worker is always late."""
    (tmp_path / "realtime.c").write_text(REALTIME)
    steps = "swap-to loop; write 11; pageout 11; dontneed 11"
    case = {
        "name": "late",
        "command": ["realtime", "races", "--memory", "anonymous", "--ops", steps],
        "guest": {"cpus": 1, "nodes": 1},
        "swap": True,
    }
    (suite := tmp_path / "own.yaml").write_text(
        yaml.dump({"sources": ["realtime.c"], "cases": [case]})
    )
    result = farm.run("--arch", "x86_64", "--suite", suite).results["own/late"]
    assert result["outcome"] == "pass", result["reason"]
