"""JUnit XML. Kernel faults are failures. faultfarm's faults and missing results are errors."""

from pathlib import Path
from xml.etree import ElementTree

from faultfarm.model.describe import crash_text, crashes_in
from faultfarm.model.run import Outcome, Run
from faultfarm.system.text import strip_control_chars

_TAGS = {
    Outcome.FAIL: "failure",
    Outcome.TIMEOUT: "failure",
    Outcome.ERROR: "error",
    Outcome.MISSING: "error",
    Outcome.SKIP: "skipped",
}
_TOTALS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def junit_xml(run: Run) -> str:
    root = ElementTree.Element("testsuites", name=run.id, time=f"{run.seconds:.3f}")
    for arch in run.arches:
        suite = ElementTree.SubElement(root, "testsuite", name=arch)
        for result in run.results_on(arch):
            case = ElementTree.SubElement(suite, "testcase", name=strip_control_chars(result.id))
            case.set("classname", strip_control_chars(f"{arch}.{result.id.partition('/')[0]}"))
            case.set("time", f"{result.seconds or 0:.3f}")
            if tag := _TAGS.get(result.outcome):
                why = ElementTree.SubElement(case, tag, type=result.outcome.value)
                why.set("message", strip_control_chars(result.reason))
                traces = [crash_text(c) if c.stacks else c.report for c in crashes_in(run, result)]
                # GitLab shows the text, and not the message.
                why.text = strip_control_chars("\n\n".join([result.reason, *traces]).strip())
    if run.verdict == "error" and root.find(".//error") is None:
        suite = ElementTree.SubElement(root, "testsuite", name="faultfarm")
        case = ElementTree.SubElement(suite, "testcase", name="verdict", classname="faultfarm")
        cause = (run.coverage and run.coverage.shortfall) or "no test passed or failed"
        ElementTree.SubElement(case, "error", type="error", message=cause).text = cause
    for element in (root, *root):
        for name, tag in _TOTALS.items():
            element.set(name, str(sum(1 for _ in element.iter(tag))))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def junit_file(run: Run, _folder: Path) -> str:
    return junit_xml(run)
