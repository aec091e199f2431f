"""What a board may need beside the image: a device tree, and modules."""

import re
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from faultfarm.errors import InputError
from faultfarm.kernel.build.kconfig import Platform
from faultfarm.kernel.build.workspace import BuildTree
from faultfarm.system import process


def key(platform: Platform) -> list[object]:
    """Nothing for a board that a guest's kernel can boot, so that the two share it."""
    dtb = Path(platform.dtb) if platform.dtb and Path(platform.dtb).is_absolute() else platform.dtb
    parts: list[object] = [platform.defconfig, platform.modules, dtb]
    return parts if any(parts) else []


def build(tree: BuildTree, platform: Platform, entry: Path, on_line: Callable[[str], None]) -> str:
    """Make's output."""
    log = _device_tree(tree, platform.dtb, entry / "dtb") if platform.dtb else ""
    if platform.modules:
        log += tree.make("modules", on_line=on_line)
        (entry / "modules").mkdir()
        for number, module in enumerate(_in_loading_order(tree, platform.modules)):
            copy = entry / "modules" / f"{number:03}-{module.name}"
            process.run([tree.arch.tool("strip"), "--strip-debug", "-o", copy, module])
    return log


def _device_tree(tree: BuildTree, dtb: str, destination: Path) -> str:
    folder, log = Path("arch", tree.arch.folder, "boot/dts"), ""
    if not Path(dtb).is_absolute():
        if not (tree.checkout / folder / dtb).with_suffix(".dts").is_file():
            raise InputError(f"{dtb} is neither beside the board's profile nor in {folder}")
        log = tree.make(dtb)
    shutil.copyfile(tree.path / folder / dtb, destination)
    return log


def _in_loading_order(tree: BuildTree, names: Sequence[str]) -> list[Path]:
    built, built_in = _listed(tree, "modules.order"), _listed(tree, "modules.builtin")
    ordered: list[Path] = []

    def add(name: str) -> None:
        module = built.get(_plain(name))
        if not module and _plain(name) not in built_in:
            raise InputError(
                f"this config builds no module {name}; "
                "enable it under `kconfig` in the board's profile"
            )
        if module and module not in ordered:
            depends = re.search(rb"\0depends=([^\0]*)", module.read_bytes())
            for other in filter(None, depends[1].decode().split(",") if depends else []):
                add(other)
            ordered.append(module)

    for name in names:
        add(name)
    return ordered


def _listed(tree: BuildTree, name: str) -> dict[str, Path]:
    paths = (tree.path / name).read_text().split() if (tree.path / name).exists() else []
    return {_plain(path): (tree.path / path).with_suffix(".ko") for path in paths}


def _plain(name: str) -> str:
    return Path(name).stem.replace("-", "_")
