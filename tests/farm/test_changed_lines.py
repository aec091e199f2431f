"""Which lines stand for an edit that has no instructions of its own."""

import difflib

import pytest

from faultfarm.engine.coverage.changed_lines import ChangedLines
from faultfarm.engine.coverage.reach import FileReach
from faultfarm.instruments.base import FileLines
from faultfarm.kernel.source.prepare import Source

BEFORE = """\
#include <linux/mm.h>
struct range {
	long start;
};

int sync(void)
{
	lock();
	if (busy()) {
		warn();
		unlock();
		goto out_unlock;
	}
	if (bad())
		goto fail;
	flush();
out:
	done();
}

static void gone(void)
{
	nothing();
}
"""


def counted(old, new, cases=frozenset(["boot"])):
    """The counted lines as text, and the ranges with no code. Only calls have instructions."""
    after = BEFORE.replace(old, new)
    diff = difflib.unified_diff(BEFORE.splitlines(True), after.splitlines(True), "a/f.c", "b/f.c")
    change = ChangedLines(Source(None, [], "", "", [], ["f.c"], diff="".join(diff)))
    text = ["", *after.split("\n")]
    change.texts = {"f.c": text}
    calls = [n for n, line in enumerate(text) if "()" in line and "configured" not in line]
    found = change.counted({"f.c": FileLines(dict.fromkeys(calls, cases), {})}, ["f.c"])
    return [text[line].strip() for _, line in found.each()], len(found.no_code)


@pytest.mark.parametrize(
    ("old", "new", "lines", "no_code"),
    [
        ("\tlock();\n", "\tlock();\n\t/* why */\n\tagain();\n", ["again();"], 0),
        ("\t\tunlock();\n", "", ["warn();"], 0),
        ("\tlock();\n", "", ["if (busy()) {"], 0),
        ("\tflush();\n", "", ["if (bad())"], 0),
        ("\t\twarn();\n\t\tunlock();\n", "", ["if (busy()) {", "if (bad())"], 0),
        ("goto out_unlock", "goto out", ["unlock();"], 0),
        ("goto fail", "goto out", [], 1),
        ("\tflush();\n", "\tgoto out;\n", [], 1),
        (
            "(bad())\n\t\tgoto fail",
            "(bad() &&\n\t\t\tworse())\n\t\tgoto out",
            ["if (bad() &&", "worse())"],
            1,
        ),
        ("\tlong start;\n", "", [], 1),
        ("\tflush();\n", "\tflush();\n#ifdef X\n\tconfigured();\n#endif\n", [], 1),
        ("long start", "int start", [], 1),
        ("\tflush();\n", "\t/*\n\t * Why\n\t */\n\tflush();  // now\n", [], 0),
        ("<linux/mm.h>", "<linux/fs.h>", [], 0),
        ("\nstatic void gone(void)\n{\n\tnothing();\n}\n", "", [], 0),
    ],
)
def test_edits(old, new, lines, no_code):
    assert counted(old, new) == (lines, no_code)


def test_a_condition_stands_for_its_jump_only_if_it_never_ran():
    assert counted("goto fail", "goto out", frozenset()) == (["if (bad())"], 1)


def test_the_shipped_table_knows_functions_by_their_definitions():
    text = ["", "static int", "SYSCALL_DEFINE5(mremap, long, addr,", "{", "\tgo();", "}"]
    text += ["static void no_such_function(void)", "{", "\tgo();", "}"]
    reach = FileReach("mm/mremap.c", text)
    assert ("stress" in reach.suites_entering([4]), reach.suites_entering([8])) == (True, set())
