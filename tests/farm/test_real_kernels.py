"""Debian's kernel, really built and really booted."""

import json
import subprocess
import sys
import uuid
from pathlib import Path

import pytest
from helpers import ARCHES, CHECKOUT, PATCHES

pytestmark = pytest.mark.guest

ONE_ARCH_USUALLY = [pytest.param(a, marks=[pytest.mark.long] * (a != "arm64")) for a in ARCHES]
SMOKE = ("--arch", "x86_64", "--suite", "smoke")


def functions(crash, label):
    stacks = [stack for stack in crash["stacks"] if stack["label"].startswith(label)]
    return {frame["function"]: frame["location"] for stack in stacks for frame in stack["frames"]}


@pytest.mark.parametrize(
    "cases", [("-k", "not races/"), pytest.param((), marks=pytest.mark.long)], ids=["part", "whole"]
)
def test_the_default_run_is_green_everywhere(farm, cases):
    answer = farm.run(*cases)
    others = [result for result in answer.json["results"] if result["outcome"] != "pass"]
    assert [r for r in others if r["outcome"] != "skip" or not r["id"].startswith("races/")] == []
    assert answer.status == 0
    assert {result["arch"] for result in answer.json["results"]} == set(ARCHES)
    assert [note for note in answer.json["notes"] if "kernel error" in note] == []


def test_a_program_sees_the_headers_of_the_kernel_under_test(farm, tmp_path):
    """The spf series adds this event, and no released header has it."""
    (tmp_path / "event.c").write_text(
        "#include <linux/perf_event.h>\nint main(void) { return !PERF_COUNT_SW_SPF; }\n"
    )
    (tmp_path / "own.yaml").write_text("sources: [event.c]\ncases: [{name: a, command: event}]\n")
    assert farm.run("--arch", "x86_64", "--suite", tmp_path / "own.yaml").status == 0


@pytest.mark.parametrize("arch", ONE_ARCH_USUALLY)
def test_the_switches_bring_the_old_behaviour_back(farm, arch):
    switches = {"fault_path": "mmap_lock", "hugetlb_fault_mutexes": "1", "numa_delayed_map": "N"}
    append = "fault_path=mmap_lock hugetlb_fault_mutexes=1 numa_delayed_map=0"
    answer = farm.run("--arch", arch, "--append", append, "-k", "switches or spill-read")
    assert answer.status == 0
    assert switches.items() <= answer.json["boots"][0]["guest"].items()
    counters = answer.results["numa/spill-read"]["metrics"]
    assert counters["vma_lock_success"] == 0
    assert counters["pgmigrate_pte_accessible"] > 0.9 * counters["numa_pages_migrated"]


def test_another_shape(farm):
    answer = farm.run(*SMOKE, "-k", "shape", "--cpus", "6", "--nodes", "3", "--memory", "1536M")
    guest = answer.json["boots"][0]["guest"]
    assert (answer.status, guest["cpus"], guest["nodes"]) == (0, "6", "3")


@pytest.mark.parametrize(
    ("patch", "title"),
    [("panic", "panic: provoked"), ("warn", "WARNING in mincore()"), ("hang", "in mincore()")],
)
def test_a_broken_patch_fails_its_case_and_no_other(farm, patch, title):
    answer = farm.run(*SMOKE, "--patch", PATCHES / f"{patch}.patch")
    assert (answer.status, answer.json["verdict"]) == (1, "fail")
    assert [name for name, outcome in answer.outcomes.items() if outcome != "pass"] == [
        "smoke/swap"
    ]
    assert answer.titles[0].endswith(title)
    trace = functions(answer.json["crashes"][0], "CPU" if patch == "hang" else "call trace")
    assert trace["__do_sys_mincore"].startswith("mm/mincore.c:24")


def test_a_patch_that_does_not_compile(farm):
    answer = farm.run(*SMOKE, "--patch", PATCHES / "no-compile.patch")
    assert (answer.status, answer.outcomes["build"]) == (1, "fail")
    assert answer.results["build"]["reason"].startswith("mm/mincore.c:240:15: error: 'undeclared")


def test_a_patch_to_a_file_that_is_not_built(farm):
    answer = farm.run(*SMOKE, "-k", "shape", "--patch", PATCHES / "unbuilt.patch")
    assert (answer.status, answer.json["coverage"]["changed"]["not_built"]) == (3, ["mm/cma.c"])
    assert "mm/cma.c was not compiled: add --kconfig CONFIG_CMA=y" in answer.json["notes"]


@pytest.mark.parametrize(
    ("forgotten", "cause"),
    [
        ("extra.c", "No rule to make target 'mm/extra.o'"),
        pytest.param("extra.h", "extra.h: No such file", marks=pytest.mark.long),
    ],
)
def test_an_earlier_build_does_not_stand_in_for_a_forgotten_file(farm, tmp_path, forgotten, cause):
    parts = {
        "Makefile": "--- a/mm/Makefile\n+++ b/mm/Makefile\n@@ -70,2 +70,3 @@\n"
        " obj-y += init-mm.o\n+obj-y += extra.o\n obj-y += memblock.o\n",
        "extra.c": '--- /dev/null\n+++ b/mm/extra.c\n@@ -0,0 +1 @@\n+#include "extra.h"\n',
        # Unique, or the cache would answer and the build tree would never see it.
        "extra.h": f"--- /dev/null\n+++ b/mm/extra.h\n@@ -0,0 +1 @@\n+/* {uuid.uuid4()} */\n",
    }

    def without(left_out):
        text = "".join(part for name, part in parts.items() if name != left_out)
        (tmp_path / "my.patch").write_text(text)
        return farm.run(*SMOKE, "-k", "shape", "--patch", tmp_path / "my.patch")

    assert without(None).status == 0
    answer = without(forgotten)
    assert (answer.status, cause in answer.results["build"]["reason"]) == (1, True)


def test_lost_features_fail_and_the_guest_is_watched_until_it_is_off(farm):
    cases = "smoke/hugetlb or model-anonymous or model-shmem-shared"
    options = ("--suite", "races", "--suite", "smoke", "-k", f"{cases} or smoke/userfault")
    options += ("--coverage", "off")  # which keeps the order, and so the last case
    answer = farm.run("--arch", "x86_64", *options, "--patch", PATCHES / "loses.patch")
    reasons = {name: r["reason"] for name, r in answer.results.items() if r["outcome"] == "fail"}
    assert "has no hugetlb pages, but should have" in reasons["smoke/hugetlb"]
    assert "has no soft-dirty, but should have" in reasons["races/model-anonymous"]
    assert "has no uffd-wp-shared, but should have" in reasons["races/model-shmem-shared"]
    assert reasons["smoke/userfault"] == "kernel BUG in kernel_power_off"
    notes = "\n".join(answer.json["notes"])
    assert "warning: unused variable 'unused'" in notes
    assert "nobody has seen this message before" in notes


@pytest.mark.parametrize("how", [(), pytest.param(("--deterministic",), marks=pytest.mark.long)])
def test_a_kernel_that_never_boots(farm, how):
    answer = farm.run(*SMOKE, "--append", "mem=8M", *how)
    assert answer.status == 1
    assert answer.results["boot"]["reason"].startswith("never booted")


@pytest.mark.long
@pytest.mark.parametrize("arch", ARCHES)
def test_each_kind_of_report_gets_its_title_and_its_line(farm, arch):
    options = ("--patch", PATCHES / "provoke.patch", "--suite", PATCHES / "provoke.yaml")
    answer = farm.run("--arch", arch, *options, "-k", "not kasan")
    titles = json.loads((PATCHES / "provoke-titles.json").read_text())
    del titles["kasan"]
    crashes = {}
    for crash in answer.json["crashes"]:
        crashes.setdefault(crash["case"].removeprefix("provoke/"), crash)
    assert {kind: crash["title"] for kind, crash in crashes.items()} == titles
    assert answer.outcomes["provoke/survivor"] == "pass"
    for kind in ("warning", "bug", "null", "wild", "lockdep", "atomic", "bad_page", "stall"):
        assert functions(crashes[kind], "")[f"provoke_{kind}"].startswith("mm/mincore.c:")
    labels = [stack["label"] for stack in crashes["stall"]["stacks"]]
    assert {"CPU 0", "CPU 1", "CPU 2", "CPU 3"} <= set(labels)


@pytest.mark.long
def test_kasan_sees_a_use_after_free(farm):
    options = ("--patch", PATCHES / "provoke.patch", "--suite", PATCHES / "provoke.yaml")
    answer = farm.run("--arch", "arm64", "--flavor", "kasan", *options, "-k", "kasan")
    assert answer.titles == [json.loads((PATCHES / "provoke-titles.json").read_text())["kasan"]]


def test_races_shrinks_a_planted_bug_and_rerun_replays_it(farm):
    options = ("--patch", PATCHES / "forgetful.patch", "--suite", "races", "--seed", "1")
    answer = farm.run("--arch", "x86_64", *options, "-k", "model-anonymous")
    result = answer.results["races/model-anonymous"]
    assert (answer.status, "seed 1" in result["reason"]) == (1, True)
    steps = [step.split()[0] for step in result["replay"][-1].split("; ")]
    assert "dontneed" in steps
    assert len(steps) <= 4
    again = farm("rerun", answer.json["run"], "--json").results["races/model-anonymous"]
    assert (again["outcome"], again["replay"]) == ("fail", result["replay"])


def test_a_hunt_goes_on_after_a_failure_and_its_reproducer_stands_alone(farm):
    options = ("--arch", "x86_64", "--patch", PATCHES / "forgetful.patch", "--seed", "1", "--fresh")
    answer = farm("hunt", *options, "-k", "model-stack", "--minutes", "0.1", "--json")
    finding = answer.json["hunt"]["findings"][0]
    assert (answer.status, finding["is_confirmed"]) == (1, True)
    source = Path(answer.json["folder"], finding["reproducer"]).read_text()
    assert "MADV_DONTNEED" in source
    assert "#define UNIT 0x1000ul" in source
    assert answer.json["hunt"]["sequences"] > 2
    assert farm("rerun", "latest", "-k", "model-stack").status == 1


def test_a_hunt_keeps_what_reaches_new_code_and_resumes(farm):
    options = ("--arch", "x86_64", "-k", "model-shmem-shared", "--minutes", "0.05", "--json")
    first, second = (farm("hunt", *options, *how).json for how in (["--fresh"], []))
    assert (first["verdict"], second["verdict"]) == ("pass", "pass")
    assert 0 < first["hunt"]["kept"] == second["hunt"]["resumed"]


@pytest.mark.long
@pytest.mark.parametrize(("arches", "chosen"), [("x86_64,arm64", "not ppc-"), ("ppc64le", "ppc-")])
def test_the_bugs_that_the_tester_steps_round_are_still_there(farm, arches, chosen):
    answer = farm.run("--arch", arches, "--suite", CHECKOUT / "kernel/bugs/bugs.yaml", "-k", chosen)
    cases = [result for result in answer.json["results"] if "/" in result["id"]]
    failed = {result["id"] for result in cases if result["outcome"] == "fail"}
    assert failed == {result["id"] for result in cases}


@pytest.mark.parametrize("arch", ONE_ARCH_USUALLY)
def test_races_finds_nothing_in_a_sound_kernel(farm, arch):
    answer = farm.run(
        "--arch", arch, "--suite", "races", "-k", "l-shmem-thp-private or e-thp", "--seed", "1"
    )
    assert answer.status == 0, answer.stderr
    assert answer.results["races/race-thp"]["metrics"]["racing_faults"] > 0


def test_the_selftests_build_and_run(farm):
    answer = farm.run("--arch", "arm64", "--suite", "kselftest", "-k", "mkdirty or seal_elf")
    assert answer.status == 0
    assert answer.results["kselftest/mkdirty"]["subtests"]
    assert answer.results["kselftest/seal_elf"]["reason"].startswith("known failure")


@pytest.mark.long
def test_a_selftest_that_does_not_compile_is_not_called_compiled(farm, tmp_path):
    name = "tools/testing/selftests/mm/mkdirty.c"
    (tmp_path / "my.patch").write_text(
        f"--- a/{name}\n+++ b/{name}\n@@ -1,2 +1,3 @@\n"
        " // SPDX-License-Identifier: GPL-2.0-only\n+#error on purpose\n /*\n"
    )
    options = ("--suite", "kselftest", "-k", "mkdirty", "--patch", tmp_path / "my.patch")
    answer = farm.run("--arch", "arm64", *options)
    assert answer.status != 0
    assert answer.json["coverage"]["changed"]["not_built"] == [name]
    assert any("error: #error on purpose" in note for note in answer.json["notes"])


@pytest.mark.long
def test_a_claim_is_reproduced(farm):
    answer = farm("reproduce", "vma-lock", "--arch", "arm64", "--json")
    assert [claim["verdict"] for claim in answer.json["claims"]] == ["reproduced"]


def test_the_benchmarks_run(farm):
    answer = farm.run("--arch", "arm64", "--suite", "bench", "-k", "not (-1 or -4)")
    assert answer.status == 0, answer.stderr
    counted = answer.results["bench/pft-2"]["metrics"]
    assert counted["pgfault"] == pytest.approx(counted["operations"], abs=50)


def test_pytest_runs_the_suites_in_one_boot(farm):
    command = ["pytest", "tests/suites", "--arch", "arm64", "-k", "hugetlb.yaml and parallel"]
    done = subprocess.run(
        [sys.executable, "-m", *command, "--results", farm.results],
        cwd=CHECKOUT,
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, "2 passed" in done.stdout) == (0, True), done.stdout
    assert len(farm("show", "latest", "--json").json["boots"]) == 1
