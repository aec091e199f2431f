"""One QEMU process, from its start to its exit."""

import os
import select
import socket
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from typing import IO

from faultfarm.errors import FarmError
from faultfarm.system import host, process
from faultfarm.targets.guest import BootSpec, Guest
from faultfarm.targets.qemu.command import command_for, qemu_version
from faultfarm.targets.qemu.monitor import Monitor

EXIT_SECONDS = 30  # for QEMU and its plugins to write their data


@dataclass(frozen=True)
class Emulator:
    process: subprocess.Popen[bytes]
    monitor: Monitor
    stderr: IO[bytes]
    command: Sequence[str]

    def errors(self) -> str:
        # QEMU shares the file's offset, and moves it whenever it writes.
        fd = self.stderr.fileno()
        return os.pread(fd, os.fstat(fd).st_size, 0).decode(errors="replace")


class QemuGuest(Guest):
    def __init__(self, spec: BootSpec, emulator: Emulator, *, kvm: bool) -> None:
        arch = spec.kernel.arch
        self.machine = f"{qemu_version(arch)}, {arch.machine.partition(',')[0]}"
        self.timing = "kvm" if kvm else "emulated"
        self.command = emulator.command
        self.notes: list[str] = []
        self._spec, self._emulator = spec, emulator

    def read(self, seconds: float) -> bytes | None:
        console = self._emulator.process.stdout
        assert console
        ready, _, _ = select.select([console], [], [], seconds)
        output = os.read(console.fileno(), 1 << 16) or None if ready else b""
        process.pause()
        return output

    def stacks(self) -> list[list[int]]:
        spec = self._spec
        return self._emulator.monitor.stacks(spec.guest.cpus, spec.kernel.arch.unwinding)

    def own_failure(self) -> str | None:
        status, lines = self._emulator.process.wait(), self._emulator.errors().splitlines()
        lines = [x for x in lines if "warning:" not in x and not x.startswith("faultfarm:")]
        errors = " ".join(lines)[-500:]
        if status < 0:
            return f"QEMU was killed by signal {-status} {errors}".strip()
        # Told to stop by a signal, QEMU exits with 0.
        return f"QEMU failed: {errors}" if status or "terminating on signal" in errors else None


@contextmanager
def start_qemu(spec: BootSpec, *, kvm: bool) -> Iterator[QemuGuest]:
    with _room_for(spec), running(spec, command_for(spec, kvm=kvm)) as emulator:
        yield QemuGuest(spec, emulator, kvm=kvm)


@contextmanager
def running(
    spec: BootSpec,
    command: list[str],
    env: Mapping[str, str] | None = None,
    monitor_seconds: float = 10,
    stdin: int = subprocess.DEVNULL,
) -> Iterator[Emulator]:
    if spec.guest.memory_mib > host.memory_mib():
        raise FarmError(f"this host has less memory than the guest's {spec.guest.memory_mib} MiB")
    with ExitStack() as stack:
        errors = stack.enter_context(tempfile.TemporaryFile("a+b"))
        ours, theirs = map(stack.enter_context, socket.socketpair())
        whole = [*command, "-chardev", f"socket,id=monitor,fd={theirs.fileno()}"]
        whole += ["-qmp", "chardev:monitor"]
        qemu = stack.enter_context(
            process.spawn(whole, env=env, stdin=stdin, stderr=errors, pass_fds=[theirs.fileno()])
        )
        theirs.close()
        monitor = stack.enter_context(closing(Monitor(ours, monitor_seconds)))
        yield Emulator(qemu, monitor, errors, command)
        # Even after a crash or a hang: QEMU runs its exit handlers on SIGTERM, but not on SIGKILL.
        if spec.qemu_arguments:
            qemu.terminate()
            with suppress(subprocess.TimeoutExpired):
                qemu.communicate(timeout=EXIT_SECONDS)


def _room_for(spec: BootSpec) -> AbstractContextManager[object]:
    guest = spec.guest
    if spec.shares_cores and not guest.timed:
        return host.beside_builds(guest.memory_mib)
    return host.reserve(host.cores() if guest.timed else guest.cpus, guest.memory_mib)
