"""What the tester prints during a hunt, and when it traces a sequence."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from faultfarm.console import lines
from faultfarm.system.files import chunks
from faultfarm.verdicts.transcript import CaseLog, Transcript

_SEQUENCE = re.compile(r"SEQUENCE: (\d+) (.*)")
_TRACE = re.compile(r"TRACE: (\w+) (.*)")


@dataclass(frozen=True)
class Replay:
    round: int  # seeds its threads
    steps: str

    @property
    def arguments(self) -> list[str]:
        return ["--round", str(self.round), "--ops", self.steps]


def read_cases(log: Path) -> list[CaseLog]:
    transcript, splitter = Transcript(), lines.Splitter()
    try:
        for chunk in chunks(log):
            for raw in splitter.feed(chunk):
                for line in lines.parse(splitter.count, raw):
                    transcript.feed(line)
    except lines.LineTooLongError:
        pass  # the boot has been judged a flood already
    return transcript.cases


def trials_of(case: CaseLog) -> list[Replay]:
    return [Replay(int(m[1]), m[2]) for line in case.output if (m := _SEQUENCE.fullmatch(line))]


def failures_of(case: CaseLog) -> Iterator[tuple[str, Replay | None]]:
    """Each failure's message, and the shrunk sequence if one was printed before it."""
    trial = None
    for line in case.output:
        if replay := re.fullmatch(r"REPLAY: --round (\d+) --ops ('[^']*')", line):
            trial = Replay(int(replay[1]), shlex.split(replay[2])[0])
        elif line.startswith("FAIL: "):
            yield line.removeprefix("FAIL: ").partition("; ")[0], trial
            trial = None


def traced_functions(case: CaseLog) -> dict[str, list[str]]:
    """Lines of C, by the function that they belong in."""
    functions: dict[str, list[str]] = {}
    for match in filter(None, map(_TRACE.fullmatch, case.output)):
        functions.setdefault(match[1], []).append(match[2])
    return functions
