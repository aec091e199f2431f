"""Logs made elsewhere."""

import bz2
import gzip
import lzma
import os
import re
from pathlib import Path

import pytest
import yaml
from helpers import CHECKOUT, finished, records

from faultfarm.console import lines
from faultfarm.console.reports import ReportReader
from faultfarm.kernel.source.origin import fetch
from faultfarm.kernel.source.store import Store

FAILING = "TAP version 13\n1..2\nok 1 a\nnot ok 2 b\n"


@pytest.fixture
def ingest(farm, tmp_path):
    def from_contents(contents):
        log = tmp_path / "some.log"
        log.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return farm("ingest", "--json", log)

    return from_contents


@pytest.mark.parametrize(
    "saved",
    [
        gzip.compress(FAILING.encode()),
        lzma.compress(FAILING.encode()),
        bz2.compress(FAILING.encode()),
        FAILING.encode("utf-16"),
        FAILING.encode("utf-8-sig"),
        FAILING.replace("\n", "\r").encode(),
    ],
    ids=["gzip", "xz", "bzip2", "utf-16", "bom", "cr"],
)
def test_however_it_was_saved(ingest, saved):
    answer = ingest(saved)
    assert (answer.status, answer.outcomes) == (1, {"a": "pass", "b": "fail"})


def test_what_cannot_be_read_is_refused_and_not_archived(ingest, farm):
    assert ingest(gzip.compress(FAILING.encode())[:-9]).refuses("cannot read")
    assert ingest("ok\n" + "x" * (2 << 20)).refuses("line 2 is over the limit of 1 MiB")
    assert ingest("".join(f"{'# ' * n}1..1\n" for n in range(99))).refuses("more than 32 deep")
    assert farm("list", "--json").json["total"] == 0


def test_firmware_warnings_are_not_crashes(ingest):
    firmware = "WARNING: No OPTEE provided by BL2\nACPI BIOS Warning (bug): x\nDEBUG: BUG: none\n"
    assert ingest(firmware + "1..1\nok 1 a\n").status == 0
    assert ingest(firmware).status == 3


def test_a_crash_outweighs_passing_tests(ingest):
    answer = ingest("1..1\nok 1 a\n[ 9.100000] BUG: Bad page state in process sh  pfn:1234\n")
    assert (answer.status, answer.titles) == (1, ["Bad page state"])


@pytest.mark.parametrize(
    "start",
    [
        "2026-01-02T03:04:05.123456+00:00 box kernel: ",
        "Jan 02 03:04:05.123456 box kernel: ",
        "[   12.345678] box kernel: ",
        "4,512,12345678,-;",
    ],
)
def test_a_crash_in_a_system_log(start):
    (line,) = lines.parse(1, f"{start}BUG: scheduling while atomic: sh/1")
    assert ReportReader().feed(line).headline == "scheduling while atomic"


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("root@box:~# Kernel panic - not syncing: x", 1),
        ("------------[ cut here ]------------", 1),
        ("running ./b\n[FAIL]", 1),
        ("# running ./b\n# [PASS]\n# running ./c", 3),
        ("1..1\nnot ok 1 b # skipped 3 pages, data wrong", 1),
    ],
)
def test_trouble_after_passing_tests(ingest, ending, status):
    assert ingest(f"1..1\nok 1 a\n{ending}\n").status == status


def test_one_silent_log_among_several_gives_no_verdict(farm, tmp_path):
    (tmp_path / "good").write_text("1..1\nok 1 a\n")
    (tmp_path / "silent").write_text("smp: Bringing up secondary CPUs ...\n")
    assert farm("ingest", tmp_path / "good", tmp_path / "silent").status == 3


def test_the_farms_own_console(ingest):
    console = records("hello", "begin a", "end exit 0 1", "begin b", "end exit 0 1", "done")
    assert ingest(console).outcomes == {"a": "pass", "b": "pass"}
    assert ingest(console[: len(console) // 2]).status == 3


def test_memory_does_not_grow_with_the_log(farm, tmp_path):
    def peak_mib(results):
        with (tmp_path / "long.log").open("w") as log:
            log.write(f"1..{results}\n")
            log.writelines(f"ok {n} {'x' * 100}\n" for n in range(1, results))
            log.write(f"not ok {results} last\n")
        # A child of pytest starts with pytest's own peak, so a small program stands between.
        peak = tmp_path / "peak"
        timed = ["time", "--quiet", "--format=%M", f"--output={peak}"]
        answer = finished(farm.start("ingest", tmp_path / "long.log", through=timed))
        assert "FAIL unknown last" in answer.stdout
        assert answer.status == 1
        return int(peak.read_text()) / 1024

    assert peak_mib(300_000) < min(200, peak_mib(30_000) + 10)


@pytest.fixture
def samples():
    folder = Path(os.environ.get("FAULTFARM_SAMPLES", CHECKOUT.parent / "shared/samples"))
    if not folder.is_dir():
        pytest.skip("set FAULTFARM_SAMPLES to the folder of public sample logs")
    return folder


def squeezed(name):
    return re.sub(r"[^a-z0-9]", "", name.lower())


@pytest.mark.parametrize("name", ["mm-02", "mm-03", "mm-05", "mm-06"])
def test_lkp_excerpts(farm, samples, name):
    answer = farm("ingest", "--json", samples / f"kselftest/{name}.log")
    ours = {(squeezed(path), outcome) for path, outcome in answer.outcomes.items()}
    for key in yaml.safe_load((samples / f"kselftest/{name}.expected.yaml").read_text()):
        *_, leaf, outcome = key.replace(".sh", "").split(".")
        # lkp also reports its own build, and the comments that head groups of results.
        if leaf not in ("make", "test_prot_read"):
            assert any(squeezed(leaf) in path and found == outcome for path, found in ours), key
    assert answer.status == (1 if name == "mm-02" else 3)  # an excerpt never passes


def test_lava_logs(farm, samples):
    passed = farm("ingest", "--json", samples / "lava/pass-1.yaml")
    assert (passed.status, passed.outcomes) == (0, {"aio01": "pass", "aio02": "pass"})
    canceled = farm("ingest", "--json", samples / "lava/canceled-1.yaml")
    assert (canceled.status, canceled.outcomes) == (3, {"lava/job": "error"})


def test_board_consoles(farm, samples):
    assert farm("ingest", "--json", samples / "console/clean-board-boot.log").titles == []
    log = samples / "console/kselftest-under-lava.log"
    signals = re.findall(r"TEST_CASE_ID=(\S+) RESULT=(\w+)>", log.read_text(errors="replace"))
    assert signals
    assert dict(signals).items() <= farm("ingest", "--json", log).outcomes.items()


# Most of the older logs end in a panic for want of a root file system, which fails them.
KUNIT_PASSING = (
    "all_passed all_passed_nested kselftest missing_plan parse_attributes parse_ktap_output "
    "parse_subtest_header skip_tests strip_hyphen"
)
KUNIT_UNTESTED = "insufficient_memory no_tests_no_plan no_tests_run_with_header skip_all_tests"
KUNIT_WITH_BAD_TESTS = "failure kernel_panic_interrupt no_tests_no_plan"


@pytest.mark.guest
def test_kunits_own_samples(ingest):
    tree, folder = fetch("debian:6.12", None).tree, "tools/testing/kunit/test_data/"
    answers = {
        re.sub(r"^test_(is_test_passed-)?", "", Path(path).stem): ingest(Store().read(tree, path))
        for path in Store().listing(tree, [folder])
        if path.endswith(".log")
    }

    def those(condition):
        return sorted(name for name, answer in answers.items() if condition(answer))

    def has_bad_tests(answer):
        return any(o not in ("pass", "skip") for n, o in answer.outcomes.items() if n != "console")

    assert those(lambda answer: answer.status == 0) == KUNIT_PASSING.split()
    assert those(lambda answer: answer.status == 3) == KUNIT_UNTESTED.split()
    assert those(has_bad_tests) == KUNIT_WITH_BAD_TESTS.split()
