"""What a hunt adds to its run."""

from faultfarm.model.base import DataModel


class HuntFinding(DataModel):
    """Failures that look alike."""

    title: str
    arch: str  # of the first of them, which is the one that is shrunk
    case: str
    steps: str  # empty if the failure came between two sequences
    seen: list[str] = []  # "ARCH CASE", each time
    reproducer: str | None = None  # a C file in the run's folder
    is_confirmed: bool = False  # the reproducer has shown the failure in a guest
    report: str | None = None  # a mail, in the run's folder


class Hunt(DataModel):
    minutes: float
    sequences: int = 0
    kept: int = 0  # of them, for reaching new code or the change
    resumed: int = 0  # sequences that earlier hunts had kept
    findings: list[HuntFinding] = []
