"""The headers that the kernel under test exports to programs."""

import shutil
from pathlib import Path

from faultfarm.kernel.build.workspace import build_tree
from faultfarm.kernel.source.prepare import Source
from faultfarm.kernel.source.store import Store
from faultfarm.kernel.variants import Variant
from faultfarm.system.cache import checked, digest

_OF_EVERY_ARCH = ("include/uapi", "Makefile", "scripts/headers_install.sh", "scripts/syscall.tbl")
_OF_ONE_ARCH = ("include/uapi", "entry/syscalls", "kernel/syscalls", "tools")
_WORKLOADS_NEED = (6, 1)


def headers_key(source: Source, arch: Variant) -> str:
    paths = [*_OF_EVERY_ARCH, *(f"arch/{arch.folder}/{part}" for part in _OF_ONE_ARCH)]
    return digest(arch.kbuild, Store().listing(source.tree, paths))


def install_headers(source: Source, arch: Variant) -> Path:
    """The include folder of `make headers`. Its parent's name is `headers_key`."""

    def fill(entry: Path) -> None:
        with build_tree(source, arch, "headers") as tree:
            tree.make("headers")
            only_headers = shutil.ignore_patterns(".*")
            shutil.copytree(tree.path / "usr/include", entry / "include", ignore=only_headers)

    return checked("headers", headers_key(source, arch), fill) / "include"


def headers_for_workloads(source: Source, arch: Variant) -> Path | None:
    """None if the compiler's own must do, because the kernel's lack what the workloads name."""
    is_too_old = tuple(map(int, source.release_line.split("."))) < _WORKLOADS_NEED
    if is_too_old or not Store().listing(source.tree, ["include/uapi/linux/mman.h"]):
        return None
    return install_headers(source, arch)
