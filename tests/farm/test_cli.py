"""The contract of the command line."""

import json
from xml.etree import ElementTree

import pytest
from helpers import FAKES, behave, finished


def test_a_passing_run(fake_farm):
    answer = fake_farm.run()
    assert (answer.status, answer.json["verdict"]) == (0, "pass")
    assert list(answer.results) == ["build", "boot", "tiny/first", "tiny/victim", "tiny/last"]
    assert answer.results["tiny/first"]["metrics"] == {
        "pgfault": 70,
        "rate": 100,
        "operations": 100,
    }
    assert answer.results["tiny/first"]["timing"] == "emulated"


def test_a_crash_fails_one_case_and_the_rest_get_a_new_boot(fake_farm, tree):
    behave(tree, "panics")
    answer = fake_farm.run()
    assert (answer.status, answer.json["verdict"]) == (1, "fail")
    assert list(answer.outcomes.values()) == ["pass", "pass", "pass", "fail", "pass"]
    assert answer.titles == ["panic: <b>provoked</b>"]
    assert len(answer.json["boots"]) == 2
    page = (fake_farm.results / "runs" / answer.json["run"] / "index.html").read_text()
    assert "&lt;b&gt;provoked" in page
    assert "<b>provoked" not in page


def test_a_kernel_that_never_boots_gets_one_try(fake_farm, tree):
    behave(tree, "unbootable")
    answer = fake_farm.run()
    assert answer.status == 1
    assert answer.results["boot"]["reason"] == "never booted: panic: no memory"
    assert answer.outcomes["tiny/last"] == "missing"
    assert len(answer.json["boots"]) == 1


def test_a_switch_that_the_kernel_lacks_gives_no_verdict(fake_farm):
    answer = fake_farm.run("--append", "fault_path=mmap_lock")
    assert answer.status == 3
    assert "has no fault_path= switch" in answer.results["boot"]["reason"]


def test_a_run_of_skips_has_no_verdict(fake_farm, tmp_path):
    suite = tmp_path / "picky.yaml"
    suite.write_text("cases: [{name: a, command: 'true', needs: {config: ABSENT}}]")
    answer = fake_farm.run("--suite", suite, "-k", "picky")
    assert (answer.status, answer.outcomes["picky/a"]) == (3, "skip")


def test_fail_fast(fake_farm, tree):
    behave(tree, "panics")
    answer = fake_farm.run("--fail-fast")
    assert (answer.status, answer.outcomes["tiny/last"]) == (1, "missing")


def test_list_show_and_export(fake_farm, tree):
    good = fake_farm.run().json["run"]
    behave(tree, "panics")
    bad = fake_farm.run().json["run"]
    listed = fake_farm("list", "--json").json["runs"]
    assert [(row["run"], row["verdict"]) for row in listed] == [(bad, "fail"), (good, "pass")]
    assert fake_farm("show", good[-9:]).status == 0
    assert "FAIL x86_64 tiny/victim" in fake_farm("show", "latest").stdout
    junit = ElementTree.fromstring(fake_farm("export", bad, "--format", "junit").stdout)
    assert (junit.get("tests"), junit.get("failures"), junit.get("errors")) == ("5", "1", "0")
    assert fake_farm("show", "nothing").refuses("no run 'nothing'")


def test_a_damaged_or_newer_run_leaves_the_others_readable(fake_farm):
    damaged, newer, sound = (fake_farm.run().json["run"] for _ in range(3))
    (fake_farm.results / "runs" / damaged / "run.json").write_text("{")
    (fake_farm.results / "runs" / newer / "run.json").write_text(json.dumps({"format": 99}))
    assert [row["run"] for row in fake_farm("list", "--json").json["runs"]] == [sound]
    assert fake_farm("show", damaged).refuses("is damaged")
    assert fake_farm("show", newer).refuses("from a newer faultfarm")


def test_rerun_repeats_the_source_as_it_was_and_replays_the_failure(fake_farm, tree):
    behave(tree, "fails")
    first = fake_farm.run()
    behave(tree, "sound")
    again = fake_farm("rerun", first.json["run"], "--json")
    assert again.results["tiny/victim"]["reason"] == "ran true --ops write 1"
    assert again.json["request"]["seed"] == first.json["request"]["seed"]
    in_full = fake_farm("rerun", first.json["run"], "--no-replay", "--json")
    assert in_full.results["tiny/victim"]["reason"] == "ran true"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--arch", "sparc"], "unknown architecture 'sparc'"),
        (["--suite", "smok"], "no suite or file named 'smok'"),
        (["--series", "nonsense"], "unknown series"),
        (["--target", "moon"], "unknown target"),
        (["--flavor", "mint"], "--flavor"),
        (["-k", "nothing"], "matches no case"),
        (["-k", "(first or"], "a name is missing"),
        (["--cpus", "2", "--nodes", "4"], "4 nodes need at least 4 CPUs"),
        (["--memory", "lots"], "not a size such as 2048"),
        (["--append", "-- init"], "--append"),
        (["--patch", "absent.patch"], "absent.patch: No such file"),
        (["--rootfs", FAKES / "tiny.yaml"], "not a cpio archive"),
        (["--results", FAKES / "tiny.yaml"], "cannot keep results"),
    ],
)
def test_bad_usage(fake_farm, arguments, cause):
    answer = fake_farm.run(*arguments)
    assert answer.refuses(cause)
    assert answer.json["verdict"] == "error"
    assert not has_runs(fake_farm)


def has_runs(farm):
    return any(farm.results.glob("runs/*"))


def test_doctor_names_the_packages_to_install(fake_farm, tmp_path):
    assert fake_farm("doctor", "--json").json["install"] == []
    fake_farm.env["PATH"] = str(tmp_path)
    answer = fake_farm("doctor", "--arch", "aarch64", "--json")
    assert answer.status == 3
    assert {"gcc-aarch64-linux-gnu", "qemu-system-arm", "flex"} <= set(answer.json["install"])


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        ("bis", "plain,bisect"),
        ("run --arch p", "plain,ppc64le plain,ppc64le-hash"),
        ("run --suite hu", "plain,hugetlb"),
        ("run --suite ./", "file,./"),
        ("reproduce numa-tl", "plain,numa-tlb"),
        ("show 2026", "plain,20260101-000000-abcd"),
    ],
)
def test_shell_completion(farm, words, offered):
    (farm.results / "runs/20260101-000000-abcd").mkdir(parents=True)
    farm.env = {"_FAULTFARM_COMPLETE": "bash_complete", "COMP_WORDS": f"faultfarm {words}"}
    farm.env["COMP_CWORD"] = str(len(words.split()))
    assert farm().stdout.split() == offered.split()


def test_list_trusts_its_copy_only_beside_the_same_run(fake_farm):
    folder = fake_farm.results / "runs" / fake_farm.run().json["run"]
    listed = fake_farm("list", "--json").json
    traced = finished(fake_farm.start("list", through=["env", "PYTHONPROFILEIMPORTTIME=1"]))
    assert ("x86_64:pass" in traced.stdout, "pydantic" in traced.stderr) == (True, False)
    copy = (folder / "listing.json").read_text()
    (folder / "listing.json").write_text(copy[:20])
    assert fake_farm("list", "--json").json == listed
    (folder / "listing.json").write_text(copy)
    (folder / "run.json").write_text((folder / "run.json").read_text().replace('"pass"', '"fail"'))
    assert fake_farm("list", "--json").json["runs"][0]["verdict"] == "fail"
