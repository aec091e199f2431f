"""The lines that run on one architecture, over all its boots."""

from faultfarm.engine.boot_setup import BootSetup
from faultfarm.errors import FarmError
from faultfarm.instruments.base import INSTRUMENTS, Instrument, SourceLines, merged
from faultfarm.instruments.group import InstrumentGroup
from faultfarm.kernel.source.hunks import MAX_FILES
from faultfarm.kernel.source.prepare import Source
from faultfarm.model.options import CoverageScope


class LineRecorder:
    """Its failure costs a run only its coverage."""

    def __init__(self, scope: CoverageScope, source: Source, setup: BootSetup) -> None:
        kernel = setup.kernel
        self.lines: SourceLines = {}
        self.instruments: list[type[Instrument]] = []
        self.compiled = kernel.inputs.intersection(source.latest)  # of the change's files
        self.files = None if scope == "all" else self.compiled
        is_needed = self.files != frozenset()
        self._problem = setup.machine.why_no_plugins() if is_needed else None
        if self.files and source.diff is None:
            self._problem = (
                f"the change has more than {MAX_FILES} files"
                if len(source.latest) > MAX_FILES
                else "the earlier run did not keep its change"
            )
        self._awaits_boot = is_needed and not self._problem
        if self._awaits_boot:
            try:
                INSTRUMENTS.find("coverage").prepare(kernel)
                self.instruments = [INSTRUMENTS.find("coverage")]
            except FarmError as error:
                self._problem = str(error)

    @property
    def why_not_measured(self) -> str | None:
        return self._problem or ("no guest ran to its end" if self._awaits_boot else None)

    def add_boot(self, instruments: InstrumentGroup) -> None:
        if not self.instruments:
            return
        try:
            self.add_lines(instruments.lines())
        except (FarmError, OSError) as error:
            self._problem = str(error)

    def add_lines(self, lines: SourceLines) -> None:
        self.lines = merged([self.lines, lines])
        self._awaits_boot = False
