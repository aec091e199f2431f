"""Each export, read back as its readers would."""

import csv
import io
import json
from xml.etree import ElementTree

import kcidb_io
import pytest
from archives import MARKUP, OLD_COMPARISON, OLD_LOG, OLD_NEW, OLD_PANIC

from faultfarm.engine.ingest import ingest
from faultfarm.model.run import Outcome, Subtest
from faultfarm.report.exports import export

AWKWARD = f"a # SKIP\nok 9 b\0\x1b[2J é/. {MARKUP}"


def exported(made, run, form):
    return export(made.archive.runs.load(run), form, made.archive)


@pytest.mark.parametrize("outcome", Outcome)
def test_ktap_is_read_back_with_no_failure_lost(made, tmp_path, outcome):
    run = made.archive.runs.load(made.run(outcome, case=AWKWARD, reason=AWKWARD))
    run.results[0].subtests = [Subtest(id="inner", outcome="pass")]
    (tmp_path / "ktap").write_text(export(run, "ktap", made.archive))
    back = ingest([tmp_path / "ktap"], made.archive)
    found = {result.id: result.outcome for result in back.results}
    # KTAP's ERROR does not say whose fault it is, and is read as a failure.
    expected = "fail" if outcome in ("error", "missing") else outcome
    assert [o for name, o in found.items() if "a _ SKIP ok 9 b" in name] == [expected]
    assert found["x86_64/steady/inner"] == "pass"
    assert (back.verdict == "pass") == outcome.is_good


@pytest.mark.parametrize("formula", ["=1+1", "+1", "-1+1", "@SUM(A1)", "\t=1", " \n=1"])
def test_a_formula_in_a_csv_cell_stays_text(made, formula):
    run = made.run("fail", case=formula, reason=formula, rate=-5)
    rows = list(csv.DictReader(io.StringIO(exported(made, run, "csv"), newline="")))
    assert (rows[1]["case"], rows[1]["reason"]) == (f"'{formula}", f"'{formula}")
    assert [(row["metric"], row["value"], row["timing"]) for row in rows[2:]] == [
        ("rate", "-5", "emulated"),
        ("operations", "1000", ""),
        ("pgfault", "1000", ""),
    ]


def test_kcidb_is_valid(made):
    made.add_format_1()
    odd = made.run("timeout", case=AWKWARD, crash=AWKWARD * 500, branch=AWKWARD, commit="f" * 64)
    reports = {
        run: json.loads(exported(made, run, "kcidb")) for run in (odd, OLD_LOG, OLD_NEW, OLD_PANIC)
    }
    for report in reports.values():
        kcidb_io.schema.V5_3.validate_exactly(report)
        assert len({test["id"] for test in report["tests"]}) == len(report["tests"]) > 0
    assert [(test["path"], test["status"]) for test in reports[OLD_PANIC]["tests"]] == [
        ("boot", "PASS"),
        ("timed.steady", "PASS"),
        ("timed.steady.rate", "DONE"),
        ("timed.victim", "FAIL"),
    ]
    assert reports[OLD_PANIC]["builds"][0]["status"] == "PASS"
    assert len(reports[OLD_NEW]["checkouts"][0]["patchset_hash"]) == 64


def test_kcidb_has_what_the_dashboard_filters_on(made):
    made.add_format_1()
    run = made.archive.runs.load(OLD_PANIC)
    run.request = run.request.model_copy(
        update={
            "kernel": run.request.kernel.model_copy(update={"source": "https://a.test/mm.git/"})
        }
    )
    for device_type, platform in ((None, f"qemu-{run.arches[0]}"), ("rpi4", "rpi4")):
        run.boots[0].device_type = device_type
        report = json.loads(export(run, "kcidb", made.archive))
        kcidb_io.schema.V5_3.validate_exactly(report)
        assert report["checkouts"][0]["tree_name"] == "mm"
        assert {test["environment"]["misc"]["platform"] for test in report["tests"]} == {platform}
        started = {item["start_time"] for item in report["builds"] + report["tests"]}
        assert started == {run.started.isoformat()}


def test_junit_is_well_formed_whatever_the_text(made):
    root = ElementTree.fromstring(exported(made, made.run("fail", crash=AWKWARD), "junit"))
    assert MARKUP in root.find(".//failure").get("message")


def test_junit_has_the_reason_in_its_text_for_gitlab(made):
    root = ElementTree.fromstring(exported(made, made.run("fail", reason="a lost page"), "junit"))
    assert root.find(".//failure").text.startswith("a lost page")


def test_mail_is_narrow_and_has_the_trace(made):
    run = made.run("fail", crash="WARNING in f()", reason="word " * 40, subject="long " * 30)
    lines = exported(made, run, "mail").splitlines()
    assert lines[0].startswith("FAIL: Linux 6.12 main")
    assert "        f mm/f.c:7" in lines
    assert max(len(line) for line in lines if ": faultfarm " not in line) <= 72


def test_the_command(made):
    made.add_format_1()
    farm, bisection = made.farm, made.bisection([])
    report = farm("export", OLD_PANIC, "--format", "KCIDB", "--origin", "my_lab").json
    assert report["checkouts"][0]["id"] == f"my_lab:{OLD_PANIC}"
    assert farm("export", OLD_PANIC, "--origin", "My Lab").refuses("--origin")
    assert (
        '"rate","ops/s",100.0,50.0,0.5' in farm("export", OLD_COMPARISON, "--format", "csv").stdout
    )
    assert farm("export", OLD_COMPARISON, "--format", "ktap").refuses("cannot be written as ktap")
    assert farm("show", bisection).stdout == "the culprit's report\n"


def test_a_run_of_nothing_but_skips_is_not_green_in_junit(made):
    run = made.archive.runs.load(made.run("skip"))
    run.results, run.verdict = run.results[1:], "error"
    assert ElementTree.fromstring(export(run, "junit", made.archive)).get("errors") == "1"
