"""What identifies a cross compiler."""

import shutil
from pathlib import Path

from faultfarm import process
from faultfarm.arch import Arch
from faultfarm.cache import identity
from faultfarm.errors import FarmError


def fingerprint(arch: Arch) -> list[object]:
    """Changes whenever the compiler, assembler or linker does."""
    found = {name: shutil.which(arch.tool(name)) for name in ("gcc", "as", "ld")}
    for name, path in found.items():
        if not path:
            raise FarmError(f"{arch.tool(name)} is not installed; see `faultfarm doctor`")
    return [compiler_version(arch), *(identity(Path(path)) for path in found.values() if path)]


def compiler_version(arch: Arch) -> str:
    return process.run([arch.tool("gcc"), "--version"]).splitlines()[0]
