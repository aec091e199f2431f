"""The search on one architecture: the race suite's cases, boot after boot, with new seeds."""

import random
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from faultfarm.engine.arch_run import ArchRun
from faultfarm.engine.coverage.recorder import LineRecorder
from faultfarm.engine.findings import Event
from faultfarm.hunt.boots import Boot, boot, with_arguments
from faultfarm.hunt.corpus import Corpus
from faultfarm.hunt.output import Replay, failures_of, trials_of
from faultfarm.instruments.coverage.feedback import Block, Feedback, lines_of
from faultfarm.model.run import BOOT, Crash, Outcome
from faultfarm.suites.plan import Planned
from faultfarm.system.cache import digest

CASES_PER_BOOT = 5


@dataclass(frozen=True)
class Sighting:
    title: str
    planned: Planned
    trial: Replay | None  # shrunk already, unless the kernel crashed
    crash: Crash | None = None


class ArchSearch:
    """Several workers may run its boots at once."""

    def __init__(self, arch_run: ArchRun, *, fresh: bool) -> None:
        assert arch_run.setup and arch_run.boots
        self.arch_run, self.setup, self._record = arch_run, arch_run.setup, arch_run.boots.record
        self._context = context = arch_run.context
        self.cases = [planned for planned in arch_run.plan if not planned.preset_outcome]
        self.sequences = self.kept = 0
        self._why_no_feedback = self.setup.machine.why_no_plugins()
        scope = context.request.coverage
        self._recorder = LineRecorder(scope, context.source, self.setup)
        if scope == "all" or (scope != "off" and context.source.changed):
            arch_run.boots.recorder = self._recorder
        kernel, change = self.setup.kernel.folder.name, digest(context.source.diff)
        self.corpus = Corpus(arch_run.arch.name, kernel, change, fresh=fresh)
        self._blocks: dict[str, set[Block]] = {}  # by case
        self._visits, self._lock = Counter[str](), threading.Lock()

    def run_boot(self, seed: int, seconds: float) -> list[Sighting]:
        dice = random.Random(seed)
        cases = self._choose_cases(dice, max(1, min(CASES_PER_BOOT, int(seconds // 3))))
        how = ("--hunt", "--keep-going", "--seconds", str(max(1, round(seconds / len(cases)))))
        plan = [
            with_arguments(each, *how, "--corpus", "|".join(self.corpus.choose(each.id, dice)))
            for each in cases
        ]
        feedback = Feedback(self._recorder.compiled)
        instruments = [] if self._why_no_feedback else [feedback.instrument()]
        done = boot(replace(self.setup, seed=seed), self._context.staging, plan, instruments)
        failures = list(self._failures_in(done, {each.id: each for each in cases}))
        with self._lock:
            self._learn(done, feedback)
            self._keep_results(done, failures)
        self.corpus.save()
        return failures

    def finish(self) -> None:
        """Only the cases that it came to are part of the run."""
        results, recorder = self.arch_run.findings.results, self._recorder
        self.arch_run.plan = [p for p in self.arch_run.plan if p.id in results] or self.cases[:1]
        if self._why_no_feedback:
            note = f"the {self.arch_run.arch.name} hunt had no coverage to guide it"
            self._record(Event(note=f"{note}: {self._why_no_feedback}"))
        elif self._blocks and recorder.instruments:
            recorder.add_lines(lines_of(self.setup.kernel, self._blocks, recorder.files))

    def _choose_cases(self, dice: random.Random, count: int) -> list[Planned]:
        """All for one kind of guest. Those that have had few turns, or reach much, go first."""
        with self._lock:
            turns = {
                each.id: (self._visits[each.id] + dice.random()) / self.corpus.promise_of(each.id)
                for each in self.cases
            }
            ranked = sorted(self.cases, key=lambda each: turns[each.id])
            chosen = [each for each in ranked if each.guest == ranked[0].guest][:count]
            self._visits.update(each.id for each in chosen)
            return chosen

    def _learn(self, done: Boot, feedback: Feedback) -> None:
        """The runner marks the start of each case, and the tester that of each sequence."""
        changed, part = self._changed_lines_by_part(feedback), 0
        self._note_blocks(BOOT, feedback.parts.get(0, set()), is_trial=False)
        for case in done.cases:
            trials, part = trials_of(case), part + 1
            self._note_blocks(case.id, feedback.parts.get(part, set()), is_trial=False)
            judged = []
            for trial in trials:
                blocks = feedback.parts.get(part := part + 1, set())
                self._note_blocks(case.id, blocks, is_trial=True)
                judged.append((trial.steps, {address for address, _ in blocks}, changed[str(part)]))
            self.sequences += len(trials)
            # To vary a sequence that fails would only find the same again.
            if done.found.results[case.id].outcome is Outcome.PASS:
                self.kept += self.corpus.consider(case.id, judged)

    def _note_blocks(self, case: str, blocks: set[Block], *, is_trial: bool) -> None:
        self._blocks.setdefault(case, set()).update(blocks)
        if not is_trial:
            self.corpus.note_reached({address for address, _ in blocks})

    def _changed_lines_by_part(self, feedback: Feedback) -> Counter[str]:
        if not (feedback.watched and feedback.parts):
            return Counter()
        parts = {str(part): blocks for part, blocks in feedback.parts.items()}
        lines = lines_of(self.setup.kernel, parts, feedback.watched)
        counted = self._context.change.counted(lines, lines)
        return Counter(part for name, line in counted.each() for part in lines[name].cases[line])

    def _failures_in(self, done: Boot, cases: dict[str, Planned]) -> Iterator[Sighting]:
        for case in done.cases:
            said = list(failures_of(case))
            yield from (Sighting(title, cases[case.id], trial) for title, trial in said)
            crash = next((each for each in done.found.crashes if each.case == case.id), None)
            result = done.found.results[case.id]
            if crash or (result.outcome.blames_kernel and not said):
                last = next(reversed(trials_of(case)), None)
                yield Sighting(crash.title if crash else result.reason, cases[case.id], last, crash)

    def _keep_results(self, done: Boot, failures: Sequence[Sighting]) -> None:
        """A boot's log is kept only if it makes a case's result worse."""
        found, so_far = done.found, self.arch_run.findings
        worse = [result for result in found.results.values() if so_far.is_worse(result)]
        is_kept = any(not result.outcome.is_good for result in worse)
        events = [Event(boot=info) for info in found.boots.values()] * is_kept
        events += [Event(crash=crash) for crash in found.crashes] * is_kept
        for result in worse:
            trial = next((f.trial for f in failures if f.planned.id == result.id), None)
            changes: dict[str, object] = {"metrics": {}, "metric_info": {}, "seconds": None}
            changes |= {"log": result.log if is_kept else None}
            changes |= {"replay": trial.arguments if trial else []}
            events.append(Event(result=result.model_copy(update=changes)))
        for event in [*events, *(Event(note=note) for note in found.notes)]:
            if event.boot:
                # So that `rerun` replays the shrunk sequence, and does not look for this guest
                event.boot.deterministic, event.boot.fingerprint = False, None
            self._record(event)
        if not is_kept:
            done.discard_logs(self._context.staging)
