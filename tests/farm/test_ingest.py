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

from faultfarm.source.origin import fetch
from faultfarm.source.store import Store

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
        process = farm.start("ingest", tmp_path / "long.log")
        _, status, usage = os.wait4(process.pid, 0)
        assert "FAIL unknown last" in finished(process).stdout
        assert os.waitstatus_to_exitcode(status) == 1
        return usage.ru_maxrss / 1024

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


KUNIT_VERDICTS = {
    "fail": "failure kernel_panic no_header isolated_correctly",
    "error": "skip_all_tests no_tests_run_with_header no_tests_no_plan insufficient_memory "
    "no_tests_run_no_header",
}


@pytest.mark.guest
def test_kunits_own_samples(ingest):
    tree, folder = fetch("debian:6.12", None).tree, "tools/testing/kunit/test_data/"
    logs = [path for path in Store().listing(tree, [folder]) if path.endswith(".log")]
    assert len(logs) > 15
    verdicts = {Path(log).stem: ingest(Store().read(tree, log)).json["verdict"] for log in logs}
    assert verdicts == {
        name: next(
            (v for v, ends in KUNIT_VERDICTS.items() if name.endswith(tuple(ends.split()))), "pass"
        )
        for name in verdicts
    }
