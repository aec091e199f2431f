"""Programs and their libraries, in a root made of another architecture's packages."""

from collections.abc import Iterator
from pathlib import Path

from elftools.elf.dynamic import DynamicSegment
from elftools.elf.elffile import ELFFile
from elftools.elf.segments import InterpSegment

from faultfarm.errors import FarmError
from faultfarm.kernel.variants import Variant


def program_files(name: str, root: Path, arch: Variant) -> Iterator[tuple[str, Path]]:
    """The guest's path and the host's, of a program and of all that it loads."""
    program = _find(root, name, ["bin", "usr/bin"])
    yield f"bin/{name}", program
    yield from _libraries(program, root, arch, set())


def _libraries(
    program: Path, root: Path, arch: Variant, seen: set[str]
) -> Iterator[tuple[str, Path]]:
    """Only what the programs load: the packages' whole closure is several times larger."""
    wanted = []
    with program.open("rb") as file:
        for segment in ELFFile(file).iter_segments():
            if isinstance(segment, InterpSegment):
                wanted.append(segment.get_interp_name().lstrip("/"))
            elif isinstance(segment, DynamicSegment):
                names = [tag.needed for tag in segment.iter_tags("DT_NEEDED")]  # type: ignore[attr-defined]
                wanted += [f"lib/{arch.triplet}/{name}" for name in names]
    folders = [f"lib/{arch.triplet}", f"usr/lib/{arch.triplet}", "usr/lib", "lib"]
    for path in sorted(set(wanted) - seen):
        seen.add(path)
        library = _find(root, Path(path).name, folders)
        yield path, library
        yield from _libraries(library, root, arch, seen)


def _find(root: Path, name: str, folders: list[str]) -> Path:
    for folder in folders:
        path = root / folder / name
        while path.is_symlink():  # an absolute link means inside the root
            target = path.readlink()
            path = root / target.relative_to("/") if target.is_absolute() else path.parent / target
        if path.is_file():
            return path
    raise FarmError(f"Debian's packages for the guest lack {name}")
