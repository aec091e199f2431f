"""The host's side of native/plugin.c."""

from pathlib import Path

from faultfarm.instruments.base import Instrument, SourceLines
from faultfarm.instruments.coverage.line_table import line_reader, read_lines, write_ranges
from faultfarm.instruments.tcg import loading, path_of, plugin_for, scratch_file
from faultfarm.kernel.build.kernel import Kernel
from faultfarm.model.run import BOOT


class CoverageInstrument(Instrument):
    name = "coverage"

    @classmethod
    def prepare(cls, kernel: Kernel) -> None:
        plugin_for(kernel.arch, "plugin")
        line_reader()

    def __init__(self, kernel: Kernel, folder: Path) -> None:
        super().__init__(kernel, folder)
        self._parts = [BOOT]
        self._blocks, self._ranges = scratch_file(), scratch_file()

    def qemu_arguments(self) -> list[str]:
        option, value = loading(plugin_for(self.kernel.arch, "plugin"), path_of(self._blocks))
        # Watching every block makes a guest about 15% slower.
        if self.files and write_ranges(self.kernel, self.files, self._ranges):
            value += f",only={path_of(self._ranges)}"
        return [option, value]

    def begin_case(self, case_id: str) -> None:
        self._parts.append(case_id)

    def lines(self) -> SourceLines:
        with self._blocks, self._ranges:
            return read_lines(self.kernel, path_of(self._blocks), self._parts, self.files)
