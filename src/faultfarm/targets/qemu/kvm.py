"""Use KVM only where a real boot has worked: /dev/kvm can open and still run nothing."""

import os
import platform
import time
from pathlib import Path

from faultfarm.kernel.variants import Variant
from faultfarm.system.cache import digest
from faultfarm.system.files import replace_file
from faultfarm.system.paths import cache_dir
from faultfarm.targets.guest import BootSpec
from faultfarm.targets.qemu.command import qemu_version
from faultfarm.targets.qemu.guest import start_qemu

PROBE_SECONDS = {True: 8, False: 60}  # with KVM, and without


def _answer_file(arch: Variant) -> Path:
    return cache_dir("kvm") / digest(qemu_version(arch), tuple(os.uname()))


def known_answer(arch: Variant) -> bool | None:
    """Whether KVM works for this architecture, or None if it takes a boot to tell."""
    if not arch.is_native(platform.machine()) or not os.access("/dev/kvm", os.R_OK | os.W_OK):
        return False
    answer = _answer_file(arch)
    return {"yes": True, "no": False}.get(answer.read_text()) if answer.exists() else None


def probe(spec: BootSpec) -> bool:
    """`spec` has an empty plan."""
    works = _boots(spec, kvm=True)
    # A kernel that boots nowhere says nothing about KVM.
    if works or _boots(spec, kvm=False):
        replace_file(_answer_file(spec.kernel.arch), "yes" if works else "no")
    return works


def _boots(spec: BootSpec, *, kvm: bool) -> bool:
    console = b""
    with start_qemu(spec, kvm=kvm) as guest:
        deadline = time.monotonic() + PROBE_SECONDS[kvm]
        while time.monotonic() < deadline and (output := guest.read(0.2)) is not None:
            console = console[-100:] + output
            if b"@ff 0 hello" in console:
                return True
    return False
