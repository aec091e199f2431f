"""A push in words: for the terminal, the archive and mail."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from faultfarm.model.describe_coverage import with_caveat
from faultfarm.model.push import Finding, Push
from faultfarm.push.records import push_folder, save_push
from faultfarm.report.text import VERDICTS, coverage_lines
from faultfarm.site.standalone import push_page
from faultfarm.system.files import replace_file
from faultfarm.system.formatting import counted, wrapped
from faultfarm.system.text import strip_control_chars

MAX_FINDINGS = 20  # under each heading
_LABELS = {True: "new since the base", None: "possibly new", False: "also on the base"}
_HEADINGS = {
    True: "Newly failing, skipped or worse since the base:",
    None: "Failing, with no result from the base to compare with:",
    False: "Failing on the base too:",
}


def publish_push(root: Path, push: Push) -> None:
    """The record comes last: whoever reads its state finds the rest up to date."""
    folder = push_folder(root, push.id)
    replace_file(folder / "report.txt", push_text(push) + "\n")
    replace_file(folder / "index.html", push_page(push))
    save_push(root, push)


def headline(push: Push) -> str:
    state = VERDICTS[push.verdict] if push.verdict and push.state == "done" else push.state
    counts = f": {_failure_counts(push.findings)}" if push.findings else ""
    line = f"{state}: {push.name} at {push.commit.id[:12]}{counts}"
    return strip_control_chars(with_caveat(line, push.coverage))


def _failure_counts(findings: list[Finding]) -> str:
    """Such as "3 failures, 1 new since the base, 2 also on the base"."""
    counts = Counter(finding.is_new for finding in findings)
    parts = [counted(len(findings), "failure", "failures")]
    for is_new, label in _LABELS.items():
        if count := counts[is_new]:
            parts.append(label if count == len(findings) else f"{count} {label}")
    return ", ".join(parts)


def push_text(push: Push) -> str:
    lines = [*wrapped(headline(push)), "", *wrapped(f"tip:  {push.commit}")]
    lines += wrapped(f"base: {push.base or 'none'}")
    for is_new, heading in _HEADINGS.items():
        if findings := [finding for finding in push.findings if finding.is_new is is_new]:
            lines += ["", heading]
            lines += [line for finding in findings[:MAX_FINDINGS] for line in _finding(finding)]
            lines += [f"  and {len(findings) - MAX_FINDINGS} more"] * (len(findings) > MAX_FINDINGS)
    for line in coverage_lines(push.coverage):
        lines += wrapped(line.strip(), 2) if line.startswith(" ") else ["", *wrapped(line)]
    lines += ["", *(line for note in push.notes for line in wrapped(f"note: {note}"))]
    parts = {"run": push.run, "run of the base": push.base_run, "comparison": push.comparison}
    lines += [f"{name}: {part}" for name, part in parts.items() if part]
    return strip_control_chars("\n".join(lines).rstrip())


def _finding(finding: Finding) -> Iterator[str]:
    yield from wrapped(f"{finding.arch} {finding.id}", 2)
    yield from wrapped(finding.reason.partition("\n")[0], 4)
    if finding.bisection:
        answer = f"first bad commit {finding.culprit}" if finding.culprit else "no culprit"
        yield from wrapped(f"{answer}, in bisection {finding.bisection}", 4)
    elif finding.culprit:
        yield from wrapped(f"first bad commit {finding.culprit}; its revert is not tested yet", 4)
