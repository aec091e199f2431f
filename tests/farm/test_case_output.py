"""On a live console, a case's output is never the kernel's, and the kernel's is never lost."""

import pytest
from helpers import records
from logs import read
from scripted import planned, play

from faultfarm.console import lines
from faultfarm.verdicts.transcript import Transcript

HELLO, PASSED = "hello tainted=0", "end exit 0 0.1"
WARNING = "WARNING: CPU: 1 PID: 7 at mm/memory.c:9 do_wp_page+0x1c/0x90"
QUOTES = [
    "[    0.500000]",
    "[    0.500000] Kernel panic - not syncing: only quoted",
    f"saw <4>[    0.500000][    T1] {WARNING} and [    0.600000] more",
    "10:00:01 box kernel: BUG: only quoted",
    records("end exit 1 0.1", first=3).strip(),
]


def transcript_of(console):
    transcript = Transcript()
    for number, raw in enumerate(console.split("\n"), start=1):
        for line in lines.parse(number, raw):
            transcript.feed(line)
    return transcript


@pytest.mark.parametrize("quote", QUOTES)
def test_a_case_may_print_anything(quote):
    console = records(HELLO, "begin a", f"out {quote}", PASSED, "done")
    assert play([planned("a")], console).outcomes["a"] == "pass"
    assert transcript_of(console).cases[0].output == [quote]
    assert read(console).verdict == "pass"


def test_its_subtests_too():
    tap = ["1..2", "ok 1 at [    0.500000] sharp", "# [    0.600000] x", "# not here", "ok 2 b"]
    console = records(HELLO, "begin a", *(f"out {line}" for line in tap), PASSED, "done")
    result = play([planned("a", output="tap")], console).results["a"]
    assert result.outcome == "pass"
    assert [test.id for test in result.subtests] == ["at [    0.500000] sharp", "b"]


@pytest.mark.parametrize("quote", QUOTES[:4])
@pytest.mark.parametrize(("printk", "found"), [("eth0: link up", []), (WARNING, ["WARNING"])])
def test_a_printk_that_breaks_into_a_record_is_told_from_its_text(quote, printk, found):
    start, record = records(HELLO, "begin a"), records(f"out {quote}", first=2)
    for at in range(len(record.rstrip())):
        broken = f"{record[:at]}[    1.000000] {printk}\r\n{record[at:]}"
        (case,) = transcript_of(start + broken + records(PASSED, first=3)).cases
        headlines = [report.headline for report in case.reports]
        assert (headlines, case.output, case.damage) == (found, [quote], None), broken


def test_unknown_errors_come_from_records_and_from_the_console():
    said = ["kernel early \\x5c one", HELLO, "begin a", "kernel odd 1", PASSED, "kernel odd 2"]
    console = records(*said, " <3>late", "done")
    assert transcript_of(console).unknown_errors == ["early \\ one", "odd 1", "late"]
    run = read(console)
    assert run.verdict == "pass"
    assert "log: kernel error: odd 1" in run.notes


def test_a_part_of_a_report_is_no_unknown_error():
    said = [" vma ff00 start 1000 end 2000", " prot 25 anon_vma 0", " kernel BUG at mm/vma.c:9!"]
    copies = [
        "kernel vma ff00 start 1000 end 2000\\x5cx0aprot 25",
        "kernel kernel BUG at mm/vma.c:9!",
    ]
    transcript = transcript_of(records(HELLO, "begin a", *said, *copies))
    assert (transcript.unknown_errors, len(transcript.cases[0].reports)) == ([], 1)


def test_a_report_that_only_a_record_holds_fails():
    console = records(HELLO, "begin a", "kernel BUG: Bad page state in process a", PASSED, "done")
    assert play([planned("a")], console).results["a"].reason == "Bad page state"
    assert read(console).verdict == "fail"
