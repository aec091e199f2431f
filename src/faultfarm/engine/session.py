"""Run a plan on a rig, in as many boots as it takes."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from faultfarm.archive import Draft
from faultfarm.console.reports import Report
from faultfarm.console.symbols import Symbols
from faultfarm.engine.journal import Event, Journal
from faultfarm.engine.rig import Rig, limits_of
from faultfarm.errors import FarmError
from faultfarm.model import BOOT, BootInfo, Crash, LogSpan, Outcome, Result
from faultfarm.progress import Progress
from faultfarm.suites.plan import Planned
from faultfarm.suites.schema import Shape
from faultfarm.verdicts.boot import judge_boot, judge_shape
from faultfarm.verdicts.crashes import crashes_of
from faultfarm.verdicts.judge import judge
from faultfarm.verdicts.transcript import CaseLog
from faultfarm.verdicts.watch import Patience, Watcher


@dataclass
class Findings:
    """Filled in as the work goes, so that an interruption loses nothing."""

    results: dict[str, Result] = field(default_factory=dict)
    crashes: list[Crash] = field(default_factory=list)
    boots: list[BootInfo] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    journal: Journal = field(default_factory=Journal)

    @property
    def has_failure(self) -> bool:
        return any(result.outcome.blames_kernel for result in list(self.results.values()))

    def keep_if_graver(self, result: Result, progress: Progress) -> None:
        """Of several outcomes of one case, the worst counts."""
        earlier = self.results.get(result.id)
        if not earlier or result.outcome.gravity > earlier.outcome.gravity:
            self.keep(result, progress)

    def keep(self, result: Result, progress: Progress) -> None:
        self.results[result.id] = result
        self.journal.write(Event(result=result))  # what the user has seen is safe
        progress.result(result)


@dataclass
class Session:
    rig: Rig
    draft: Draft
    findings: Findings
    progress: Progress
    seed: int = 0
    fail_fast: bool = False
    patience: Patience = field(default_factory=Patience)

    def __post_init__(self) -> None:
        self._arch = self.rig.kernel.arch.name
        self._symbols = Symbols(self.rig.kernel)

    def run(self, plan: Sequence[Planned]) -> None:
        for planned in plan:
            if planned.settled:
                outcome, reason = planned.settled
                result = Result(id=planned.id, arch=self._arch, outcome=outcome, reason=reason)
                result.applies = planned.applies
                self._keep(result)
        while left := [planned for planned in plan if planned.id not in self.findings.results]:
            before = len(left)
            while not self._boot([planned for planned in left if planned.shape == left[0].shape]):
                pass  # the target says how often
            # A boot that settled nothing would be followed by another just like it.
            is_stuck = before == sum(planned.id not in self.findings.results for planned in plan)
            if is_stuck or (self.fail_fast and self.findings.has_failure):
                return

    def _boot(self, plan: Sequence[Planned]) -> bool:
        """False if the target failed before the kernel had any part in it, and may try again."""
        by_id = {planned.id: planned for planned in plan}
        name = f"{self._arch}/boot-{len(self.findings.boots) + 1}.log.gz"

        def on_case(log: CaseLog) -> bool:
            if log.end is None:
                self._judge_boot(watcher, boot, plan[0].shape)
                self.progress.detail(self._arch, log.id)
            else:
                self._judge_case(by_id[log.id], log, boot)
            is_as_asked = self.findings.results[BOOT].outcome is not Outcome.ERROR
            return is_as_asked and not (self.fail_fast and self.findings.has_failure)

        def on_report(report: Report) -> None:
            """A report takes seconds to come in whole, and a kill may come first."""
            cases = watcher.transcript.cases
            so_far = Result(
                id=cases[-1].id if cases else BOOT,
                arch=self._arch,
                outcome=Outcome.TIMEOUT if report.kind == "timeout" else Outcome.FAIL,
                reason=report.headline,
                log=LogSpan(file=name, first=report.first, last=report.last),
            )
            self.findings.journal.write(Event(result=so_far))

        self.progress.doing(self._arch, "waiting to boot")
        with (
            self.rig.prepared(plan, plan[0].shape, self.seed) as spec,
            self.draft.open_log(name) as log,
            self.rig.target.boot(spec) as guest,
        ):
            self.progress.doing(self._arch, f"running {len(plan)} case{'s' * (len(plan) > 1)}")
            boot = BootInfo(
                arch=self._arch,
                machine=guest.machine,
                timing=guest.timing,
                command_line=spec.command_line,
                log=name,
                job=guest.job.url if guest.job else None,
            )
            self.findings.boots.append(boot)
            self.findings.journal.write(Event(boot=boot))
            watcher = Watcher(guest, log, limits_of(plan), on_case, self.patience, on_report)
            try:
                watcher.watch()
            except (FarmError, OSError, KeyboardInterrupt):
                if watcher.transcript.is_spoiled or watcher.transcript.boot_reports:
                    self._settle_the_end(watcher, boot, by_id)
                elif (cases := watcher.transcript.cases) and cases[-1].end is None:
                    so_far = judge(by_id[cases[-1].id], cases[-1], self._arch, [])
                    if so_far.outcome is Outcome.FAIL:
                        self._judge_case(by_id[cases[-1].id], cases[-1], boot)
                raise
        if guest.job:
            text = "".join(f"{line}\n" for line in guest.job.log)
            boot.job_log = self.draft.write_log(name.replace("boot-", "job-"), text)
        is_blank = not (watcher.transcript.cases or watcher.transcript.boot_reports)
        if watcher.target_failure and is_blank and self.rig.target.may_retry():
            self.findings.notes.append(f"{self._arch} was tried again. {watcher.target_failure}")
            self.progress.doing(self._arch, f"trying again. {watcher.target_failure}")
            return False
        self._settle_the_end(watcher, boot, by_id)
        return True

    def _settle_the_end(self, watcher: Watcher, boot: BootInfo, by_id: dict[str, Planned]) -> None:
        cases = watcher.transcript.cases
        self._judge_boot(watcher, boot, next(iter(by_id.values())).shape)
        if cases and (cases[-1].reports or watcher.target_failure):
            if watcher.target_failure and cases[-1].end is None:
                cases[-1].end = f"error {watcher.target_failure}"
            self._judge_case(by_id[cases[-1].id], cases[-1], boot)
        if cases and (watcher.target_failure or watcher.transcript.is_done):
            self._doubt_if_cut_short(watcher, cases[-1])
        if watcher.target_failure and watcher.transcript.is_done:
            reason = f"after the last case: {watcher.target_failure}"
            doubt = Result(id=BOOT, arch=self._arch, outcome=Outcome.ERROR, reason=reason)
            self.findings.keep_if_graver(doubt, self.progress)
        notes = (f"{self._arch} kernel error: {text}" for text in watcher.transcript.unknown_errors)
        self.findings.notes += [note for note in notes if note not in self.findings.notes]
        # What ran and whose records were lost is not run again: it may have failed.
        order = list(by_id)
        if watcher.transcript.has_gap:
            is_through = watcher.transcript.is_done and not watcher.transcript.is_spoiled
            reached = len(order) if is_through else order.index(cases[-1].id) if cases else 0
            for lost in set(order[:reached]) - set(self.findings.results):
                reason = "the console lost its records"
                self._keep(Result(id=lost, arch=self._arch, outcome=Outcome.MISSING, reason=reason))

    def _doubt_if_cut_short(self, watcher: Watcher, last: CaseLog) -> None:
        """The work that a case leaves to RCU and to workers may crash after its end."""
        result = self.findings.results.get(last.id)
        if result and result.outcome is Outcome.PASS and not watcher.transcript.ends_well:
            cause = watcher.target_failure or "the console lost a record"
            doubt = {"outcome": Outcome.ERROR, "reason": f"what followed it is unknown: {cause}"}
            self._keep(result.model_copy(update=doubt))

    def _judge_boot(self, watcher: Watcher, boot: BootInfo, shape: Shape) -> None:
        transcript = watcher.transcript
        if boot.guest:
            return
        boot.guest = transcript.hello or {}
        self.findings.journal.write(Event(boot=boot))
        titles = self._keep_crashes(transcript.boot_reports, BOOT, boot)
        outcome, reason = judge_boot(transcript, titles, boot.command_line)
        if outcome is Outcome.PASS:
            outcome, reason = judge_shape(boot, shape, self.rig.kernel)
        if watcher.target_failure and not titles:
            outcome, reason = Outcome.ERROR, watcher.target_failure
        span = LogSpan(file=boot.log, first=1, last=transcript.last_line)
        result = Result(id=BOOT, arch=self._arch, outcome=outcome, reason=reason, log=span)
        self.findings.keep_if_graver(result, self.progress)

    def _judge_case(self, planned: Planned, log: CaseLog, boot: BootInfo) -> None:
        result = judge(planned, log, self._arch, self._keep_crashes(log.reports, log.id, boot))
        result.timing = boot.timing
        result.log = LogSpan(file=boot.log, first=log.first, last=log.last)
        self._keep(result)

    def _keep_crashes(self, reports: Sequence[Report], case: str, boot: BootInfo) -> list[str]:
        try:
            crashes = crashes_of(reports, self._arch, case, boot.log, self._symbols)
        except FarmError:  # interrupted: a crash without its line numbers is still a crash
            crashes = crashes_of(reports, self._arch, case, boot.log, None)
        known = {(crash.case, crash.title) for crash in self.findings.crashes}
        for crash in (crash for crash in crashes if (case, crash.title) not in known):
            self.findings.crashes.append(crash)
            self.findings.journal.write(Event(crash=crash))
        return [crash.title for crash in crashes]

    def _keep(self, result: Result) -> None:
        self.findings.keep(result, self.progress)
