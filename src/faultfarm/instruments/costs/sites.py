"""From the addresses that the plugin counted to functions, lines and variables."""

import functools
from collections.abc import Collection

from faultfarm.console.symbols import Symbols, plain_name
from faultfarm.kernel.build.kernel import Kernel
from faultfarm.model.costs import CostSite
from faultfarm.model.run import Frame


class SiteFinder:
    """It remembers each address, since every boot of a kernel runs much the same code."""

    def __init__(self, kernel: Kernel) -> None:
        self._symbols = Symbols(kernel)
        self.table = self._symbols.table
        self._frames: dict[int, list[Frame]] = {}
        self.of_code: dict[int, CostSite] = {}

    def learn(self, addresses: Collection[int]) -> None:
        new = [address for address in addresses if address not in self.of_code]
        found = self._symbols.resolve(new)
        for address in new:
            symbol = self.table.function_at(address)
            frames = self._frames[address] = found.get(address, [])
            inlined = (frame.function for frame in reversed(frames) if frame.inlined)
            outer = plain_name(symbol.name) if symbol else "(outside vmlinux)"
            self.of_code[address] = CostSite((outer, *inlined))

    def of_write(self, code: int, data: int) -> CostSite:
        """The line is the innermost one that is not in a header, such as that of the atomics."""
        lines = [frame.location for frame in self._frames[code] if frame.location]
        line = next((line for line in lines if ".h:" not in line), lines[-1] if lines else None)
        variable = self.table.variable_at(data)
        return CostSite(self.of_code[code].functions, line, variable and plain_name(variable.name))


@functools.lru_cache(8)
def site_finder(kernel: Kernel) -> SiteFinder:
    return SiteFinder(kernel)
