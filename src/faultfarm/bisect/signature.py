"""What makes two failures the same one."""

import re
from dataclasses import dataclass

from faultfarm.model.probe import Probe
from faultfarm.model.run import BOOT, Outcome

_NUMBER = re.compile(r"\b(?:0x[0-9a-f]+|[a-f]*\d[0-9a-f]*)\b")
# In a workload's FAIL line, a race's seed and operations come after a semicolon.
_DETAIL = re.compile(r"; .*")
# These detectors turn themselves off after their first report.
_REPORT_ONCE = ("lockdep", "kasan")


@dataclass(frozen=True)
class Signature:
    case: str
    text: str  # a crash's title, or a case's reason
    crash_kind: str | None = None
    subtest: str | None = None

    @property
    def gist(self) -> str:
        """Less the addresses, counts and line numbers, which change from boot to boot."""
        if self.subtest is not None:  # its number may be all of its name
            return "subtest " + _DETAIL.sub("", self.subtest)
        return _NUMBER.sub("N", _DETAIL.sub("", self.text.partition("\n")[0]))

    def is_in(self, probe: Probe) -> bool:
        """A crash is the same crash in whichever case it strikes."""
        return any(
            found.gist == self.gist and (found.case == self.case or bool(found.crash_kind))
            for found in signatures(probe)
        )

    def had_its_chance(self, probe: Probe) -> bool:
        """Whether its absence from this boot is evidence."""
        result = probe.result(self.case)
        is_masked = self.crash_kind in _REPORT_ONCE and any(
            splat.kind == self.crash_kind for splat in probe.splats
        )
        return bool(result and result.outcome is Outcome.PASS) and not is_masked


def signatures(probe: Probe) -> list[Signature]:
    """Every failure that is the kernel's fault, crashes first."""
    crashes = [Signature(splat.case or BOOT, splat.title, splat.kind) for splat in probe.splats]
    crashed = {crash.case for crash in crashes}
    return crashes + [
        Signature(result.id, result.reason, subtest=result.failed_subtest)
        for result in probe.results
        if result.outcome.blames_kernel and result.id not in crashed
    ]
