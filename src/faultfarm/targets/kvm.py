"""Use KVM only where a real boot has worked: /dev/kvm can open and still run nothing."""

import os
import platform
import time
from pathlib import Path

from faultfarm.arch import Arch
from faultfarm.cache import digest
from faultfarm.paths import cache_dir
from faultfarm.targets.base import BootSpec
from faultfarm.targets.qemu import Qemu, qemu_version

PROBE_SECONDS = {True: 8, False: 60}  # with KVM, and without


def _answer_file(arch: Arch) -> Path:
    return cache_dir("kvm") / digest(qemu_version(arch), tuple(os.uname()))


def known_answer(arch: Arch) -> bool | None:
    """Whether KVM works for this architecture, or None if it takes a boot to tell."""
    is_native = platform.machine() in (arch.name, *arch.aliases)
    if not is_native or not os.access("/dev/kvm", os.R_OK | os.W_OK):
        return False
    answer = _answer_file(arch)
    return {"yes": True, "no": False}.get(answer.read_text()) if answer.exists() else None


def probe(spec: BootSpec) -> bool:
    """`spec` has an empty plan."""
    works = _boots(spec, kvm=True)
    # A kernel that boots nowhere says nothing about KVM.
    if works or _boots(spec, kvm=False):
        _answer_file(spec.kernel.arch).write_text("yes" if works else "no")
    return works


def _boots(spec: BootSpec, *, kvm: bool) -> bool:
    console = b""
    with Qemu(kvm=kvm).boot(spec) as guest:
        deadline = time.monotonic() + PROBE_SECONDS[kvm]
        while time.monotonic() < deadline and (output := guest.read(0.2)) is not None:
            console = console[-100:] + output
            if b"@ff 0 hello" in console:
                return True
    return False
