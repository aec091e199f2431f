"""Failures that tests report outside TAP's result lines."""

import re

from faultfarm.console.tapline import outcome_of
from faultfarm.model.run import Outcome

MAX_NOTED = 10
_MAX_COLUMNS = 200

# "FAIL: 0" is a line of totals.
_COMPLAINT = re.compile(
    r"\[ ?FAIL ?\]|\[  FAILED  \]|FAIL:(?!\s*\d+\s*(?:$|,|[A-Z]+:))|.{1,200}\.\.\. ?\[FAIL\]"
)
# kselftest, its harness, run_vmtests.sh, the runner before TAP, kunit.py, rcutorture and runltp
_FAILED_TOTAL = re.compile(
    r"Totals: pass:\d+ fail:[1-9]|FAILED: \d+ / \d+ tests passed|SUMMARY: PASS=.* FAIL=[1-9]"
    r"|selftests: .{1,200} \[FAIL\]$|Testing complete\. Ran .{1,80}(?:failed|crashed): [1-9]"
    r"|\S{1,32}-torture:.{0,40} End of test: FAILURE"
    r"|Total Failures: [1-9]|INFO: ltp-pan reported some tests FAIL"
)
_HIDDEN_VERSION = re.compile(r"\sK?TAP version \d+$")
_HIDDEN_PLAN = re.compile(r"\s(?:1\.\.\d+$|ok 1\b)")
_LTP = re.compile(r"(?:\.\w{1,3}:\d+:|\s\d+)\s{1,8}T(?P<word>FAIL|BROK) {0,4}: *")
_LTP_OUTCOMES = {"FAIL": Outcome.FAIL, "BROK": Outcome.ERROR}
_NOT_OK = re.compile(r"(?<!['\"])(?<!\bis )not ok \d+")


def stray_failure(text: str) -> tuple[str, Outcome, str] | None:
    """The name, outcome and reason of a failed result that stands in no TAP document."""
    if ("TFAIL" in text or "TBROK" in text) and (ltp := _LTP.search(text)):
        name = text[: ltp.start()].lstrip("# ").rstrip().rpartition(" ")[2]
        return name or "LTP", _LTP_OUTCOMES[ltp["word"]], f"T{ltp['word']}: {text[ltp.end() :]}"
    if not text.lstrip().startswith("#") and (result := _NOT_OK.search(text)):
        name, outcome, _ = outcome_of(False, text[result.end() :])
        if not outcome.is_good:
            return name or "result", outcome, f"follows an unknown prefix: {text}"
    return None


class Complaints:
    """Lines that start with `[FAIL]` or `FAIL:`. Some tests print them and still exit with 0."""

    def __init__(self) -> None:
        self._outside: list[str] = []
        self._pending = ""
        self._explained_line = -1
        self._has_hidden_version = False
        # The line, name, outcome and reason of what rules out a pass, whatever the results say
        self.veto: tuple[int, str, Outcome, str] | None = None

    @property
    def unclaimed(self) -> list[str]:
        """Those that no result line has followed."""
        return list(dict.fromkeys(filter(None, [*self._outside, self._pending])))

    def feed(self, number: int, text: str, *, is_in_test: bool) -> None:
        self.veto = self.veto or self._veto_in(number, text[:_MAX_COLUMNS].rstrip())
        if not _COMPLAINT.match(text):
            return
        text = " ".join(text[:_MAX_COLUMNS].split())
        if number == self._explained_line + 1:  # TAP puts the diagnosis after `not ok`
            self._explained_line = number
        elif is_in_test:
            self._pending = self._pending or text
        elif len(self._outside) < MAX_NOTED and text not in self._outside:
            self._outside.append(text)

    def _veto_in(self, number: int, text: str) -> tuple[int, str, Outcome, str] | None:
        if _FAILED_TOTAL.match(text):
            return number, "totals", Outcome.FAIL, text
        if self._has_hidden_version and _HIDDEN_PLAN.search(text):
            return (
                number,
                "results",
                Outcome.MISSING,
                f"the results follow an unknown prefix: {text}",
            )
        self._has_hidden_version |= bool(_HIDDEN_VERSION.search(text))
        return None

    def settle(self, number: int, *, admits_failure: bool) -> str:
        """At a result line: the complaint that it contradicts, if there is one."""
        complaint, self._pending = self._pending, ""
        if admits_failure:
            self._explained_line = number
        return "" if admits_failure else complaint
