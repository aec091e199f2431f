"""One QEMU process, from its start to its exit."""

import os
import select
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from typing import IO

from faultfarm.errors import FarmError
from faultfarm.system import host, process
from faultfarm.targets.guest import BootSpec, Guest
from faultfarm.targets.qemu.command import command_for, qemu_version
from faultfarm.targets.qemu.monitor import Monitor

EXIT_SECONDS = 30  # for QEMU and its plugins to write their data


class QemuGuest(Guest):
    def __init__(
        self,
        spec: BootSpec,
        qemu: subprocess.Popen[bytes],
        errors: IO[bytes],
        monitor: Monitor,
        *,
        kvm: bool,
    ) -> None:
        arch = spec.kernel.arch
        self.machine = f"{qemu_version(arch)}, {arch.machine.partition(',')[0]}"
        self.timing = "kvm" if kvm else "emulated"
        self._spec, self._qemu, self._errors, self._monitor = spec, qemu, errors, monitor

    def read(self, seconds: float) -> bytes | None:
        assert self._qemu.stdout
        ready, _, _ = select.select([self._qemu.stdout], [], [], seconds)
        output = os.read(self._qemu.stdout.fileno(), 1 << 16) or None if ready else b""
        process.pause()
        return output

    def stacks(self) -> list[list[int]]:
        return self._monitor.stacks(self._spec.guest.cpus, self._spec.kernel.arch.unwinding)

    def own_failure(self) -> str | None:
        status = self._qemu.wait()
        self._errors.seek(0)
        lines = self._errors.read().decode(errors="replace").splitlines()
        errors = " ".join(line for line in lines if "warning:" not in line)[-500:]
        if status < 0:
            return f"QEMU was killed by signal {-status} {errors}".strip()
        # Told to stop by a signal, QEMU exits with 0.
        return f"QEMU failed: {errors}" if status or "terminating on signal" in errors else None


@contextmanager
def start_qemu(spec: BootSpec, *, kvm: bool) -> Iterator[QemuGuest]:
    if spec.guest.memory_mib > host.memory_mib():
        raise FarmError(f"this host has less memory than the guest's {spec.guest.memory_mib} MiB")
    with ExitStack() as stack:
        stack.enter_context(_room_for(spec))
        errors = stack.enter_context(tempfile.TemporaryFile())
        ours, theirs = map(stack.enter_context, socket.socketpair())
        command = command_for(spec, kvm=kvm)
        command += ["-chardev", f"socket,id=monitor,fd={theirs.fileno()}"]
        command += ["-mon", "chardev=monitor,mode=control"]
        qemu = stack.enter_context(
            process.spawn(command, stderr=errors, pass_fds=[theirs.fileno()])
        )
        theirs.close()
        monitor = stack.enter_context(closing(Monitor(ours)))
        yield QemuGuest(spec, qemu, errors, monitor, kvm=kvm)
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
