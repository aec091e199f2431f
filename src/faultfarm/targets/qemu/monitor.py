"""Read a guest's stacks and clock through QEMU's monitor. That works however hung the guest is."""

import calendar
import json
import re
import socket
import struct
from contextlib import suppress
from typing import Any

from faultfarm.kernel.variants import Unwinding

MAX_FRAMES = 64
_KERNEL_SPACE = 1 << 63


class Monitor:
    def __init__(self, connection: socket.socket, seconds: float = 10) -> None:
        connection.settimeout(seconds)
        self._connection = connection
        self._replies = connection.makefile("rb")

    def close(self) -> None:
        self._replies.close()

    def stacks(self, cpus: int, unwinding: Unwinding) -> list[list[int]]:
        stacks: list[list[int]] = []
        with suppress(OSError):  # QEMU may be gone: the console still says what it can
            self._call("qmp_capabilities")
            self._call("stop")
            stacks.extend(self._stack(cpu, unwinding) for cpu in range(cpus))
            self._call("cont")
        return stacks

    def rtc_seconds(self, register: int | None) -> int | None:
        """What the guest's real-time clock shows. Asking does not disturb the guest."""
        with suppress(ConnectionError):
            self._call("qmp_capabilities")
            if register is not None:
                answer = self._human(f"xp /wx {register:#x}", 0)
                return int(word[1], 16) if (word := re.search(r": 0x(\w+)", answer)) else None
            date = self._call("qom-get", {"path": "/machine", "property": "rtc-time"})
            if isinstance(date, dict):
                day = (date["tm_year"] + 1900, date["tm_mon"] + 1, date["tm_mday"])
                return calendar.timegm((*day, date["tm_hour"], date["tm_min"], date["tm_sec"]))
        return None

    def _stack(self, cpu: int, unwinding: Unwinding) -> list[int]:
        dump = self._human("info registers", cpu)
        # ppc prints four registers after each "GPR00"; only the second is needed.
        dump = re.sub(r"GPR00 \w+ ", "GPR01 ", dump)
        registers = {
            name: int(value, 16) for name, value in re.findall(r"(\w+) ?[= ]([0-9a-f]{16})", dump)
        }
        if registers.get(unwinding.pc, 0) < _KERNEL_SPACE:
            return []
        callers: list[int] = []
        frame = registers[unwinding.frame]
        while frame >= _KERNEL_SPACE and len(callers) < MAX_FRAMES:
            # As bytes, because QEMU takes every POWER guest for big-endian.
            octets = re.findall(r" 0x(\w\w)\b", self._human(f"x /24bx {frame:#x}", cpu))
            if len(octets) != 24:
                break
            words = struct.unpack("<3Q", bytes.fromhex("".join(octets)))
            callers.append(words[unwinding.return_offset // 8])
            frame = words[0]
        if unwinding.link:
            # The innermost function may not have saved its return address yet.
            saved = callers[unwinding.stale_frames :]
            link = registers[unwinding.link]
            callers = saved if saved[:1] == [link] else [link, *saved]
        return [registers[unwinding.pc], *(pc for pc in callers if pc >= _KERNEL_SPACE)]

    def _human(self, command: str, cpu: int) -> str:
        return str(self._call("human-monitor-command", {"command-line": command, "cpu-index": cpu}))

    def _call(self, command: str, arguments: dict[str, Any] | None = None) -> object:
        request = {"execute": command, "arguments": arguments or {}}
        self._connection.sendall(json.dumps(request).encode())
        for line in self._replies:
            reply = json.loads(line)
            if "return" in reply or "error" in reply:
                return reply.get("return", "")
        raise ConnectionError
