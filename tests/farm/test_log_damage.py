"""No prefix and no split of a line turns a failing log into a pass."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from logs import COLLECTORS, KERNEL, PASSING, prefixed, read, titles, troubles

NESTED = "KTAP version 1\n1..1\n  KTAP version 1\n  1..2\n  ok 1 a\n  not ok 2 b\nok 1 top\n"
ATOMIC = (
    "BUG: sleeping function called from invalid context at mm/memory.c:9\n"
    "Call Trace:\n __might_resched+0x4c/0x1f0\n do_swap_page+0x4c/0x1f0\n"
)
GOOD_SIGNAL = "<LAVA_SIGNAL_TESTCASE TEST_CASE_ID=swap RESULT=pass>"

# The lines before, and the one line that makes the log fail
FAILED_TESTS = [
    ("1..2\nok 1 a\n", "not ok 2 b"),
    ("", "<LAVA_SIGNAL_TESTCASE TEST_CASE_ID=cow RESULT=fail>"),
    ("", "<LAVA_SIGNAL_TESTRAISE cannot unpack>"),
    ("", "<LAVA_SIGNAL_STARTRUN 0_mm 77_1.1>"),
]
HEADLINES = [
    "WARNING: CPU: 1 PID: 7 at mm/memory.c:9 do_wp_page+0x1c/0x90",
    "watchdog: BUG: soft lockup - CPU#1 stuck for 22s! [toucher:311]",
    "BUG: Bad page state in process sh  pfn:1234",
    "int3: 0000 [#1] SMP",
    "WARNING: possible circular locking dependency detected",
    "note: sh[7] exited with preempt_count 1",
    "Kernel panic - not syncing: no memory",
]
PRINTKS = ["[   40.120000] eth0: link up\n", "<6>[   40.120000][    C0] a <b>\n", "[    T9] up\n"]


@pytest.mark.parametrize(
    "prefix", COLLECTORS + KERNEL + [c + k for c in COLLECTORS for k in KERNEL]
)
def test_a_prefix_changes_nothing(prefix):
    assert troubles(prefixed(prefix, NESTED)) == {"top": "fail", "top/b": "fail"}
    assert read(prefixed(prefix, PASSING)).verdict == "pass"
    for quoting in ("", "# ", "# # "):
        log = prefixed(quoting + prefix, ATOMIC)
        assert titles(log) == ["sleeping in atomic context in do_swap_page"]


def as_job(text):
    entries = [{"lvl": "target", "msg": line} for line in text.splitlines()]
    entries += [{"lvl": "results", "msg": {"case": "job", "definition": "lava", "result": "pass"}}]
    return "".join(f"- {json.dumps(entry)}\n" for entry in entries)


@st.composite
def failures(draw):
    """A failing line, what precedes it, and what may land in it."""
    own = draw(st.sampled_from(["", *KERNEL]))
    if draw(st.booleans()):
        before, line = draw(st.sampled_from(FAILED_TESTS))
        intruder = draw(st.sampled_from([*PRINTKS, "\n", "eth0: link up\n"]))
    else:
        before, line = "", draw(st.sampled_from(HEADLINES))
        own = draw(st.sampled_from(["", "# "])) + own
        intruder = draw(st.sampled_from([*PRINTKS, "\n"]))
    return prefixed(own, before), own + line, intruder


@settings(max_examples=150)
@given(failures(), st.sampled_from(["", *COLLECTORS]), st.booleans())
def test_no_prefix_and_no_split_turns_a_failure_into_a_pass(failure, collector, is_job):
    before, line, intruder = failure

    def passes(text):
        log = prefixed(collector, f"{GOOD_SIGNAL}\n{text}")
        return read(as_job(log) if is_job else log).verdict == "pass"

    assert passes("")
    splits = (f"{before}{line[:at]}{intruder}{line[at:]}\n" for at in range(len(line) + 1))
    assert list(filter(passes, splits)) == []


@given(st.lists(st.tuples(st.integers(1, 50), st.sampled_from([*PRINTKS, "\n"])), max_size=4))
def test_a_signal_split_several_times_is_put_together(insertions):
    line = GOOD_SIGNAL
    for at, intruder in sorted(insertions, reverse=True):
        line = line[:at] + intruder + line[at:]
    assert [(result.id, result.outcome) for result in read(line).results] == [("swap", "pass")]


@pytest.mark.parametrize(
    "piece",
    [
        "[a] ",
        "10:00:01 ",
        "# ",
        "WARNING: ",
        "BUG: ",
        "<LAVA_SIGNAL_A ",
        "TESTCASE ",
        "a",
        " ",
        "1",
    ],
)
@pytest.mark.parametrize("start", ["", "BUG: x\n", "<LAVA_SIGNAL_TESTCASE ", "TFAIL "])
def test_a_crash_is_found_after_a_long_line(start, piece):
    # A pattern that backtracks would not get there.
    run = read(start + piece * (500_000 // len(piece)) + ">\n" + "noise\n" * 500 + ATOMIC)
    assert any("do_swap_page" in crash.title for crash in run.crashes)
