"""What --toolchain chooses: the compiler of the kernel. The guest's programs always use GCC."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from faultfarm.errors import FarmError
from faultfarm.kernel.variants import Variant
from faultfarm.system import process
from faultfarm.system.cache import identity
from faultfarm.system.registry import Registry


@dataclass(frozen=True)
class Toolchain:
    """In the name of a program, {triplet} stands for the architecture's, as aarch64-linux-gnu.

    {llvm} stands for the suffix of the host's LLVM tools, as -19.
    """

    name: str
    compiler: str
    other_programs: tuple[str, ...]  # a new version of any of these rebuilds the kernel
    make_variables: tuple[str, ...] = ()  # beside ARCH, CROSS_COMPILE and CC

    def __post_init__(self) -> None:
        if isinstance(self.other_programs, str) or isinstance(self.make_variables, str):
            raise TypeError("a toolchain's other_programs and make_variables must be tuples")

    def programs(self, arch: Variant) -> list[str]:
        """The compiler is first."""
        names = (self.compiler, *self.other_programs)
        return [_with_llvm(name.replace("{triplet}", arch.triplet)) for name in names]

    def variables(self) -> list[str]:
        return [re.sub("^LLVM=$", "LLVM=1", _with_llvm(each)) for each in self.make_variables]


def _with_llvm(text: str) -> str:
    """Debian's newer versions have only numbered names. The plain name comes first."""
    if "{llvm}" not in text:
        return text
    suffixes = ["", *(f"-{version}" for version in range(40, 12, -1))]
    return text.replace("{llvm}", next((s for s in suffixes if shutil.which(f"clang{s}")), ""))


GCC = Toolchain("gcc", "{triplet}-gcc", ("{triplet}-as", "{triplet}-ld"))
CLANG = Toolchain("clang", "clang{llvm}", ("ld.lld{llvm}", "llvm-ar{llvm}"), ("LLVM={llvm}",))
TOOLCHAINS = Registry("toolchain", [GCC, CLANG])
_ADVICE = {"gcc": "; see `faultfarm doctor`", "clang": "; install clang, lld and llvm"}


def fingerprint(arch: Variant, toolchain: Toolchain = GCC) -> list[object]:
    """Changes whenever the compiler, assembler or linker does."""
    identities: list[object] = []
    for name in toolchain.programs(arch):
        if not (path := shutil.which(name)):
            advice = _ADVICE.get(toolchain.name, "")
            raise FarmError(f"{name} is not installed{advice}")
        identities.append(identity(Path(path)))
    return [compiler_version(arch, toolchain), *identities, *toolchain.variables()]


def compiler_version(arch: Variant, toolchain: Toolchain = GCC) -> str:
    return process.run([toolchain.programs(arch)[0], "--version"]).splitlines()[0]
