"""What a run needs of the host."""

import os
import platform
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from faultfarm.kernel.source.origin import without_password
from faultfarm.kernel.variants import ARCHES, Variant
from faultfarm.system import debian, host, process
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
# Ubuntu's packages have Debian's names. Fedora's cross compilers come without a C library.
_IN_FEDORA = {
    "debian-archive-keyring": "debian-keyring",
    "libc6-dev": "glibc-static",
    "libdw-dev": "elfutils-devel",
    "libelf-dev": "elfutils-libelf-devel",
    "libssl-dev": "openssl-devel",
    "qemu-system-arm": "qemu-system-aarch64",
    "gcc-x86-64-linux-gnu": "gcc-x86_64-linux-gnu",
    **dict.fromkeys(f"libc6-dev-{arch.debian}-cross" for arch in ARCHES.values()),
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
    checks += _debian_packages()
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


def install_command(packages: Sequence[str]) -> str:
    is_fedora = debian.host_system() == "fedora"
    tool = "dnf install" if is_fedora else "apt-get install --no-install-recommends"
    return f"sudo {tool} {' '.join(packages)}"


def _debian_packages() -> Iterator[HostCheck]:
    """For the guest and the default kernel."""
    if mirror := debian.mirror():
        yield HostCheck("Debian's packages", True, f"from {without_password(mirror)}")
    elif debian.host_system() == "debian":
        yield HostCheck("Debian's packages", True, "from this host's apt sources")
        return
    else:
        yield HostCheck("Debian's packages", False, f"set {debian.MIRROR} to a Debian mirror's URL")
    yield _check("Debian's keyring", debian.KEYRING.exists(), "debian-archive-keyring")


def _check(name: str, ok: bool, package: str, found: str = "") -> HostCheck:
    own = _IN_FEDORA.get(package, package) if debian.host_system() == "fedora" else package
    where = f"in the package {own}" if own else "not packaged here; use a Debian container"
    return HostCheck(name, ok, found if ok else where, own)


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
    return _check(name, bool(path), package, path or "")


def _header(compiler: str, header: str, package: str, name: str | None = None) -> HostCheck:
    source = f"#include <{header}>\n".encode()
    command = [compiler, "-xc", "-E", "-"]
    ok = bool(shutil.which(compiler)) and not process.attempt(command, feed=source).returncode
    return _check(name or header, ok, package)
