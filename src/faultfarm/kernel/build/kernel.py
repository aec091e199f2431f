"""Build a kernel, or find that it has been built."""

import json
import re
import shutil
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from faultfarm.errors import CompileError
from faultfarm.kernel import toolchains
from faultfarm.kernel.build import dependencies, extras, kconfig, prebuilt
from faultfarm.kernel.build.meter import BuildMeter
from faultfarm.kernel.build.recipe import KernelRecipe
from faultfarm.kernel.build.workspace import KBUILD_FLAGS, LOCKDEP_SWITCH, BuildTree
from faultfarm.kernel.source.prepare import Source
from faultfarm.kernel.variants import Variant
from faultfarm.model.progress import Progress, Routine
from faultfarm.model.request import KernelRequest
from faultfarm.system import process
from faultfarm.system.cache import checked, digest

_MISSING = re.compile(r"([\w.-]+)(?:: No such file|', needed by)")


@dataclass(frozen=True)
class Kernel:
    arch: Variant
    # image, vmlinux, System.map, config, compiler, build.log, inputs, warnings.json,
    # and for a board, dtb and modules/
    folder: Path

    @property
    def image(self) -> Path:
        return self.folder / "image"

    @property
    def dtb(self) -> Path:
        return self.folder / "dtb"

    @property
    def modules(self) -> Path:
        return self.folder / "modules"

    @cached_property
    def config(self) -> dict[str, str]:
        return kconfig.read_config(self.folder / "config")

    @property
    def compiler(self) -> str:
        return (self.folder / "compiler").read_text()

    @cached_property
    def inputs(self) -> frozenset[str]:
        """The source files that were compiled into it, or into the tools that built it."""
        return frozenset((self.folder / "inputs").read_text(errors="replace").splitlines())

    def warnings_in(self, files: Collection[str]) -> list[str]:
        warnings = json.loads((self.folder / "warnings.json").read_text())
        return [text for text, places in warnings.items() if not set(places).isdisjoint(files)]


def build_kernel(
    source: Source,
    request: KernelRequest,
    arch: Variant,
    progress: Progress,
    platform: kconfig.Platform = kconfig.VIRTUAL,
) -> Kernel:
    if request.build_dir:
        return Kernel(arch, prebuilt.adopt(Path(request.build_dir), arch))
    recipe = KernelRecipe(source, request, arch, platform)
    options, toolchain = recipe.options, recipe.toolchain

    def fill(entry: Path) -> None:
        def build(tree: BuildTree) -> str:
            log = recipe.configure(tree)
            tree.list_targets()
            log += tree.make(Path(arch.image).name, on_line=meter.on_line)
            return log + extras.build(tree, platform, entry, meter.on_line)

        progress.routine(arch.name, "waiting to build", Routine.EACH_BUILD)
        with recipe.tree() as tree:
            activity = f"building the {request.flavor} kernel".replace(" none", "")
            is_usual = recipe.is_cold and not recipe.base
            meter = BuildMeter(progress, arch.name, activity, arch.usual_files * is_usual)
            try:
                log = build(tree)
            except CompileError as error:
                if not tree.regenerated.intersection(_MISSING.findall(str(error))):
                    raise
                # It may be the by-product of a rule that make had no other reason to run.
                tree.empty()
                log = build(tree)
            (entry / "build.log").write_text(log)
            _keep_artifacts(tree, entry)

    compiler = toolchains.fingerprint(arch, toolchain)
    how = (kconfig.render(options), KBUILD_FLAGS, LOCKDEP_SWITCH, compiler)
    key = digest(source.tree, arch.name, *how, *extras.key(platform), *recipe.own_base)
    kernel = Kernel(arch, checked("kernels", key, fill))
    # Again, since the same fragment may have been built when an option was only optional.
    kconfig.check_config(options, kernel.config, arch)
    return kernel


def _keep_artifacts(tree: BuildTree, entry: Path) -> None:
    arch = tree.arch
    shutil.copyfile(tree.path / "vmlinux", entry / "vmlinux")
    shutil.copyfile(tree.path / "System.map", entry / "System.map")
    shutil.copyfile(tree.path / ".config", entry / "config")
    (entry / "compiler").write_text(toolchains.compiler_version(arch, tree.toolchain))
    inputs = dependencies.inputs_of(tree.path, tree.checkout)
    (entry / "inputs").write_text("\n".join(sorted(inputs)), errors="replace")
    warnings = dependencies.warnings_of(tree.path, tree.checkout)
    (entry / "warnings.json").write_text(json.dumps(warnings))
    if arch.image == "vmlinux":
        process.run([arch.tool("strip"), "-o", entry / "image", entry / "vmlinux"])
    else:
        shutil.copyfile(tree.path / arch.image, entry / "image")
