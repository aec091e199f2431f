"""The TAP in a case's output."""

from collections.abc import Sequence

from faultfarm.console import lines
from faultfarm.console.tap import TapReader, TooDeepError, flatten
from faultfarm.model.run import Outcome, Subtest


def read_subtests(output: Sequence[str]) -> list[Subtest]:
    reader = TapReader(is_console=False)
    try:
        for number, raw in enumerate(output, start=1):
            reader.feed(lines.whole(number, raw))
        tests = reader.finish()
    except TooDeepError as error:
        return [Subtest(id="TAP", outcome=Outcome.ERROR, reason=str(error))]
    return [Subtest(id=path, outcome=t.outcome, reason=t.reason) for path, t in flatten(tests)]
