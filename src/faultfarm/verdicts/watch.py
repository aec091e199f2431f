"""Follow a guest until it has powered off, crashed or hung."""

import re
import time
from collections.abc import Iterable, Iterator, Mapping
from io import BufferedIOBase

from faultfarm.console import lines
from faultfarm.console.records import Record
from faultfarm.console.reports import Report
from faultfarm.targets.guest import Guest, Timeouts
from faultfarm.verdicts.transcript import CaseLog, Transcript

_LAST_WORDS = re.compile(r"reboot: (?:(?P<off>Power down)|.*System halted)")


class Watcher:
    def __init__(
        self, guest: Guest, log: BufferedIOBase, limits: Mapping[str, float], timeouts: Timeouts
    ) -> None:
        self.transcript = Transcript()
        self.target_failure: str | None = None
        self._guest, self._log, self._limits, self._timeouts = guest, log, limits, timeouts
        self._heard = self._kernel_heard = guest.clock()
        self._deadline = self._heard + timeouts.boot
        self._is_wanted = True
        self._has_shut_down = False  # the kernel has printed its last line
        self._will_exit = guest.exits_at_power_off

    def events(self) -> Iterator[CaseLog | Report]:
        """Each case as it begins and as it ends, and each kernel report as it starts."""
        splitter = lines.Splitter()
        while self._is_wanted and not self._is_over():
            chunk = self._guest.read(0.25)
            if chunk is None:
                yield from self._feed(splitter.finish(), splitter)
                self._guest_is_gone()
                return
            if chunk:
                self._heard = self._guest.clock()
                self._log.write(chunk)
                yield from self._feed(splitter.feed(chunk), splitter)
            else:
                self._log.flush()

    def stop(self) -> None:
        """Read nothing more from the guest."""
        self._is_wanted = False

    def _feed(
        self, raw_lines: Iterable[str], splitter: lines.Splitter
    ) -> Iterator[CaseLog | Report]:
        try:
            for raw in raw_lines:
                for line in lines.parse(splitter.count, raw):
                    yield from self._react(self.transcript.feed(line))
                    if self.transcript.is_done and (words := _LAST_WORDS.match(line.text)):
                        self._has_shut_down = True
                        self._will_exit &= bool(words["off"])
        except lines.LineTooLongError:
            self.transcript.add_report("hang", "the console is flooded")
            self.stop()

    def _react(self, event: Record | Report | None) -> Iterator[CaseLog | Report]:
        transcript, now = self.transcript, self._guest.clock()
        if not isinstance(event, Record) or event.kind == "stuck":
            self._kernel_heard = now
        if isinstance(event, Report) or (event and event.kind in ("begin", "end", "stuck")):
            self._log.flush()  # a run that is killed keeps the log of all that it has judged
        if isinstance(event, Report):
            yield event
        if transcript.has_crashed:
            self._deadline = min(self._deadline, now + self._timeouts.report)
            first = transcript.cases[-1].reports[0]
            if first.kind in ("stall", "timeout", "hung-task") and not first.cpu_stacks:
                if first.kind == "timeout":  # or we would catch the runner, still reporting
                    time.sleep(self._timeouts.report_silence / 5)
                first.cpu_stacks = self._guest.stacks()
        elif isinstance(event, Record) and event.kind in ("hello", "begin", "end"):
            limit = self._limits.get(event.text, 0) if event.kind == "begin" else 0
            self._deadline = now + limit + self._timeouts.slack
            if transcript.cases and self._is_wanted:
                yield transcript.cases[-1]
        elif isinstance(event, Record) and event.kind == "done":
            self._deadline = now + self._timeouts.slack
            # A lab's job from an older runner ends here, and does not show the power-off.
            self._has_shut_down = event.text != "power-off"

    def _is_over(self) -> bool:
        transcript, timeouts, now = self.transcript, self._timeouts, self._guest.clock()
        if transcript.has_crashed:
            # The runner itself pauses for a second before it dumps a stuck case.
            is_quiet = now - self._kernel_heard > timeouts.report_silence
            return is_quiet or now > self._deadline
        if self._has_shut_down and not self._will_exit:
            return True
        silence = timeouts.silence if transcript.hello else timeouts.boot_silence
        if now - self._heard <= silence and now <= self._deadline:
            return False
        if self._has_shut_down:
            self.target_failure = "QEMU still runs after the kernel has powered off"
        elif transcript.is_done and not self._guest.exits_at_power_off:
            # Its console may have gone off too soon.
            self.target_failure = "the board's console does not show the power-off"
        elif report := transcript.add_report("hang", "hang" + " at power-off" * transcript.is_done):
            report.cpu_stacks = self._guest.stacks()
        return True

    def _guest_is_gone(self) -> None:
        transcript = self.transcript
        has_crashed = transcript.has_crashed or (transcript.boot_reports and not transcript.hello)
        if has_crashed or (self._has_shut_down and not self._will_exit):
            return
        self.target_failure = self._guest.own_failure()
        if not self.target_failure and not self._has_shut_down:
            transcript.add_report("reset", "the guest reset or powered off")
