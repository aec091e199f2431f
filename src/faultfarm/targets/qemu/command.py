"""QEMU's command line. The guest has no network and no disks."""

import functools
import re
import shutil

from faultfarm.kernel.variants import Variant
from faultfarm.suites.schema import GuestSpec
from faultfarm.system import process
from faultfarm.targets.guest import BootSpec


@functools.cache
def qemu_version(arch: Variant) -> str:
    banner = process.run([arch.qemu, "--version"]).splitlines()[0]
    return banner.replace(" emulator version", "")


def is_at_least(arch: Variant, release: tuple[int, ...] | None) -> bool:
    if not release or not shutil.which(arch.qemu):
        return False
    return tuple(map(int, re.findall(r"\d+", qemu_version(arch))[:2])) >= release


def machine_options(
    arch: Variant, guest: GuestSpec, *, kvm: bool, threads: str = "multi"
) -> list[str]:
    """Pairs of an option and its value."""
    command = ["-machine", arch.machine, "-accel", "kvm" if kvm else f"tcg,thread={threads}"]
    cpu = arch.emulated_cpu + arch.gigantic_pages * ("hugepagesz=1G" in guest.append)
    command += ["-cpu", "host" if kvm else cpu, *arch.qemu_options]
    # A socket each, or Linux warns of a cache that is shared between nodes.
    command += ["-smp", f"{guest.cpus},sockets={guest.cpus}", "-m", f"{guest.memory_mib}M"]
    with_cpus = guest.nodes - guest.memory_only_nodes
    for node in range(guest.nodes):
        first, end = (guest.cpus * n // with_cpus for n in (node, node + 1))
        cpus = f",cpus={first}-{end - 1}" if node < with_cpus else ""
        size = guest.memory_mib // guest.nodes
        # The first touch of guest memory is otherwise a fault on the host, in the timed part.
        ram = f"memory-backend-ram,id=ram{node},size={size}M" + ",prealloc=on" * guest.timed
        command += ["-object", ram]
        command += ["-numa", f"node,nodeid={node}{cpus},memdev=ram{node}"]
    return command


def command_for(
    spec: BootSpec, *, kvm: bool, serial: str = "stdio", threads: str = "multi"
) -> list[str]:
    arch = spec.kernel.arch
    command = [arch.qemu, "-nodefaults", "-no-user-config", "-no-reboot"]
    command += ["-display", "none", "-nic", "none", "-serial", serial]
    command += machine_options(arch, spec.guest, kvm=kvm, threads=threads)
    command += ["-kernel", str(spec.kernel.image), "-initrd", str(spec.initramfs)]
    return [*command, *spec.qemu_arguments, "-append", spec.command_line]
