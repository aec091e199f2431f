"""The stack traces in a report, on any of the architectures."""

import re
from collections.abc import Sequence

from faultfarm.console.reports import Report
from faultfarm.console.symbols import Spot, Symbols, plain_name
from faultfarm.model import Frame, Stack

CALL_TRACE = "call trace"

_SPOT = r"(?P<function>\.?[A-Za-z_][\w.]*)\+0x(?P<offset>[0-9a-f]+)/0x(?P<size>[0-9a-f]+)"
_PC = re.compile(rf"\s*(?:RIP: \w+:|pc : |NIP:? +\[\w+\] ){_SPOT}")
# x86 marks a guess with "?" in front, which this does not match, and ppc with a word behind.
_FRAME = re.compile(rf"\s*(?:\[<?[0-9a-f]+>?\] +)*{_SPOT}(?: \[\w+\])?(?: \([PLK]\))?\s*$")
_STATED_LINE = re.compile(r"(?:WARNING: CPU: .*|[kK]ernel BUG) at (?:\./)?(\S+:\d+)")
_CALL_TRACE = re.compile(r"\s*Call [tT]race:")
_OTHER_TRACE = re.compile(r"\s*((?:Allocated|Freed) by task|Last potentially related|-> #\d+ .*)")


def stacks_of(report: Report, symbols: Symbols | None) -> list[Stack]:
    traces = _traces(report.lines)
    if not symbols:
        return [Stack(label=label, frames=list(map(_bare, spots))) for label, spots in traces]
    places = {spot: symbols.address_of(spot) or 0 for _, spots in traces for spot in spots}
    cpus = [[pc - bool(depth) for depth, pc in enumerate(stack)] for stack in report.cpu_stacks]
    frames = symbols.resolve([*places.values(), *(pc for stack in cpus for pc in stack)])
    printed = [
        Stack(label=label, frames=[f for s in spots for f in frames[places[s]] or [_bare(s)]])
        for label, spots in traces
    ]
    # GCC often gives a trap the line of its neighbour, and the kernel's own word is better.
    if printed and (stated := _STATED_LINE.search(report.lines[0])):
        first, *rest = printed[0].frames
        printed[0].frames = [first.model_copy(update={"location": stated[1]}), *rest]
    return printed + [
        Stack(label=f"CPU {cpu}", frames=[frame for pc in stack for frame in frames[pc]])
        for cpu, stack in enumerate(cpus)
    ]


def _traces(lines: Sequence[str]) -> list[tuple[str, list[Spot]]]:
    traces: list[tuple[str, list[Spot]]] = []
    pc: list[Spot] = []  # printed before the trace that it heads
    for line in lines:
        if match := _PC.match(line):
            pc = [_spot(match, is_return=False)]
        elif _CALL_TRACE.match(line):
            traces.append((CALL_TRACE, pc))
            pc = []
        elif match := _OTHER_TRACE.match(line):
            traces.append((match[1].rstrip(":"), []))
        elif traces and (match := _FRAME.match(line)):
            spots, spot = traces[-1][1], _spot(match, is_return=True)
            # Inside a trace, a program counter is where an interrupt came in.
            spots += [] if pc and pc[0][:3] == spot[:3] else pc
            pc = []
            if not spots or spots[-1][:3] != spot[:3]:  # arm64 repeats the program counter
                spots.append(spot)
    if pc and not traces:
        traces.append((CALL_TRACE, pc))
    return [trace for trace in traces if trace[1]]


def _spot(match: re.Match[str], *, is_return: bool) -> Spot:
    return Spot(match["function"], int(match["offset"], 16), int(match["size"], 16), is_return)


def _bare(spot: Spot) -> Frame:
    return Frame(function=plain_name(spot.function))
