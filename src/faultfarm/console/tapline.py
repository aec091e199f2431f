"""The grammar of one KTAP or TAP line."""

import re
from typing import NamedTuple

from faultfarm.model.run import Outcome

_NESTING = re.compile(r"(?:[ \t]|#(?= |$)(?! Subtest:))*")
_DIRECTIVE = re.compile(r"#\s*(SKIP\w*|XFAIL|XPASS|TODO|TIMEOUT|ERROR)\b", re.IGNORECASE)
_STATEMENT = re.compile(
    r"""(?P<version> K?TAP\ version\ [\d.]+ \s*$ )
      | (?P<subtest> \#\ Subtest: )
      | (?P<plan> 1\.\.(?P<count>\d{1,9}) \s*(?:\#.*)?$ )
      | (?P<result> (?P<not>not\ )?ok (?:\ +(?P<number>\d{1,9}))? (?=\s|$) (?:\ +-(?=\s|$))? )
      | (?P<bail> Bail\ out! )
      # run_vmtests.sh before it spoke TAP
      | (?P<running> running:?\ (?=\S) )
      | (?P<status> \[(?P<word>PASS|FAIL|SKIP)\] \s*$ )
      | (?P<check> (?P<what>\S.{0,200}?)(?::\ \S+)?\ -\ (?P<verdict>OK|FAILED) \s*$ )
    """,
    re.VERBOSE,
)
# Spares the full grammar most lines of a large log
MAY_MATTER = re.compile(
    r"ok\b|1\.\.|TAP v|# Subtest|Bail out|running|\[[PFS]|- [OF]|FAIL|TBROK|^[\s#]*n|^k "
    r"|Total[s ]|Testing complete"
)


class TapStatement(NamedTuple):
    depth: int  # columns of indentation and "# "
    body: str
    match: re.Match[str] | None
    nesting: str = ""

    @property
    def kind(self) -> str | None:
        return self.match.lastgroup if self.match else None

    @property
    def rest(self) -> str:
        return self.body[self.match.end() :].strip() if self.match else ""


def statement(text: str) -> TapStatement:
    nesting = _NESTING.match(text)
    assert nesting
    body = text[nesting.end() :]
    return TapStatement(len(nesting[0].expandtabs()), body, _STATEMENT.match(body), nesting[0])


def outcome_of(is_ok: bool, rest: str) -> tuple[str, Outcome, str]:
    """The name, outcome and reason in what follows `ok 1`."""
    plain = Outcome.PASS if is_ok else Outcome.FAIL
    directive = _DIRECTIVE.search(rest)
    # After `not ok`, "skipped 3 pages" is more likely a complaint than a directive.
    if not directive or (not is_ok and re.match(r"(?i)skip\w", directive[1])):
        name, _, comment = rest.partition(" # ")
        return name.strip(), plain, comment
    name, reason = rest[: directive.start()].strip(), rest[directive.start() + 1 :].strip()
    word = directive[1].upper()
    if word.startswith("SKIP"):
        # ksft_test_result_skip() puts the name after the directive.
        return name or rest[directive.end() :].strip(), Outcome.SKIP, reason
    outcome = {
        "XFAIL": Outcome.SKIP,
        "TODO": Outcome.PASS if is_ok else Outcome.SKIP,
        "XPASS": plain,
        "TIMEOUT": Outcome.TIMEOUT,
        "ERROR": Outcome.FAIL,
    }[word]
    return name or rest[directive.end() :].strip(), outcome, reason
