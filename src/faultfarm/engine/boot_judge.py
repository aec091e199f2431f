"""Turn the transcript of one boot into results and crashes."""

from collections.abc import Callable, Sequence

from faultfarm.console.reports import Report
from faultfarm.console.symbols import Symbols
from faultfarm.engine.boot_setup import BootSetup
from faultfarm.engine.findings import Event
from faultfarm.errors import FarmError
from faultfarm.model.run import BOOT, BootInfo, LogSpan, Outcome, Result
from faultfarm.suites.plan import Planned
from faultfarm.verdicts.boot import judge_boot, judge_hardware
from faultfarm.verdicts.crashes import crashes_of
from faultfarm.verdicts.judge import judge
from faultfarm.verdicts.transcript import CaseLog
from faultfarm.verdicts.watch import Watcher


class BootJudge:
    def __init__(
        self,
        setup: BootSetup,
        plan: Sequence[Planned],
        boot: BootInfo,
        watcher: Watcher,
        symbols: Symbols,
        emit: Callable[[Event], None],
    ) -> None:
        self._setup, self._boot, self._symbols, self._emit = setup, boot, symbols, emit
        self._watcher, self._transcript = watcher, watcher.transcript
        self._guest, self._plan = plan[0].guest, {planned.id: planned for planned in plan}
        self.results: dict[str, Result] = {}

    def on_case(self, log: CaseLog) -> None:
        """It has begun, which ends the boot, or it has ended."""
        self._judge_boot()
        self._planned(log)
        if log.end is not None:
            self._judge_case(log)

    def on_report(self, report: Report) -> None:
        """A report takes seconds to come in whole, and a kill may come first."""
        cases = self._transcript.cases
        outcome = Outcome.TIMEOUT if report.kind == "timeout" else Outcome.FAIL
        so_far = self._result(cases[-1].id if cases else BOOT, outcome, report.headline)
        so_far.log = LogSpan(file=self._boot.log, first=report.first, last=report.last)
        self._emit(Event(provisional=so_far))

    def on_interrupt(self) -> None:
        """Keep a failure that has shown already."""
        transcript = self._transcript
        if transcript.has_crashed or transcript.boot_reports:
            self.on_end()
        elif transcript.cases and (last := transcript.cases[-1]).end is None:
            so_far = judge(self._planned(last), last, self._boot.arch, [])
            if so_far.outcome is Outcome.FAIL:
                self._judge_case(last)

    def on_end(self) -> None:
        transcript, failure = self._transcript, self._watcher.target_failure
        cases = transcript.cases
        self._judge_boot()
        if cases and (cases[-1].reports or failure):
            if failure and cases[-1].end is None:
                cases[-1].end = f"error {failure}"
            self._judge_case(cases[-1])
        if cases and (failure or transcript.is_done):
            self._doubt_if_cut_short(cases[-1])
        if failure and transcript.is_done:
            self._keep(self._result(BOOT, Outcome.ERROR, f"after the last case: {failure}"))
        for text in transcript.unknown_errors:
            self._emit(Event(note=f"{self._boot.arch} kernel error: {text}"))
        if transcript.has_gap:
            self._mark_lost_cases()

    def _mark_lost_cases(self) -> None:
        """A case that ran and whose records were lost is not run again: it may have failed."""
        transcript, order = self._transcript, list(self._plan)
        reached = order.index(transcript.cases[-1].id) if transcript.cases else 0
        if transcript.is_done and not transcript.has_crashed:
            reached = len(order)
        for name in (name for name in order[:reached] if name not in self.results):
            self._keep(self._result(name, Outcome.MISSING, "the console lost this case's records"))

    def _doubt_if_cut_short(self, last: CaseLog) -> None:
        """The work that a case leaves to RCU and to workers may crash after its end."""
        result = self.results.get(last.id)
        if result and result.outcome is Outcome.PASS and not self._transcript.ends_well:
            cause = self._watcher.target_failure or "the console lost a record"
            doubt = {
                "outcome": Outcome.ERROR,
                "reason": f"a crash after this case cannot be ruled out: {cause}",
            }
            self._keep(result.model_copy(update=doubt))

    def _judge_boot(self) -> None:
        transcript, boot, setup = self._transcript, self._boot, self._setup
        if BOOT in self.results:
            return
        boot.guest = transcript.hello or {}
        self._emit(Event(boot=boot))
        titles = self._keep_crashes(transcript.boot_reports, BOOT)
        outcome, reason = judge_boot(transcript, titles, boot.command_line)
        if outcome is Outcome.PASS:
            advice = setup.machine.wrong_size_advice
            outcome, reason = judge_hardware(boot, self._guest, setup.kernel, advice)
        if self._watcher.target_failure and not titles:
            outcome, reason = Outcome.ERROR, self._watcher.target_failure
        result = self._result(BOOT, outcome, reason)
        result.log = LogSpan(file=boot.log, first=1, last=transcript.last_line)
        self._keep(result)

    def _judge_case(self, log: CaseLog) -> None:
        titles = self._keep_crashes(log.reports, log.id)
        result = judge(self._planned(log), log, self._boot.arch, titles)
        result.timing = self._boot.timing
        result.log = LogSpan(file=self._boot.log, first=log.first, last=log.last)
        self._keep(result)

    def _keep_crashes(self, reports: Sequence[Report], case: str) -> list[str]:
        """Their titles."""
        where = (self._boot.arch, case, self._boot.log)
        try:
            crashes = crashes_of(reports, *where, self._symbols)
        except FarmError:  # interrupted: a crash without its line numbers is still a crash
            crashes = crashes_of(reports, *where, None)
        for crash in crashes:
            self._emit(Event(crash=crash))
        return [crash.title for crash in crashes]

    def _planned(self, log: CaseLog) -> Planned:
        if log.id not in self._plan:
            raise FarmError(f"the guest ran {log.id}, which is not in its plan")
        return self._plan[log.id]

    def _result(self, name: str, outcome: Outcome, reason: str) -> Result:
        return Result(id=name, arch=self._boot.arch, outcome=outcome, reason=reason)

    def _keep(self, result: Result) -> None:
        self.results[result.id] = result
        self._emit(Event(result=result))
