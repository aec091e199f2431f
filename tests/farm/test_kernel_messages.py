"""Which of the kernel's messages are bugs, and what a report holds."""

import json

import pytest
from logs import PASSING, prefixed, read, titles

from faultfarm.engine.ingest import ingest
from faultfarm.report.exports import export
from faultfarm.report.text import summary

BUGS = {
    "Huh VM_FAULT_OOM leaked out to the #PF handler. Retrying PF": (
        "VM_FAULT_OOM leaked out to the #PF handler"
    ),
    "note: Web Worker[7] exited with preempt_count 1": "exited with preemption disabled",
    "note: sh[7] exited with irqs disabled": "exited with interrupts disabled",
    "Fixing recursive fault but reboot is needed!": "recursive fault",
    "softirq: huh, entered softirq 9 RCU 00c0ffee with preempt_count 00000100, exited with 0?": (
        "softirq RCU changed preempt_count"
    ),
    "stack segment: 0000 [#1] SMP": "oops",
    "Oops: Exception in kernel mode, sig: 5 [#1]": "oops",
    "SError Interrupt on CPU1, code 0x00000000be000011 -- SError": "oops",
    "Unrecoverable exception 4100 at c000000000001234 (msr=8000)": "oops",
    "Bad kernel stack pointer 7fff0000 at c000000000001234": "oops",
    "BUG: TASK stack guard page was hit at 00c0ffee (stack is 1..2)": "stack overflow",
    "Thread overran stack, or stack corrupted": "corrupt kernel stack",
    "Missing ENDBR: demo_fault+0x0/0x40": "missing ENDBR in demo_fault",
    "watchdog: CPU 1 self-detected hard LOCKUP @ f+0x1/0x2": "CPU stall",
    "smp: csd: Detected non-responsive CSD lock (#1) on CPU#0, waiting 5 ns": "CPU stall",
    "INFO: task sh:7 can't die for more than 143 seconds.": "hung task",
    "WARNING: chain_key collision": "lockdep: chain_key collision",
    "WARNING: Web Worker/7 still has locks held!": "lockdep: locks held at exit",
    "WARNING: stack recursion on stack type 4": "WARNING: the stack cannot be unwound",
    "x86/mm: Checked W+X mappings: FAILED, 3 W+X pages found.": (
        "writable and executable kernel pages"
    ),
    "BUG: rwlock bad magic on CPU#1, Web Worker/7, 00c0ffee": "BUG: rwlock bad magic",
    "BUG: using smp_processor_id() in preemptible [00000000] code: sh/7": (
        "BUG: using smp_processor_id() in preemptible"
    ),
    "BUG: workqueue leaked atomic, lock or RCU: kworker/0:1[9]": (
        "BUG: workqueue leaked atomic, lock or RCU"
    ),
    "BUG: something new, toucher/311 stuck for 33s": "BUG: something new stuck for Ns",
    "board:~# BUG: something new": "BUG: something new",
    "bad: scheduling from the idle thread!": "scheduling from the idle thread",
    "schedule_timeout: wrong timeout value ffffffffffffffff": "negative timeout",
    "irq 11: nobody cared": "unhandled interrupt",
    "mce: [Hardware Error]: CPU 0: Machine Check Exception: 5 Bank 4: b2": "machine check",
    "progress 50%\rBUG: something new": "BUG: something new",
    "unrecognized swap entry 0x1234": "bad swap entry",
    "hugetlb: Huge Page Reserved count may go negative.": "hugetlb reserve count may go negative",
    "page 0x1234 outside node 0 zone DMA32 [ 0x1000 - 0x1200 ]": "page outside its zone",
    "BUG at mt_validate:7600 (1)": "corrupt maple tree",
    "SLUB: kmalloc-64 3 slabs counted but counter=4": "slab: wrong count of slabs",
    "rodata_test: test data was not read only": "read-only data is writable",
    "percpu_ref_noop_confirm_switch(): percpu_ref underflow": "percpu_ref underflow",
    "BUG: KCSAN: data-race in do_wp_page / zap_pte_range": "KCSAN: data-race in do_wp_page",
}
SOUND = [
    "Out of memory: Killed process 311 (toucher) total-vm:1024kB, anon-rss:512kB",
    "toucher invoked oom-killer: gfp_mask=0xcc0(GFP_KERNEL), order=0, oom_score_adj=0",
    "toucher: page allocation failure: order:9, mode:0xcc0(GFP_KERNEL)",
    "toucher[311]: segfault at 0 ip 0000000000401000 sp 00007ffc00000000 error 6",
    "traps: toucher[311] general protection fault ip:401000 sp:7ffc0000 error:0",
    "traps: toucher[311] trap divide error ip:401000 sp:7ffc0000 error:0",
    "toucher[311]: unhandled exception: DABT (lower EL), ESR 0x0000000092000046",
    "Memory failure: 0x1234: recovery action for dirty LRU page: Recovered",
    "MCE: Killing toucher:311 due to hardware memory corruption fault at 7f0000000000",
    "page dumped because: gup_test: dump_pages() test",
    "kmemleak: Kernel memory leak detector initialized (mem pool available: 15000)",
    "x86/mm: Checked W+X mappings: passed, no W+X pages found.",
    "NMI watchdog: Enabled. Permanently consumes one hw-PMU counter.",
    "Spectre V2 : WARNING: Unprivileged eBPF is enabled with eIBRS on",
    "+ dmesg | grep -E 'BUG: soft lockup - CPU#0|Kernel panic - not syncing: '",
]
DUMP = """\
page: refcount:2 mapcount:1 mapping:0000000000000000 index:0x0 pfn:0x1234
anon flags: 0x100000000020008(uptodate|swapbacked|node=0|zone=1)
raw: 0100000000020008 dead000000000100 dead000000000122 0000000000000000
page dumped because: VM_BUG_ON_FOLIO(!folio_test_locked(folio))
"""
BUG = """\
------------[ cut here ]------------
kernel BUG at mm/rmap.c:1400!
Oops: invalid opcode: 0000 [#1] SMP
RIP: 0010:folio_move_anon_rmap+0x4c/0x1f0
Call Trace:
 do_wp_page+0x4c/0x1f0
---[ end trace 0000000000000000 ]---
"""
ATOMIC = "BUG: scheduling while atomic: sh/7/0x2\nCall Trace:\n show_smap+0x1/0x9\n"


@pytest.mark.parametrize("message", BUGS)
def test_a_bug(message):
    assert titles(f"[    1.000000] {message}\n") == [BUGS[message]]


@pytest.mark.parametrize("message", SOUND)
def test_what_a_sound_kernel_prints(message):
    assert read(f"{PASSING}[    1.000000] {message}\n").verdict == "pass"


@pytest.mark.parametrize(
    "line",
    [
        "Jan 05 10:00:01 box gnome-shell[812]: BUG: no monitor found",
        'Commit message: "mm: BUG: sleeping function called from invalid context"',
        "abc1234 mm: fix kernel BUG at mm/rmap.c:1234 in folio_move_anon_rmap",
        "Started by upstream project: 12 [#34]",
        *("# Oops: no huge pages", "# UBSAN: enabled", "# FAIL: 0, PASS: 12"),
        *("[INFO] ok 2 MiB", "[FAILED] Failed to start a service", "clock is not ok 3 tries left"),
        "# Totals: pass:3 fail:0 xfail:1 xpass:0 skip:0 error:0",
        "Total Failures: 0",
    ],
)
def test_what_a_program_prints(line):
    assert read(f"1..1\n{line}\nok 1 a\n").verdict == "pass"


@pytest.mark.parametrize(
    "lines",
    [
        "# Totals: pass:3 fail:1 xfail:0 xpass:0 skip:0 error:0",
        *("# FAILED: 3 / 4 tests passed.", "# SUMMARY: PASS=3 SKIP=0 FAIL=1"),
        *("# Testing mremap ... [FAIL]", "selftests: cow [FAIL]", "50%\rnot ok 1 b"),
        "[10:00:01] Testing complete. Ran 2 tests: passed: 1, failed: 1",
        *("Total Failures: 2", "INFO: ltp-pan reported some tests FAIL"),
        "vm1 | TAP version 13\nvm1 | 1..3\nvm1 | Bail out!",
    ],
)
def test_other_signs_of_a_failed_test(lines):
    assert read(f"1..1\n{lines}\nok 1 a\n").verdict != "pass"


@pytest.mark.parametrize("part", ["---[ end trace 0000000000000000 ]---\n", DUMP])
def test_a_part_of_a_report_whose_headline_is_lost_fails(part):
    assert read(PASSING + part).verdict == "fail"


@pytest.mark.parametrize(
    ("headline", "functions", "title"),
    [
        (
            "BUG: sleeping function called from invalid context",
            "__might_resched prepare_alloc_pages __alloc_pages_noprof do_wp_page",
            "sleeping in atomic context in do_wp_page",
        ),
        (
            "INFO: task cow:211 blocked for more than 120 seconds.",
            "__schedule io_schedule folio_wait_bit_common do_swap_page",
            "hung task in do_swap_page",
        ),
        (
            "kernel BUG at mm/swap_state.c:1!",
            "free_pages_and_swap_cache tlb_flush_mmu",
            "kernel BUG in free_pages_and_swap_cache",
        ),
        (
            "watchdog: BUG: soft lockup - CPU#1 stuck for 26s!",
            "native_queued_spin_lock_slowpath _raw_spin_lock handle_mm_fault",
            "CPU stall in a page fault",
        ),
    ],
)
def test_who_is_blamed(headline, functions, title):
    trace = "".join(f" {name}+0x1/0x9\n" for name in functions.split())
    assert titles(f"{headline}\nCall Trace:\n{trace}") == [title]


def test_what_follows_from_an_oops_is_no_second_crash():
    echoes = (
        "note: sh[7] exited with preempt_count 1\nKernel panic - not syncing: Fatal exception\n"
    )
    run = read(prefixed("<0>", BUG + echoes + "Kernel Offset: disabled\n"))
    assert ([c.title for c in run.crashes], run.notes) == (
        ["kernel BUG in folio_move_anon_rmap"],
        [],
    )


def test_an_oops_soon_after_another_report_is_a_second_crash():
    found = titles(ATOMIC + "Oops: int3: 0000 [#1]\nRIP: 0010:do_fault+0x1/0x9\n")
    assert found == ["scheduling while atomic in show_smap", "oops in do_fault"]


def test_syzbots_repeated_headline_is_one_crash():
    start = "BUG: KASAN: use-after-free in"
    log = f"{start} pte_none mm/a.h:3 [inline]\n{start} do_fault+0x1/0x9 mm/memory.c:9\n"
    log += "Call Trace:\n pte_none mm/a.h:3 [inline]\n do_fault+0x1/0x9 mm/memory.c:9\n"
    (crash,) = read(log).crashes
    assert crash.title == "KASAN: use-after-free in do_fault"
    assert [(f.location, f.inlined) for f in crash.stacks[0].frames] == [
        ("mm/a.h:3", True),
        ("mm/memory.c:9", False),
    ]


@pytest.mark.parametrize(
    "dump",
    [DUMP, "vma ffff8880 start 1000 end 2000 mm ffff8881\nprot 25 anon_vma 0\nflags: 0x73\n"],
)
@pytest.mark.parametrize(
    "before", ["random: crng init done\n", DUMP[:5] + " refcount:9\n" + "x\n" * 9, ATOMIC]
)
def test_the_dump_before_cut_here_belongs_to_the_report(before, dump):
    *others, crash = read(prefixed("[    1.000000] ", before + dump + BUG)).crashes
    assert (crash.report + "\n", crash.details + "\n") == (dump + BUG, dump)
    assert crash.log.first == before.count("\n") + 1
    assert not any("flags" in other.report for other in others)


def test_an_old_dump_does_not():
    (crash,) = read(prefixed("[    1.000000] ", DUMP) + prefixed("[    9.000000] ", BUG)).crashes
    assert crash.details == ""


def test_the_reason_for_a_dump_shows_everywhere(made, tmp_path):
    (tmp_path / "log").write_text(ATOMIC + DUMP + BUG)
    run = ingest([tmp_path / "log"], made.archive)
    folder = made.archive.runs.folder(run.id)
    shown = {f: export(run, f, made.archive) for f in ("junit", "ktap", "csv", "kcidb", "mail")}
    shown["terminal"] = summary(run, folder)
    shown["page"] = (folder / "index.html").read_text().partition("as it was printed")[2]
    assert [form for form, text in shown.items() if DUMP.splitlines()[-1] not in text] == []
    assert f'<pre tabindex="0">{DUMP.rstrip()}</pre>' in shown["page"]


@pytest.mark.parametrize(
    "prefix",
    [
        "<3>",
        "<0>[    1.000000] ",
        "3,9,1000,-;",
        "kern  :err   : ",
        "# <2>",
        "# kern  :crit  : [    1.000000] ",
    ],
)
def test_an_unknown_error_is_noted_once(prefix):
    run = read(f"{PASSING}{prefix}zswap: entry 1 is odd\n{prefix}zswap: entry 22 is odd\n")
    assert (run.verdict, run.notes) == ("pass", ["log: kernel error: zswap: entry 1 is odd"])


@pytest.mark.parametrize("prefix", ["<4>", "<11>", "27,9,1000,-;", "daemon:err   : ", ""])
def test_a_milder_message_or_one_from_user_space_is_not(prefix):
    assert read(f"{PASSING}{prefix}entry 1 is odd\n").notes == []


def test_nor_is_a_part_of_a_report():
    assert read(prefixed("<0>", DUMP + BUG)).notes == []


def test_the_notes_are_bounded():
    notes = read("".join(f"<3>{'x' * length} failed\n" for length in range(1, 101))).notes
    assert (len(notes), notes[-1]) == (21, "log: at least 80 more kernel errors are in the log")


def test_kcidb_gives_each_test_its_own_path(made, tmp_path):
    def paths(*names):
        results = "".join(f"ok {number} {name}\n" for number, name in enumerate(names, start=1))
        (tmp_path / "log").write_text(f"1..{len(names)}\n{results}")
        report = export(ingest([tmp_path / "log"], made.archive), "kcidb", made.archive)
        return dict(zip(names, (test["path"] for test in json.loads(report)["tests"]), strict=True))

    names = ["offset < size", "offset > size", "offset_size", "no clash"]
    found = paths(*names)
    assert len(set(found.values())) == len(names)
    assert (found["offset_size"], found["no clash"]) == ("offset_size", "no_clash")
    assert paths(*reversed(names)) == found
