"""A guest that does the same, instruction for instruction, whatever else the host is doing."""

import io
import random
import re
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from faultfarm.errors import FarmError
from faultfarm.suites.schema import ICOUNT_SHIFT
from faultfarm.system import host, native, process
from faultfarm.system.cache import digest, scratch
from faultfarm.targets.guest import BootSpec
from faultfarm.targets.qemu.command import command_for, qemu_version
from faultfarm.targets.qemu.guest import Emulator, QemuGuest, running

TURN_MICROSECONDS = (200, 800)  # the seed picks the longest turn of a CPU from this range
POLL_SECONDS = 0.02
RTC_SECONDS = 1  # between two looks at a silent guest's clock
STUCK_SECONDS = 600  # after which a QEMU whose guest's clock stands still is given up
STUCK_LOOKS = STUCK_SECONDS // RTC_SECONDS

# While a CPU spins, the guest's clock crawls. A silent guest that has spun this much, about a
# second by that clock, is taken to have been silent for a second for each further million.
MAX_MILLIONS_OF_UNLOCKS = 500

# From native/lockstep.c
_IN_LOCKSTEP = "faultfarm: in lockstep"
_MILLION_UNLOCKS = "faultfarm: a million unlocks"
_STAMP = re.compile(rb"\[ *(\d{1,9}\.\d{6})\]")


def deterministic_options(seed: int, shift: int = ICOUNT_SHIFT) -> list[str]:
    shortest, longest = TURN_MICROSECONDS
    turn = round(shortest * (longest / shortest) ** random.Random(seed).random())
    return [
        *("-icount", f"shift={shift},sleep=off"),
        *("-rtc", "base=2025-01-01T00:00:00,clock=vm"),
        *("-seed", str(seed)),
        *("-name", "debug-threads=on"),
        # QEMU moves to the next CPU whenever a timer expires. A packet filter on an empty hub is
        # a periodic timer that the guest cannot see.
        *("-netdev", "hubport,id=empty,hubid=0"),
        *("-object", f"filter-buffer,id=turns,netdev=empty,interval={turn}"),
    ]


class DeterministicGuest(QemuGuest):
    """Its clock is the guest's own, so where a watcher stops reading depends on no host."""

    def __init__(self, spec: BootSpec, emulator: Emulator, console: io.BufferedReader) -> None:
        super().__init__(spec, emulator, kvm=False)
        files = (spec.kernel.image, spec.initramfs)
        options = deterministic_options(spec.seed, spec.guest.icount_shift)
        how = (spec.command_line, spec.guest, options)
        self.fingerprint = digest(qemu_version(spec.kernel.arch), *files, *how)
        self._console = console
        self._lines: deque[bytes] = deque()
        self._partial = b""
        self._time = self._stamp = 0.0  # the clock, and the console's latest timestamp
        # By the guest's RTC, by its unlocks, and by `clock`
        self._silent_since: tuple[int, int, float] | None = None
        self._looked, self._looks_in_vain = time.monotonic(), 0

    def clock(self) -> float:
        return self._time

    def read(self, seconds: float) -> bytes | None:
        """A line at a time, each after a silence that lasts until its timestamp."""
        process.pause()
        if not self._lines and not self._fill():
            rest, self._partial = self._partial, b""
            return rest or None
        if not self._lines:
            process.pause(POLL_SECONDS)
            return b""
        if (stamp := _stamp_of(self._lines[0])) > self._stamp:
            self._stamp, self._silent_since, self._looked = stamp, None, time.monotonic()
            self._advance(stamp)
            return b""
        return self._lines.popleft()

    def _fill(self) -> bool:
        """False once QEMU has exited and every whole line has been read."""
        is_running = self._emulator.process.poll() is None
        # First the clock, so that all that was printed before that time is in the file.
        rtc = self._read_rtc() if is_running else None
        unlocks = 0 if rtc is None else self._emulator.errors().count(_MILLION_UNLOCKS)
        before = self._console.tell()
        *lines, self._partial = (self._partial + self._console.read(1 << 16)).split(b"\n")
        self._lines += [line + b"\n" for line in lines]
        has_grown = self._console.tell() > before
        if self._partial and not lines and rtc is not None:  # a prompt, or a flood
            self._lines.append(self._partial)
            self._partial = b""
        # A kernel may print for ever with a clock that stands still, as it does early in the boot.
        if rtc is not None and all(_stamp_of(line) <= self._stamp for line in lines):
            self._silent_since = self._silent_since or (rtc, unlocks, self._time)
            first_rtc, first_unlocks, first_time = self._silent_since
            self._advance(first_time + rtc - first_rtc - 1)  # the RTC counts whole seconds
            self._advance(first_time + unlocks - first_unlocks - MAX_MILLIONS_OF_UNLOCKS)
        return is_running or has_grown

    def _advance(self, to: float) -> None:
        if to > self._time:
            self._time, self._looks_in_vain = to, 0

    def _read_rtc(self) -> int | None:
        if time.monotonic() - self._looked < RTC_SECONDS:
            return None
        rtc = self._emulator.monitor.rtc_seconds(self._spec.kernel.arch.rtc_register)
        self._looked, self._looks_in_vain = time.monotonic(), self._looks_in_vain + 1
        if self._looks_in_vain > STUCK_LOOKS:
            raise FarmError(f"QEMU has not moved the guest's clock for {STUCK_SECONDS} s")
        return rtc


def _stamp_of(line: bytes) -> float:
    return float(stamp[1]) if (stamp := _STAMP.match(line)) else 0


def deterministic_command(spec: BootSpec, console: Path) -> tuple[list[str], dict[str, str]]:
    """With its environment. The console is no pipe: a full one would show the host's speed."""
    lockstep = native.compiled("lockstep", *native.LIBRARY, "-ldl")
    command = command_for(spec, kvm=False, serial=f"file:{console}", threads="single")
    command += deterministic_options(spec.seed, spec.guest.icount_shift)
    return command, {"LD_PRELOAD": str(lockstep)}


@contextmanager
def start_deterministic(spec: BootSpec) -> Iterator[DeterministicGuest]:
    with host.one_core(spec.guest.memory_mib), scratch() as folder:
        (console := folder / "console").touch()
        with (
            console.open("rb") as reader,
            running(spec, *deterministic_command(spec, console), STUCK_SECONDS) as emulator,
        ):
            guest = DeterministicGuest(spec, emulator, reader)
            yield guest
            if guest.clock() and _IN_LOCKSTEP not in emulator.errors():
                guest.notes.append(
                    "this QEMU cannot be kept in lockstep, so its guests may not repeat exactly"
                )
