"""Give a build tree its .config."""

import re
from pathlib import Path

from faultfarm.errors import InputError
from faultfarm.kernel.build import kconfig
from faultfarm.kernel.build.workspace import BuildTree
from faultfarm.kernel.source.store import Store
from faultfarm.system.cache import digest


def configure(
    tree: BuildTree, source: str, options: list[kconfig.Option], defconfig: str | Path | None
) -> str:
    """Make's output. This is a fifth of a small rebuild, so it is done only if it could matter."""
    config, stamp = tree.path / ".config", tree.path / ".faultfarm-configured"
    fragment, log = kconfig.render(options), ""
    asked = digest(fragment, defconfig)
    last = stamp.exists() and re.fullmatch(rf"{asked} (\w+)", stamp.read_text(errors="replace"))
    if not (config.exists() and last and _differ_in_code_only(last[1], source)):
        stamp.unlink(missing_ok=True)
        log = (
            _from_defconfig(tree, fragment, defconfig)
            if defconfig
            else _from_nothing(tree, fragment)
        )
    kconfig.check_config(options, kconfig.read_config(config), tree.arch)
    if not stamp.exists():
        log += tree.regenerate()
    stamp.write_text(f"{asked} {source}")
    return log


def _differ_in_code_only(one: str, other: str) -> bool:
    done = Store().attempt("diff-tree", "-r", "--name-status", "--no-renames", "-z", one, other)
    fields = done.stdout.split(b"\0")
    return not done.returncode and all(
        name.endswith((b".c", b".h", b".S")) and not name.startswith(b"scripts/") and how != b"D"
        for how, name in zip(fields[::2], fields[1::2], strict=False)
    )


def _from_nothing(tree: BuildTree, fragment: str) -> str:
    (tree.path / "asked.config").write_text(fragment)
    return tree.make(f"KCONFIG_ALLCONFIG={tree.path / 'asked.config'}", "allnoconfig")


def _from_defconfig(tree: BuildTree, fragment: str, defconfig: str | Path) -> str:
    if isinstance(defconfig, Path):
        base = kconfig.render(kconfig.given_options([str(defconfig)]))
        (tree.path / ".config").write_text(base + fragment)
        return tree.make("olddefconfig")
    if not (tree.checkout / "arch" / tree.arch.folder / "configs" / defconfig).exists():
        _check_is_generated(tree, defconfig)
    log, config = tree.make(defconfig), tree.path / ".config"
    config.write_text(config.read_text() + fragment)
    return log + tree.make("olddefconfig")


def _check_is_generated(tree: BuildTree, defconfig: str) -> None:
    """A misspelt name must not pass for a kernel that does not build."""
    makefile = tree.checkout / "arch" / tree.arch.folder / "Makefile"
    if defconfig != "defconfig" and not (
        makefile.exists() and f"\n{defconfig}:" in makefile.read_text()
    ):
        raise InputError(f"this kernel has no {defconfig} for {tree.arch.name}")
