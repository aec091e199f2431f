"""From what a guest says, or does not say, to outcomes."""

from dataclasses import replace

import pytest
from helpers import records
from hypothesis import given
from hypothesis import strategies as st
from scripted import KILLED, SILENCE, passing, planned, play

from faultfarm.model.run import verdict_of
from faultfarm.suites.schema import KnownFailure

HELLO, PASSED = "hello tainted=0", "end exit 0 0.1"
WARNING = " WARNING: CPU: 1 PID: 7 at mm/memory.c:9 do_wp_page+0x1c/0x90"


def one_case(*said, **fields):
    return play([planned("a", **fields)], records(HELLO, "begin a", *said, "done")).results["a"]


@pytest.mark.parametrize(
    ("said", "outcome", "reason"),
    [
        ([PASSED], "pass", ""),
        (["out FAIL: lost a write", "end exit 1 0.1"], "fail", "lost a write"),
        (["out FAIL: said by a child", PASSED], "fail", "said by a child"),
        (["out last words", "end exit 2 0.1"], "fail", "exit status 2: last words"),
        (["end signal 7 0.1"], "fail", "killed by signal 7 (Bus error)"),
        (["out SKIP: no THP", "end exit 4 0.1"], "skip", "no THP"),
        (["out SKIP: no THP", PASSED], "skip", "no THP"),
        (["out FAIL:", PASSED], "fail", "it gave no reason"),
        (["out FAIL: 0", PASSED], "pass", ""),
        (["out FAIL: lost a write", "out FAIL: 0", PASSED], "fail", "lost a write"),
        (["end exit 0"], "missing", "the case began and never ended"),
        (["end signal 99 1"], "fail", "killed by signal 99 (unknown)"),
        ([PASSED, "tainted 512"], "fail", "the kernel tainted itself"),
        (["end error cannot swap"], "error", "cannot swap"),
        (["stuck", "end timeout"], "timeout", "not done after 120 s"),
        (["overflow", PASSED], "error", "the case printed more than the limit of 8 MiB"),
        ([WARNING, PASSED], "fail", "WARNING in do_wp_page"),
        ([PASSED, WARNING], "fail", "WARNING in do_wp_page"),
        ([WARNING, "end exit 4 0.1"], "fail", "WARNING in do_wp_page"),
        ([" ------------[ cut here ]------------", PASSED], "fail", "a kernel report is cut off"),
        (["tainted 512", PASSED], "fail", "the kernel tainted itself"),
        ([f"out{WARNING}", "out Kernel panic - not syncing: only quoted", PASSED], "pass", ""),
    ],
)
def test_how_a_case_ends(said, outcome, reason):
    result = one_case(*said)
    assert (result.outcome, result.reason) == (outcome, reason)


def test_a_case_whose_path_did_not_run_has_not_passed():
    wants = {"expect": ["numa_hint_faults > 0", "moved >= 0.5 * pages"]}
    assert one_case("count numa_hint_faults=0", PASSED, **wants).outcome == "fail"
    assert one_case("count pgfault=3", PASSED, expect=["pgfolt <= 5"]).outcome == "error"
    said = ["count numa_hint_faults=1", "out METRIC: pages 10"]
    assert one_case(*said, "out METRIC: moved 4", PASSED, **wants).outcome == "fail"
    assert one_case(*said, "out METRIC: moved 5", PASSED, **wants).outcome == "pass"
    promised = {"metrics": {"rate": {"unit": "/s", "kind": "time"}}}
    assert one_case("out METRIC: rate nan", PASSED, **promised).outcome == "error"


TAP = ["out TAP version 13", "out 1..2", "out ok 1 fine", "out not ok 2 broken"]


def test_not_ok_outweighs_the_exit_status():
    assert one_case(*TAP, PASSED, output="tap").outcome == "fail"
    assert one_case(*TAP[:3], PASSED, output="tap").outcome == "missing"


def test_a_known_failure_excuses_itself_and_nothing_else():
    def judged(subtest, *said):
        known = [KnownFailure(case="a", subtest=subtest, reason="upstream too")]
        result = one_case(*said, output="tap", known_failures=known)
        return result.outcome, result.reason

    assert judged("broken", *TAP, "end exit 1 0.1") == ("pass", "known failure: upstream too")
    assert judged("other", *TAP, "end exit 1 0.1") == ("fail", "failed: broken")
    assert judged("broken", *TAP, "end signal 11 0.1")[0] == "fail"
    assert judged("broken", *TAP, WARNING, "end exit 1 0.1")[0] == "fail"
    assert judged("broken", *TAP, "out FAIL: also this", "end exit 1 0.1")[0] == "fail"
    assert judged("broken", *TAP, "end exit 139 0.1")[0] == "fail"
    assert judged("broken", *TAP[:3], f"{TAP[3]} # TIMEOUT", "end exit 1 0.1")[0] == "fail"
    assert judged("fine", *TAP[:3], "out ok 2 b", PASSED) == ("pass", "unexpected pass of fine")
    assert judged(None, "end signal 11 0.1")[0] == "fail"
    assert judged(None, "end exit 1 0.1") == ("skip", "known failure: upstream too")
    assert judged(None, *TAP[:3], "out ok 2 b", PASSED) == ("pass", "unexpected pass of the case")


@pytest.mark.parametrize(
    ("ending", "title"), [(SILENCE, "hang"), ("", "the guest reset or powered off")]
)
def test_a_guest_that_stops_talking_fails_its_case_and_the_rest_go_on(ending, title):
    second_boot = records(HELLO, "begin b", PASSED, "done")
    run = play([planned("a"), planned("b")], records(HELLO, "begin a") + ending, second_boot)
    assert run.outcomes == {"boot": "pass", "a": "fail", "b": "pass"}
    assert [crash.title for crash in run.crashes] == [title]
    assert run.plans == [["a", "b"], ["b"]]


def test_what_ran_on_after_a_warning_runs_again_on_a_sound_kernel():
    first_boot = records(HELLO, "begin a", WARNING, PASSED, "begin b", PASSED, "done")
    second_boot = records(HELLO, "begin b", "end exit 1 0.1", "done")
    assert play([planned("a"), planned("b")], first_boot, second_boot).outcomes["b"] == "fail"


def test_booting_is_a_case():
    warned = play([planned("a")], records(WARNING, HELLO, "begin a", PASSED, "done"))
    assert warned.outcomes == {"boot": "fail", "a": "pass"}
    silent = play([planned("a")], SILENCE)
    assert (silent.results["boot"].reason, len(silent.plans)) == ("never booted: hang", 1)


FAILURES = [
    ["out FAIL: lost a write", "end exit 1 0.1"],
    ["end signal 11 0.1"],
    [*TAP, PASSED],
    [WARNING, "tainted 512", PASSED],
]
PRINTKS = ["[    2.000000] random: crng init done\r\n", "random: crng init done\r\n"]


@st.composite
def failing_consoles(draw):
    cases = [["begin a", PASSED], ["begin b", PASSED], ["begin c", PASSED]]
    draw(st.sampled_from(cases))[1:] = draw(st.sampled_from(FAILURES))
    return records(HELLO, *(line for case in cases for line in case), "done")


def passes(console):
    # Any later boot passes, so a farm that tried a case again would be fooled.
    results = play([planned(name, output="auto") for name in "abc"], console).results
    return len(results) == 4 and verdict_of(results.values()) == "pass"


def test_the_sound_console_passes():
    assert passes(passing("abc"))


@given(failing_consoles(), st.data())
def test_no_truncation_turns_a_failure_into_a_pass(console, data):
    assert not passes(console[: data.draw(st.integers(0, len(console)))])


@given(failing_consoles(), st.data())
def test_no_printk_turns_a_failure_into_a_pass(console, data):
    for _ in range(data.draw(st.integers(1, 4))):
        at = data.draw(st.integers(0, len(console)))
        console = console[:at] + data.draw(st.sampled_from(PRINTKS)) + console[at:]
    assert not passes(console)


@given(failing_consoles(), st.data())
def test_no_lost_stretch_turns_a_failure_into_a_pass(console, data):
    start = data.draw(st.integers(0, len(console)))
    assert not passes(console[:start] + console[start + data.draw(st.integers(1, 300)) :])


def test_the_last_case_has_not_passed_until_its_deferred_work_is_seen_to_end():
    start = records(HELLO, "begin a", PASSED)
    assert play([planned("a")], start + KILLED).outcomes["a"] == "error"
    assert play([planned("a")], start + records("done", first=4)).outcomes["a"] == "error"
    assert play([planned("a")], start + records("done", first=3)).outcomes["a"] == "pass"


def test_a_replay_that_does_not_fail_is_no_pass():
    assert play([replace(planned("a"), is_replay=True)]).outcomes["a"] == "error"


def test_a_known_failure_may_have_to_say_that_it_is_the_known_one():
    known = [KnownFailure(case="a", says=["1 of * failed"], reason="upstream too")]
    for count, outcome in ((1, "skip"), (2, "fail")):
        said = (f"out {count} of 8 failed", "end exit 1 0.1")
        assert one_case(*said, known_failures=known).outcome == outcome
