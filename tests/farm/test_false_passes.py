"""Ways in which a guest can seem to pass without having been tested."""

import pytest
from helpers import behave, git, records
from scripted import KILLED, SILENCE, planned, play
from test_verdicts import HELLO, PASSED, WARNING, one_case

from faultfarm.model.run import Outcome, Result, verdict_of
from faultfarm.suites.features import expected_features
from faultfarm.suites.load import load_suite
from faultfarm.suites.plan import fit_to_kernel

POWER_DOWN = " reboot: Power down"
OOPS = " BUG: kernel NULL pointer dereference, address: 0000000000000000"


@pytest.mark.parametrize(
    ("after", "ending", "verdict", "reason"),
    [
        ([POWER_DOWN], "", "pass", ""),
        ([" reboot: System halted"], SILENCE, "pass", ""),
        ([OOPS], "", "fail", "NULL pointer dereference"),
        ([WARNING, POWER_DOWN], "", "fail", "WARNING in do_wp_page"),
        ([], SILENCE, "fail", "hang at power-off"),
        ([], "", "fail", "the guest reset or powered off"),
        ([], KILLED, "error", "after the last case: QEMU was killed"),
        ([POWER_DOWN], KILLED, "error", "after the last case: QEMU was killed"),
        ([POWER_DOWN], SILENCE, "error", "QEMU still runs"),
    ],
)
@pytest.mark.parametrize("last", [PASSED, "end skip it cannot"])
def test_a_guest_is_watched_until_it_is_off(last, after, ending, verdict, reason):
    console = records(HELLO, "begin a", PASSED, "begin b", last, "done power-off", *after)
    results = play([planned("a"), planned("b")], console + ending).results.values()
    assert verdict_of(results) == verdict
    assert any(reason in result.reason for result in results)


def test_a_qemu_that_fails_after_the_last_record_gives_no_verdict(fake_farm, tree):
    behave(tree, "breaks_qemu")
    assert fake_farm.run().status == 3


def test_an_unknown_kernel_error_reaches_the_summary(fake_farm, tree):
    behave(tree, "complains")
    answer = fake_farm("run", *fake_farm.defaults)
    assert answer.status == 0
    assert "note: x86_64 kernel error: mm: something odd happened" in answer.stdout


def test_a_tap_case_must_print_tap():
    assert one_case("out all is well", PASSED, output="tap").outcome == "missing"
    assert one_case("out all is well", PASSED, output="auto").outcome == "pass"
    assert one_case("out no THP", "end exit 4 0.1", output="tap").outcome == "skip"
    assert one_case("out 1..0 # SKIP no THP", PASSED, output="tap").outcome == "skip"


def test_a_crash_does_not_hide_what_the_case_said():
    result = one_case("out FAIL: lost a write", WARNING, "end exit 1 0.1")
    assert result.reason.splitlines() == ["WARNING in do_wp_page", "lost a write"]


@pytest.mark.parametrize(
    ("row", "outcome"),
    [
        ("metrc: [61] mmap  12  0.11  0.02  0.01  9301.42  25670.65", "pass"),
        ("metrc: [61] mmap  0  0.11  0.02  0.01  0.00  0.00", "fail"),
        ("info:  [61] mmap stressor will be skipped, it is not supported", "fail"),
    ],
)
def test_a_stressor_must_have_done_its_own_work(row, outcome):
    cases = [case for case in load_suite("stress").cases if "stress-ng" in case.command]
    assert len(cases) == 7
    for case in cases:
        said = (f"out stress-ng: {row}", "count pgfault=900", PASSED)
        assert one_case(*said, output=case.output, expect=case.expect).outcome == outcome


def test_each_architecture_must_be_tested_unless_nothing_applies_to_it():
    def verdict(case):
        (fitted,) = fit_to_kernel([case], "arm64", "6.12.0", {})
        skipped = play([fitted]).results["a"].model_copy(update={"arch": "arm64"})
        assert skipped.outcome == "skip"
        return verdict_of([Result(id="a", arch="x86_64", outcome=Outcome.PASS), skipped])

    assert verdict(planned("a", needs={"config": ["HUGETLBFS"]})) == "error"
    assert verdict(planned("a", needs={"arch": ["x86_64"]})) == "pass"


def test_a_guest_must_have_the_shape_that_was_asked_for(fake_farm, tree):
    behave(tree, "shrinks")
    for options, status in ((("--cpus", "8", "--nodes", "4"), 1), (("--append", "maxcpus=2"), 3)):
        answer = fake_farm.run(*options)
        assert answer.status == status
        assert answer.results["boot"]["reason"].startswith("the guest has 2 CPUs")


def test_what_a_kernel_should_have_follows_from_its_config_architecture_and_version():
    config = dict.fromkeys(["CONFIG_USERFAULTFD", "CONFIG_HUGETLBFS"], "y")
    old = set(expected_features("arm64", "6.1.4", config))
    assert old == {"hugetlb", "userfaultfd", "uffd-minor"}
    on_x86 = set(expected_features("x86_64", "6.1.4", config))
    assert on_x86 == old | {"uffd-wp", "soft-dirty", "hugetlb-2048kB"}
    newer = {"uffd-wp", "uffd-poison", "uffd-move", "mseal", "MAP_DROPPABLE"}
    assert set(expected_features("arm64", "6.12.0", config)) == old | newer
    # A patch to a Kconfig file has dropped an option that the fragments ask for.
    config = dict.fromkeys(["CONFIG_HAVE_ARCH_SOFT_DIRTY", "CONFIG_CHECKPOINT_RESTORE"], "y")
    asked = ("x86_64", "6.1.4", config | {"CONFIG_PROC_FS": "y"}, ())
    assert expected_features(*asked) == ()
    assert expected_features(*asked, {"CONFIG_MEM_SOFT_DIRTY"}) == ("soft-dirty",)
    assert one_case("end fail this kernel has no hugetlb pages").outcome == "fail"


def test_a_case_that_only_the_branch_skips_is_a_finding_and_is_bisected(fake_farm, tree):
    git(tree, "checkout", "-qb", "topic")
    behave(tree, "skips")
    git(tree, "commit", "-qam", "Lose hugetlb")
    git(tree, "commit", "-qm", "Harmless", "--allow-empty")
    answer = fake_farm("check", "--json", "--bisect", *fake_farm.defaults)
    (finding,) = answer.json["findings"]
    assert (answer.status, finding["id"], finding["is_new"]) == (1, "tiny/victim", True)
    assert finding["culprit"]["subject"] == "Lose hugetlb"
    assert fake_farm("check", *fake_farm.defaults, "--base", "topic~1").status == 0


def test_a_known_failure_that_the_base_escapes_is_no_finding(fake_farm, tree, tmp_path):
    (tmp_path / "known.yaml").write_text("- {case: victim, reason: r, flaky: true, says: [FAIL*]}")
    (suite := tmp_path / "flaky.yaml").write_text(
        "expectations: known.yaml\ndefaults: {command: 'true'}\ncases: [{name: a}, {name: victim}]"
    )
    git(tree, "checkout", "-qb", "topic")
    behave(tree, "fails")
    git(tree, "commit", "-qam", "The flake shows")
    answer = fake_farm("check", "--json", *fake_farm.defaults[:-1], suite)
    assert (answer.status, answer.json["findings"]) == (0, [])


def test_a_base_that_does_not_boot_cannot_tell_of_a_skip(fake_farm, tree):
    for behaviour in ("unbootable", "skips"):
        behave(tree, behaviour)
        git(tree, "commit", "-qam", behaviour)
    (note,) = fake_farm("check", "--json", *fake_farm.defaults).json["notes"]
    assert note.startswith("cannot tell whether the skips on x86_64 are new")
