"""What --toolchain chooses: the compiler of the kernel. The guest's programs always use GCC."""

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
    """In the name of a program, {triplet} stands for the architecture's, as aarch64-linux-gnu."""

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
        return [name.replace("{triplet}", arch.triplet) for name in names]


GCC = Toolchain("gcc", "{triplet}-gcc", ("{triplet}-as", "{triplet}-ld"))
TOOLCHAINS = Registry("toolchain", [GCC])


def fingerprint(arch: Variant, toolchain: Toolchain = GCC) -> list[object]:
    """Changes whenever the compiler, assembler or linker does."""
    identities: list[object] = []
    for name in toolchain.programs(arch):
        if not (path := shutil.which(name)):
            advice = "; see `faultfarm doctor`" * (toolchain is GCC)
            raise FarmError(f"{name} is not installed{advice}")
        identities.append(identity(Path(path)))
    return [compiler_version(arch, toolchain), *identities, *toolchain.make_variables]


def compiler_version(arch: Variant, toolchain: Toolchain = GCC) -> str:
    return process.run([toolchain.programs(arch)[0], "--version"]).splitlines()[0]
