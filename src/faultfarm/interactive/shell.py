"""A shell on the guest's console."""

import os
import re
import select
import shutil
import subprocess
import sys
import termios
import tty
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from faultfarm.errors import FarmError, InputError
from faultfarm.guest.cpio import Cpio
from faultfarm.interactive.prepared import Prepared
from faultfarm.suites.plan import Planned, guest_spec_for
from faultfarm.suites.schema import Case, GuestSpec
from faultfarm.targets.guest import BootSpec
from faultfarm.targets.qemu.command import command_for
from faultfarm.targets.qemu.guest import Emulator, QemuGuest, running

SHARED_IN_GUEST = "host"  # as in runner/shell.c
QUIT = b"\x1d"  # Ctrl-]
_READY = b"faultfarm: this is the guest's shell"
_CRASH = re.compile(rb"Kernel panic - not syncing")
_SHARING = ("CONFIG_9P_FS", "CONFIG_NET_9P_VIRTIO")


def can_share(guest: Prepared) -> bool:
    return all(guest.setup.kernel.config.get(name) == "y" for name in _SHARING)


def enter(guest: Prepared, folder: Path | None) -> bool:
    """False if the kernel panicked."""
    request = guest.arch_run.context.request
    case = Case(name="shell", command=["bash"], swap=True, disk=True)
    planned = Planned("shell", case, guest_spec_for(GuestSpec(), request))
    planned = replace(planned, features=guest.arch_run.plan[0].features)
    with guest.setup.boot_spec([planned]) as spec:
        spec = guest.machine.with_arguments(replace(spec, command_line=_for_a_person(spec)))
        if folder and can_share(guest):
            spec = replace(spec, qemu_arguments=[*spec.qemu_arguments, *_sharing(spec, folder)])
        elif folder:
            _copy_into(spec, folder)
        command = command_for(spec, kvm=guest.machine.uses_kvm)
        with running(spec, command, stdin=subprocess.PIPE) as emulator, _raw_terminal():
            has_panicked = _relay(emulator)
            if emulator.process.poll() is not None and (
                failure := QemuGuest(spec, emulator, kvm=False).own_failure()
            ):
                raise FarmError(failure)
    return not has_panicked


def _for_a_person(spec: BootSpec) -> str:
    """Only warnings are printed. The kernel gives its init the arguments that it does not know."""
    columns, lines = shutil.get_terminal_size()
    term = re.sub(r"[^\w.+-]", "", os.environ.get("TERM", "")) or "dumb"
    unwanted = re.compile(r"ignore_loglevel|earlyprintk=\S+|earlycon")
    words = [word for word in spec.command_line.split() if not unwanted.fullmatch(word)]
    return " ".join(["loglevel=5", *words, f"FAULTFARM_SHELL={lines}x{columns}", f"TERM={term}"])


def _sharing(spec: BootSpec, folder: Path) -> list[str]:
    path = str(folder.absolute()).replace(",", ",,")
    return [
        *("-fsdev", f"local,id=host,path={path},security_model=none,multidevs=remap"),
        *("-device", f"{spec.kernel.arch.shared_folder_device},fsdev=host,mount_tag=host"),
    ]


def _copy_into(spec: BootSpec, folder: Path) -> None:
    room = (spec.guest.memory_mib << 20) // 3 - spec.initramfs.stat().st_size
    for path in folder.rglob("*"):
        if (room := room - (path.stat().st_size if path.is_file() else 0)) < 0:
            raise InputError(f"{folder} is too large to copy into the guest; raise --memory")
    with spec.initramfs.open("ab") as file, Cpio(file) as cpio:
        cpio.tree(SHARED_IN_GUEST, folder)


@contextmanager
def _raw_terminal() -> Iterator[None]:
    """So that Ctrl-C and Tab reach the guest."""
    saved = termios.tcgetattr(0) if os.isatty(0) else None
    try:
        if saved:
            tty.setraw(0, termios.TCSANOW)
        yield
    finally:
        if saved:
            termios.tcsetattr(0, termios.TCSADRAIN, saved)


def _relay(emulator: Emulator) -> bool:
    """Until QEMU or the user quits. Whether the kernel has panicked."""
    qemu = emulator.process
    assert qemu.stdin and qemu.stdout
    sources, console = [0, qemu.stdout.fileno()], qemu.stdout.fileno()
    typed, recent, is_ready, has_panicked = b"", b"", False, False
    while True:
        # The kernel drops what arrives before the console is open.
        sinks = [qemu.stdin.fileno()] if typed and is_ready else []
        readable, writable, _ = select.select(sources, sinks, [])
        if console in readable:
            if not (output := os.read(console, 1 << 16)):
                qemu.wait()
                return has_panicked
            sys.stdout.buffer.write(output)
            sys.stdout.flush()
            recent = recent[-100:] + output
            is_ready |= _READY in recent
            has_panicked |= bool(_CRASH.search(recent))
        elif writable:
            typed = typed[os.write(writable[0], typed[:64]) :]
        if 0 in readable:
            if QUIT in (keys := os.read(0, 4096)):
                return has_panicked
            typed += keys or b"\nexit\n"
            sources = sources if keys else [console]
