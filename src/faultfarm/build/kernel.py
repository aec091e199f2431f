"""Build a kernel, or find that it has been built."""

import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from faultfarm import process
from faultfarm.arch import Arch
from faultfarm.build import kconfig, toolchain
from faultfarm.build.workspace import KBUILD_FLAGS, BuildTree, build_tree
from faultfarm.cache import cached, digest
from faultfarm.progress import Progress
from faultfarm.request import KernelRequest
from faultfarm.source.prepare import Source


@dataclass(frozen=True)
class Kernel:
    arch: Arch
    folder: Path  # image, vmlinux, System.map, config, compiler, build.log

    @property
    def image(self) -> Path:
        return self.folder / "image"

    @cached_property
    def config(self) -> dict[str, str]:
        return kconfig.read_config(self.folder / "config")

    @property
    def compiler(self) -> str:
        return (self.folder / "compiler").read_text()


def build_kernel(source: Source, request: KernelRequest, arch: Arch, progress: Progress) -> Kernel:
    options = kconfig.wanted_options(request, arch)
    fragment = kconfig.render(options)

    def fill(entry: Path) -> None:
        progress.doing(arch.name, "waiting to build")
        with build_tree(source, arch, request.flavor) as tree:
            progress.doing(arch.name, f"building the {request.flavor} kernel")
            (tree.path / "asked.config").write_text(fragment)
            log = tree.make(f"KCONFIG_ALLCONFIG={tree.path / 'asked.config'}", "allnoconfig")
            kconfig.check_config(options, kconfig.read_config(tree.path / ".config"), arch)
            log += tree.make(
                Path(arch.image).name, on_line=lambda line: progress.detail(arch.name, line)
            )
            (entry / "build.log").write_text(log)
            _keep_artifacts(tree, entry)

    key = digest(source.tree, arch.name, fragment, KBUILD_FLAGS, toolchain.fingerprint(arch))
    kernel = Kernel(arch, cached("kernels", key, fill))
    # Again, since the same fragment may have been built when an option was only optional.
    kconfig.check_config(options, kernel.config, arch)
    return kernel


def _keep_artifacts(tree: BuildTree, entry: Path) -> None:
    arch = tree.arch
    shutil.copyfile(tree.path / "vmlinux", entry / "vmlinux")
    shutil.copyfile(tree.path / "System.map", entry / "System.map")
    shutil.copyfile(tree.path / ".config", entry / "config")
    (entry / "compiler").write_text(toolchain.compiler_version(arch))
    if arch.image == "vmlinux":
        process.run([arch.tool("strip"), "-o", entry / "image", entry / "vmlinux"])
    else:
        shutil.copyfile(tree.path / arch.image, entry / "image")
