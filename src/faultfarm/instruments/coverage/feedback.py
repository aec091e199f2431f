"""For a search: the blocks of code that each part of a boot was the first to reach."""

import struct
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from faultfarm.instruments.base import SourceLines
from faultfarm.instruments.coverage.instrument import CoverageInstrument
from faultfarm.instruments.coverage.line_table import read_lines, write_ranges
from faultfarm.instruments.tcg import path_of, scratch_file
from faultfarm.kernel.build.kernel import Kernel

_BLOCK = struct.Struct("=QII")  # as in native/blocks.h

Block = tuple[int, int]  # its address and size


@dataclass
class Feedback:
    """Of one boot. A block of the watched files is recorded in every part that reaches it."""

    watched: Collection[str]
    parts: dict[int, set[Block]] = field(default_factory=dict)

    def instrument(self) -> type[CoverageInstrument]:
        feedback = self

        class Recording(CoverageInstrument):
            def qemu_arguments(self) -> list[str]:
                if feedback.watched:
                    write_ranges(self.kernel, feedback.watched, self._ranges)
                option, value = super().qemu_arguments()
                return [option, f"{value},only={path_of(self._ranges)},rest=once"]

            def metrics(self) -> Mapping[str, Mapping[str, int | float]]:
                with self._blocks, self._ranges:
                    data = self._blocks.read()
                whole = data[: len(data) - len(data) % _BLOCK.size]
                for address, size, part in _BLOCK.iter_unpack(whole):
                    if size:
                        feedback.parts.setdefault(part, set()).add((address, size))
                return {}

        return Recording


def lines_of(
    kernel: Kernel, parts: Mapping[str, Iterable[Block]], files: Collection[str] | None
) -> SourceLines:
    """Each line, with the names of the parts in which it ran."""
    with scratch_file() as file:
        for number, blocks in enumerate(parts.values()):
            file.writelines(_BLOCK.pack(*block, number) for block in blocks)
        file.write(_BLOCK.pack(0, 0, 0))
        file.flush()
        return read_lines(kernel, path_of(file), list(parts), files)
