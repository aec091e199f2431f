"""What commands share that make several runs, one after another."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from faultfarm.archive.folders import Archive
from faultfarm.engine import run as runs
from faultfarm.engine.context import Repeat
from faultfarm.errors import NotArchivedError
from faultfarm.kernel.source.prepare import Source
from faultfarm.model.progress import Progress
from faultfarm.model.request import Request
from faultfarm.model.run import PartOf, Run, Verdict


@dataclass
class Unarchived:
    """The runs that a full archive could not take. The command still owes its own verdict."""

    runs: dict[str, Run] = field(default_factory=dict)
    causes: list[str] = field(default_factory=list)

    def run(
        self,
        request: Request,
        archive: Archive,
        progress: Progress,
        source: Source,
        repeat: Repeat | None = None,
        part_of: PartOf | None = None,
    ) -> Run:
        try:
            return runs.run(
                request, archive, progress, source=source, repeat=repeat, part_of=part_of
            )
        except NotArchivedError as error:
            self.runs[error.entry.id] = error.entry
            self.causes.append(str(error))
            return self.runs[error.entry.id]


def worst_of(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=("pass", "error", "fail").index)
