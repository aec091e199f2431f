"""What a run needs of the host."""

import os
import platform
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from faultfarm.kernel.variants import Variant
from faultfarm.system import host, process
from faultfarm.system.paths import cache_dir
from faultfarm.targets.qemu import kvm

MIN_FREE_GIB = 6

_PACKAGE_OF_PROGRAM = {
    **{name: name for name in ("bc", "bison", "ccache", "flex", "gcc", "git", "lz4", "make")},
    **{name: name for name in ("rsync", "zstd")},
    "apt-get": "apt",
    "dpkg-deb": "dpkg",
    "mke2fs": "e2fsprogs",
}
_PACKAGE_OF_HEADER = {
    "gelf.h": "libelf-dev",
    "elfutils/libdw.h": "libdw-dev",
    "openssl/bio.h": "libssl-dev",
}


@dataclass(frozen=True)
class HostCheck:
    name: str
    ok: bool
    detail: str = ""
    package: str | None = None


def check_host(arches: Sequence[Variant], results: Path) -> list[HostCheck]:
    checks = [_program(name, package) for name, package in _PACKAGE_OF_PROGRAM.items()]
    checks += [_header("gcc", name, package) for name, package in _PACKAGE_OF_HEADER.items()]
    checks += [check for arch in arches for check in _for_arch(arch)]
    free = shutil.disk_usage(cache_dir()).free >> 30
    room = f"{free} GiB free in {cache_dir()}; the first run needs about {MIN_FREE_GIB} GiB"
    nearest = next(
        path for path in (results.absolute(), *results.absolute().parents) if path.exists()
    )
    return [
        *checks,
        HostCheck("cache", free >= MIN_FREE_GIB, room),
        HostCheck(
            "archive", nearest.is_dir() and os.access(nearest, os.W_OK), str(results.absolute())
        ),
        HostCheck(
            "host", host.memory_mib() >= 2048, f"{host.cores()} cores, {host.memory_mib()} MiB"
        ),
    ]


def _for_arch(arch: Variant) -> Iterator[HostCheck]:
    is_native = arch.is_native(platform.machine())
    compiler = "gcc" if is_native else f"gcc-{arch.triplet}".replace("_", "-")
    libc = "libc6-dev" if is_native else f"libc6-dev-{arch.debian}-cross"
    yield _program(arch.tool("gcc"), compiler)
    yield _header(arch.tool("gcc"), "gnu/libc-version.h", libc, f"C library for {arch.name}")
    yield (qemu := _program(arch.qemu, arch.qemu_package))
    if qemu.ok:
        answers = {True: "KVM", False: "emulated", None: "the first run will try KVM"}
        yield HostCheck(f"{arch.name} guests", True, answers[kvm.known_answer(arch)])


def _program(name: str, package: str) -> HostCheck:
    path = shutil.which(name) or shutil.which(name, path="/usr/sbin:/sbin")
    return HostCheck(name, bool(path), path or f"in Debian's {package}", package)


def _header(compiler: str, header: str, package: str, name: str | None = None) -> HostCheck:
    source = f"#include <{header}>\n".encode()
    command = [compiler, "-xc", "-E", "-"]
    ok = bool(shutil.which(compiler)) and not process.attempt(command, feed=source).returncode
    return HostCheck(name or header, ok, "" if ok else f"in Debian's {package}", package)
