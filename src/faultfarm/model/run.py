"""A run, as run.json stores it. docs/reference/archive-format.md describes every field."""

from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum
from typing import Literal

from pydantic import Field

from faultfarm.model.base import DataModel
from faultfarm.model.costs import Profile
from faultfarm.model.coverage import Coverage
from faultfarm.model.hunt import Hunt
from faultfarm.model.request import Request

FORMAT = 1

# Steps of every run that are reported like cases
BUILD, BOOT = "build", "boot"

Timing = Literal["emulated", "kvm", "board"]
Verdict = Literal["pass", "fail", "error"]
EXIT_STATUS: dict[Verdict, int] = {"pass": 0, "fail": 1, "error": 3}


class Outcome(StrEnum):
    """From least to most severe."""

    SKIP = "skip"
    PASS = "pass"
    MISSING = "missing"
    ERROR = "error"
    TIMEOUT = "timeout"
    FAIL = "fail"

    @property
    def is_good(self) -> bool:
        return self in (Outcome.PASS, Outcome.SKIP)

    @property
    def blames_kernel(self) -> bool:
        return self in (Outcome.FAIL, Outcome.TIMEOUT)

    @property
    def severity(self) -> int:
        return _SEVERITY[self]


_SEVERITY = {outcome: rank for rank, outcome in enumerate(Outcome)}


class Cause(StrEnum):
    """What lies behind an outcome, where a decision depends on that. `reason` is for people."""

    KNOWN_FAILURE = "known-failure"  # a failure that is recorded as a skip
    UNEXPECTED_PASS = "unexpected-pass"  # of a known failure
    NOT_BUILT = "not-built"  # the case's own program did not compile


class MetricInfo(DataModel, extra="forbid"):
    unit: str
    kind: Literal["count", "time"]  # a rate is a time: it depends on the machine
    better: Literal["higher", "lower"] | None = None


class LogSpan(DataModel):
    file: str  # in the run's folder
    first: int  # lines count from 1
    last: int


class Subtest(DataModel):
    id: str
    outcome: Outcome
    reason: str = ""
    cause: Cause | None = None


class Result(DataModel):
    id: str
    arch: str
    outcome: Outcome
    reason: str = ""
    cause: Cause | None = None
    failed_subtest: str | None = None  # the first, if subtests are why it failed
    seconds: float | None = None
    timing: Timing | None = None
    metrics: dict[str, int | float] = {}
    metric_info: dict[str, MetricInfo] = {}  # the other metrics are the kernel's counters
    per: str | None = None  # the metric that counts its work, to divide counters by
    not_per: list[str] = []  # counters that do not grow with that work
    subtests: list[Subtest] = []
    applies: bool = True  # False for a skipped case that is meant for other architectures
    replay: list[str] = []  # arguments that make the case repeat its failure
    log: LogSpan | None = None
    profiles: dict[str, Profile] = Field({}, exclude=True, repr=False)  # by metric; not archived


class Frame(DataModel):
    function: str
    location: str | None = None  # file:line
    inlined: bool = False


class Stack(DataModel):
    label: str
    frames: list[Frame]


class Crash(DataModel):
    title: str
    kind: str
    arch: str
    case: str | None = None
    report: str
    details: str = ""  # the lines of the report that say why: a dump, a warning's message
    stacks: list[Stack] = []
    log: LogSpan | None = None


class PatchInfo(DataModel):
    subject: str
    series: str | None = None
    file: str  # in the run's folder


class SourceInfo(DataModel):
    version: str
    commit: str | None = None
    subject: str | None = None
    branch: str | None = None
    uncommitted: bool = False
    base_tree: str  # git tree ids, before and after the patches
    tree: str
    patches: list[PatchInfo] = []
    changed: list[str] = []  # the C, header and assembly files of the user's change
    earlier: list[str] = []  # those of them that lie under its patches and edits, on its branch
    commits: list[str] = []  # "ID SUBJECT" of its branch's own commits, the newest first


class BuildInfo(DataModel):
    arch: str
    compiler: str
    config: str  # in the run's folder
    warnings: list[str] = []  # the compiler's, in the changed files
    vmlinux: str | None = None  # in the cache of the host that built it, until that is pruned


class BootInfo(DataModel):
    arch: str
    machine: str
    device_type: str | None = None  # in a lab
    timing: Timing
    command_line: str
    qemu_command: list[str] = []
    guest: dict[str, str] = {}  # what the guest read back: CPUs, nodes, switches
    log: str
    cases: list[str] = []  # its plan, in order
    seed: int | None = None  # if it repeats cases with another seed than the run's
    deterministic: bool = False
    fingerprint: str | None = None  # deterministic guests with the same one do the same
    job: str | None = None  # its page in a lab
    job_log: str | None = None  # the lab's own log, in the run's folder
    artifacts: list[str] = []  # the instruments' files, in the run's folder


class PartOf(DataModel, frozen=True):
    """The work that an entry was made for. That work is archived later, and may never be."""

    collection: str  # of the archive; empty if the work has no entry of its own
    id: str
    role: str  # such as "base", a variant's name, or "step"


PUSHED_BRANCH = "branch"  # the role of the one run of a push that is a state of its branch


class Run(DataModel):
    format: int = FORMAT
    id: str
    started: datetime
    seconds: float = 0
    verdict: Verdict = "error"
    command: str
    request: Request | None = None  # None for logs made elsewhere
    rerun_of: str | None = None
    part_of: PartOf | None = None
    source: SourceInfo | None = None
    builds: list[BuildInfo] = []
    boots: list[BootInfo] = []
    results: list[Result] = []
    crashes: list[Crash] = []
    coverage: Coverage | None = None  # None if there was nothing to measure, or a build failed
    hunt: Hunt | None = None
    notes: list[str] = []

    @property
    def arches(self) -> list[str]:
        return list(dict.fromkeys(result.arch for result in self.results))

    @property
    def verdicts(self) -> dict[str, Verdict]:
        return {arch: verdict_of(self.results_on(arch)) for arch in self.arches}

    def results_on(self, arch: str) -> list[Result]:
        return [result for result in self.results if result.arch == arch]


def verdict_of(results: Iterable[Result]) -> Verdict:
    """Silence is never a pass: every case must be accounted for.

    One must have passed on each architecture to which any applies.
    """
    results = list(results)
    if any(result.outcome.blames_kernel for result in results):
        return "fail"
    cases = [result for result in results if result.id not in (BUILD, BOOT) and result.applies]
    tested = {case.arch for case in cases if case.outcome is Outcome.PASS}
    is_tested = bool(tested) and tested == {case.arch for case in cases}
    return "pass" if is_tested and all(result.outcome.is_good for result in results) else "error"
