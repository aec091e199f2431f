"""Guests in a local QEMU, with no network and no disks."""

import functools
import os
import select
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from typing import IO

from faultfarm import host, process
from faultfarm.arch import Arch
from faultfarm.errors import FarmError
from faultfarm.model import Timing
from faultfarm.suites.schema import Shape
from faultfarm.targets.base import BootSpec
from faultfarm.targets.monitor import Monitor


@functools.cache
def qemu_version(arch: Arch) -> str:
    banner = process.run([arch.qemu, "--version"]).splitlines()[0]
    return banner.replace(" emulator version", "")


def machine_options(arch: Arch, shape: Shape, *, kvm: bool) -> list[str]:
    """Pairs of an option and its value."""
    command = ["-machine", arch.machine, "-accel", "kvm" if kvm else "tcg,thread=multi"]
    command += ["-cpu", "host" if kvm else arch.emulated_cpu, *arch.qemu_options]
    # A socket each, or Linux warns of a cache that is shared between nodes.
    command += ["-smp", f"{shape.cpus},sockets={shape.cpus}", "-m", f"{shape.memory_mib}M"]
    for node in range(shape.nodes):
        first, end = (shape.cpus * n // shape.nodes for n in (node, node + 1))
        size = shape.memory_mib // shape.nodes
        # The first touch of guest memory is otherwise a fault on the host, in the timed part.
        ram = f"memory-backend-ram,id=ram{node},size={size}M" + ",prealloc=on" * shape.timed
        command += ["-object", ram]
        command += ["-numa", f"node,nodeid={node},cpus={first}-{end - 1},memdev=ram{node}"]
    return command


def command_for(spec: BootSpec, *, kvm: bool) -> list[str]:
    arch = spec.kernel.arch
    command = [arch.qemu, "-nodefaults", "-no-user-config", "-no-reboot"]
    command += ["-display", "none", "-nic", "none", "-serial", "stdio"]
    command += machine_options(arch, spec.shape, kvm=kvm)
    command += ["-kernel", str(spec.kernel.image), "-initrd", str(spec.initramfs)]
    return [*command, "-append", spec.command_line]


class QemuGuest:
    job = None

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
        self.timing: Timing = "kvm" if kvm else "emulated"
        self._spec, self._qemu, self._errors, self._monitor = spec, qemu, errors, monitor

    def clock(self) -> float:
        return time.monotonic()

    def read(self, seconds: float) -> bytes | None:
        assert self._qemu.stdout
        ready, _, _ = select.select([self._qemu.stdout], [], [], seconds)
        output = os.read(self._qemu.stdout.fileno(), 1 << 16) or None if ready else b""
        process.pause()
        return output

    def stacks(self) -> list[list[int]]:
        return self._monitor.stacks(self._spec.shape.cpus, self._spec.kernel.arch.unwinding)

    def own_failure(self) -> str | None:
        status = self._qemu.wait()
        self._errors.seek(0)
        lines = self._errors.read().decode(errors="replace").splitlines()
        errors = " ".join(line for line in lines if "warning:" not in line)[-500:]
        if status < 0:
            return f"QEMU was killed by signal {-status} {errors}".strip()
        # Told to stop by a signal, QEMU exits with 0.
        return f"QEMU failed: {errors}" if status or "terminating on signal" in errors else None


class Qemu:
    def __init__(self, *, kvm: bool) -> None:
        self.kvm = kvm

    def may_retry(self) -> bool:
        return False

    @contextmanager
    def boot(self, spec: BootSpec) -> Iterator[QemuGuest]:
        if spec.shape.memory_mib > host.memory_mib():
            raise FarmError(f"this host has less than the guest's {spec.shape.memory_mib} MiB")
        with ExitStack() as stack:
            stack.enter_context(_room_for(spec))
            errors = stack.enter_context(tempfile.TemporaryFile())
            ours, theirs = map(stack.enter_context, socket.socketpair())
            command = command_for(spec, kvm=self.kvm)
            command += ["-chardev", f"socket,id=monitor,fd={theirs.fileno()}"]
            command += ["-mon", "chardev=monitor,mode=control"]
            qemu = stack.enter_context(
                process.spawn(command, stderr=errors, pass_fds=[theirs.fileno()])
            )
            theirs.close()
            monitor = stack.enter_context(closing(Monitor(ours)))
            yield QemuGuest(spec, qemu, errors, monitor, kvm=self.kvm)


def _room_for(spec: BootSpec) -> AbstractContextManager[object]:
    shape = spec.shape
    if spec.shares_cores and not shape.timed:
        return host.beside_builds(shape.memory_mib)
    return host.reserve(host.cores() if shape.timed else shape.cpus, shape.memory_mib)
