"""inputs/ holds small model-written logs, each for one way to misread a log."""

import json

import pytest
from helpers import HERE
from logs import PASSING, read, troubles

from faultfarm.engine.ingest import ingest

INPUTS = HERE / "inputs"
NULL = "NULL pointer dereference in do_swap_page"
ATOMIC = "sleeping in atomic context in do_swap_page"

CRASHES = {
    "cfi.log": ["CFI failure in __do_fault"],
    "kmemleak.log": ["memory leak in vm_area_dup"],
    "lava-panic-only-in-lava-entries.yaml": ["panic: Attempted to kill init"],
    "oops-corrupt-pt-space.log": ["corrupt page table in do_anonymous_page"],
    "oops-divide-underscore.log": ["oops in task_numa_fault"],
    "oops-int3.log": ["oops in do_anonymous_page"],
    "prefix-caller-only-sleep.log": [ATOMIC],
    "prefix-dmesg-H-lockdep.log": [
        "lockdep: possible circular locking dependency in lock_mm_and_find_vma"
    ],
    "prefix-hash-hung.log": ["hung task in vm_mmap_pgoff"],
    "stall-after-prompt.log": ["CPU stall in a page fault"],
    "stall-nmi-watchdog-prefix.log": ["CPU stall in a page fault"],
    "title-arm-pc-is-at.log": [NULL],
    "title-decoded.log": [NULL],
    "title-kfence-kfree.log": ["KFENCE: memory corruption in mpol_put_task_policy"],
    "title-kvmalloc.log": ["WARNING in demo_ioctl"],
    "title-old-rip.log": ["kernel BUG in page_add_anon_rmap"],
    "title-refcount.log": ["WARNING in vma_refcount_put", "WARNING in anon_vma_name_get"],
    "title-show-smap.log": ["WARNING in show_smaps_rollup", "WARNING in check_vma_flags"],
    "title-spinlock-comm.log": ["BUG: spinlock bad magic in __pte_offset_map_lock"],
    "title-syzbot-inline.log": ["kernel BUG in folio_add_new_anon_rmap", ATOMIC],
    "title-workqueue-seconds.log": ["BUG: workqueue lockup"],
    "unwinder-warning.log": ["WARNING: the stack cannot be unwound"],
}
RESULTS = {
    "export-kcidb-same-path.log": ("fail", {"offset < size": "fail"}),
    "good-log-quotes-dmesg.log": ("pass", {}),
    "inner-fail-bracket.log": ("fail", {"selftests: x86: demo": "fail"}),
    "inner-fail-ltp.log": ("fail", {"mmap99": "fail"}),
    "inner-fail-word.log": ("fail", {"selftests: mm: pool.sh": "fail"}),
    "lava-signal-split-after-bracket.log": ("fail", {"cow": "fail"}),
    "lava-signal-split-job.yaml": ("fail", {"cow": "fail"}),
    "lava-signal-split-pass.log": ("pass", {}),
    "lava-suite-failed-job-complete.yaml": ("error", {"lava/1_kselftest-mm": "error"}),
    "lava-testraise.log": ("error", {"lava/raise": "error"}),
    "prefix-jenkins-hides-not-ok.log": ("fail", {"selftests: mm: mremap_test": "fail"}),
    "prefix-jenkins-only.log": ("fail", {"mremap": "fail"}),
}


@pytest.mark.parametrize("name", CRASHES)
def test_crashes(made, name):
    run = ingest([INPUTS / name], made.archive)
    assert (run.verdict, [crash.title for crash in run.crashes]) == ("fail", CRASHES[name])


@pytest.mark.parametrize("name", RESULTS)
def test_results(made, name):
    run = ingest([INPUTS / name], made.archive)
    bad = {result.id: result.outcome for result in run.results if not result.outcome.is_good}
    assert (run.verdict, bad, run.crashes) == (*RESULTS[name], [])


@pytest.mark.parametrize(
    "log",
    [
        "1..1\n# FAIL:  0\nok 1 a\n",
        "1..2\n# FAIL: as expected\nnot ok 1 a # XFAIL\nok 2 b\n",
        "1..2\nnot ok 1 a # TODO\n# FAIL: as expected\nok 2 b\n",
        "1..2\n# FAIL: as expected\nok 1 a # XFAIL\nok 2 b\n",
        "1..1\n# expecting not ok 1\nok 1 a\n",
        "# [    1.000000] ready\nTAP version 13\n1..1\nok 1 a\n",
        "ok 1 a\n# [    1.000000] ready\n1..1\n",
        "1..1\n# 1..1\n# ok 1 b\n# [    1.000000] ready\nok 1 a\n",
        "1..1\n# 1..1\n# [    1.000000] a printk, before the rest\nok 1 b\nok 1 a\n",
        PASSING + "mmap01.c:80: TPASS: fine\n+ grep TFAIL log\n",
    ],
)
def test_sound_logs_pass(log):
    assert read(log).verdict == "pass"


@pytest.mark.parametrize(
    "log",
    [
        "1..2\n# [FAIL] stale data\nnot ok 1 a # SKIP\nok 2 b\n",
        "1..2\nnot ok 1 a # SKIP\n# [FAIL] stale data\nok 2 b\n",
    ],
)
def test_a_skip_does_not_excuse_a_complaint(log):
    assert read(log).verdict == "fail"


def test_a_complaint_outside_any_test_is_a_note():
    run = read("[FAIL] startpar: service(s) returned failure\n" + PASSING)
    assert run.verdict == "pass"
    assert run.notes == ["log: outside any test: [FAIL] startpar: service(s) returned failure"]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("mmap01      1  TFAIL  :  mmap01.c:95: stale", {"mmap01": "fail"}),
        ("tst_test.c:1700: TBROK: Test killed by SIGBUS!", {"tst_test": "error"}),
        ("worker-3 | not ok 2 mremap", {"mremap": "fail"}),
    ],
)
def test_a_failure_outside_tap(line, expected):
    assert troubles(f"{PASSING}{line}\n") == expected


def job(*entries):
    passed = {"case": "a", "definition": "0_mm", "result": "pass"}
    ended = {"case": "job", "definition": "lava", "result": "pass"}
    entries = [("results", passed), *entries, ("results", ended)]
    return "".join(f"- {json.dumps({'lvl': lvl, 'msg': msg})}\n" for lvl, msg in entries)


def action(name, result, **more):
    return "results", {"case": name, "definition": "lava", "result": result, **more}


def test_a_failed_action_of_lava_counts_unless_a_retry_passed():
    assert troubles(job(action("lava-test-shell", "fail"))) == {"lava/lava-test-shell": "error"}
    assert troubles(job(action("http-download", "fail"), action("http-download", "pass"))) == {}


def test_what_lava_quotes_is_a_crash_and_what_it_looks_for_is_not():
    panic = "Kernel panic - not syncing: x"
    quoted = action("kernel-messages", "fail", extra={"extra": [{"message": panic}]})
    assert read(job(quoted)).verdict == "fail"
    assert len(read(job(("target", panic), quoted, ("exception", panic))).crashes) == 1
    assert read(job(("debug", f"waiting for ['{panic}']"))).verdict == "pass"


def test_two_signals_on_one_line():
    signal = "<LAVA_SIGNAL_TESTCASE TEST_CASE_ID={} RESULT={}>"
    assert troubles(signal.format("a", "pass") + signal.format("b", "fail")) == {"b": "fail"}
