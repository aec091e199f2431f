"""From addresses and `function+offset` to function, file and line."""

import itertools
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from faultfarm.kernel.build.kernel import Kernel
from faultfarm.model.run import Frame
from faultfarm.system import process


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


class Symbols:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel

    @cached_property
    def _functions(self) -> dict[str, list[tuple[int, int]]]:
        """Each name's (start, size); static functions share names."""
        lines = (self._kernel.folder / "System.map").read_text().splitlines()
        table = sorted((int(line[:16], 16), line[19:]) for line in lines if line[17:18] in "tTwW")
        functions: dict[str, list[tuple[int, int]]] = {}
        for (start, name), (end, _) in itertools.pairwise(table):
            functions.setdefault(name, []).append((start, end - start))
        return functions

    def address_of(self, spot: Spot) -> int | None:
        candidates = self._functions.get(spot.function)
        if not candidates:
            return None
        start, _ = min(candidates, key=lambda candidate: abs(candidate[1] - spot.size))
        return start + spot.offset - spot.is_return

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
