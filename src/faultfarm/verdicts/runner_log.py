"""A console of faultfarm's own runner, read without its plan and in bounded memory."""

from faultfarm.console.records import Record
from faultfarm.console.tap import MAX_RESULTS, Test
from faultfarm.model.run import Outcome
from faultfarm.suites.plan import Planned
from faultfarm.suites.schema import Case, GuestSpec
from faultfarm.verdicts.judge import judge
from faultfarm.verdicts.transcript import Transcript

_ANY_CASE = Case(name="unknown", command=["unknown"], output="auto")
_MAX_OUTPUT_LINES = 100_000


class RunnerLog:
    def __init__(self) -> None:
        self.has_records = False
        self._transcript = Transcript()
        self._tests: list[Test] = []

    def feed(self, number: int, record: Record) -> None:
        # `kernel` records may come before `hello`.
        has_begun = self._transcript.hello is not None or bool(self._transcript.cases)
        if (record.number == 0 and self.has_records) or (record.kind == "hello" and has_begun):
            self._end_boot(number)
        self.has_records = True
        self._transcript.last_line = number
        self._transcript.read(record)
        cases = self._transcript.cases
        if cases and len(cases[-1].output) > _MAX_OUTPUT_LINES:
            cases[-1].output.clear()
            cases[-1].damage = f"the case printed more than {_MAX_OUTPUT_LINES} lines"
        self._judge_all_but(1)

    def finish(self, last_line: int) -> list[Test]:
        if self.has_records:
            self._end_boot(last_line)
        return self._tests

    def _end_boot(self, line: int) -> None:
        self._judge_all_but(0)
        if not self._transcript.is_done or self._transcript.has_gap:
            self._keep(
                Test(
                    "records",
                    Outcome.MISSING,
                    "some of the runner's records are lost or cut off",
                    line,
                )
            )
        if self._transcript.boot_reports:
            self._keep(Test("boot", Outcome.FAIL, self._transcript.boot_reports[0].headline, line))
        self._transcript = Transcript()

    def _judge_all_but(self, kept: int) -> None:
        while len(self._transcript.cases) > kept:
            log = self._transcript.cases.pop(0)
            titles = [report.headline for report in log.reports]
            result = judge(Planned(log.id, _ANY_CASE, GuestSpec()), log, "", titles)
            self._keep(Test(log.id, result.outcome, result.reason, log.first))

    def _keep(self, test: Test) -> None:
        if (
            len(self._tests) < MAX_RESULTS
            or test.outcome.severity > self._tests[-1].outcome.severity
        ):
            self._tests.append(test)
