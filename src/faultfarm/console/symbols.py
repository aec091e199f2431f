"""From addresses and `function+offset` to function, file and line."""

import bisect
import itertools
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from faultfarm.model.run import Frame
from faultfarm.system import process

if TYPE_CHECKING:  # the pages need titles, and start sooner without the build code
    from faultfarm.kernel.build.kernel import Kernel


class Spot(NamedTuple):
    """A place in the code, as the kernel prints it."""

    function: str
    offset: int
    size: int
    is_return: bool  # then the call is the instruction before
    location: str | None = None  # in a trace that somebody has decoded
    inlined: bool = False


def plain_name(function: str) -> str:
    """Without what the compiler adds: .cold, .isra.0, .constprop.0."""
    return function.lstrip(".").partition(".")[0]


class Symbol(NamedTuple):
    start: int
    size: int  # up to the next symbol
    name: str


class SymbolTable:
    """System.map. Static symbols may share a name."""

    def __init__(self, text: str) -> None:
        lines = (line for line in text.splitlines() if line[:1] != " ")  # not the undefined
        rows = sorted((int(line[:16], 16), line[19:], line[17]) for line in lines)
        starts = sorted({start for start, *_ in rows})
        sizes = {start: end - start for start, end in itertools.pairwise(starts)}

        def of_kinds(kinds: str) -> list[Symbol]:
            return [Symbol(at, sizes.get(at, 0), name) for at, name, kind in rows if kind in kinds]

        self.functions, self.variables = of_kinds("tTwW"), of_kinds("bBdD")

    def function_at(self, address: int) -> Symbol | None:
        return _symbol_at(self.functions, address)

    def variable_at(self, address: int) -> Symbol | None:
        return _symbol_at(self.variables, address)


def _symbol_at(symbols: Sequence[Symbol], address: int) -> Symbol | None:
    place = bisect.bisect_left(symbols, (address + 1,))
    found = symbols[place - 1] if place else None
    return found if found and address < found.start + found.size else None


class Symbols:
    def __init__(self, kernel: "Kernel") -> None:
        self._kernel = kernel

    @cached_property
    def table(self) -> SymbolTable:
        return SymbolTable((self._kernel.folder / "System.map").read_text())

    def address_of(self, spot: Spot) -> int | None:
        candidates = [symbol for symbol in self.table.functions if symbol.name == spot.function]
        if not candidates:
            return None
        symbol = min(candidates, key=lambda candidate: abs(candidate.size - spot.size))
        return symbol.start + spot.offset - spot.is_return

    def resolve(self, addresses: Sequence[int]) -> dict[int, list[Frame]]:
        """For each address its frames, the innermost inlined function first."""
        if not addresses:
            return {}
        tool = self._kernel.arch.tool("addr2line")
        feed = "".join(f"{address:#x}\n" for address in set(addresses)).encode()
        output = process.run([tool, "-afi", "-e", self._kernel.folder / "vmlinux"], feed=feed)
        _, *parts = re.split(r"^0x([0-9a-f]+)\n", output, flags=re.MULTILINE)
        return {
            int(address, 16): list(_frames(text.splitlines()))
            for address, text in zip(parts[::2], parts[1::2], strict=True)
        }


def _frames(lines: list[str]) -> Iterator[Frame]:
    for index in range(0, len(lines) - 1, 2):
        location = re.sub(
            r"^.*?/trees/[\d.]+/[\w-]+/(\./)?| \(discriminator.*", "", lines[index + 1]
        )
        if lines[index] != "??":
            yield Frame(
                function=plain_name(lines[index]),
                location=location if re.search(r":[1-9]\d*$", location) else None,
                inlined=index + 2 < len(lines),
            )
