"""A kind of board, as its profile describes it. docs/reference/lab-files.md explains each key."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from faultfarm.errors import InputError
from faultfarm.kernel.build.kconfig import Platform, is_assignment
from faultfarm.kernel.variants import ARCHES
from faultfarm.model.request import Request
from faultfarm.model.run import Timing
from faultfarm.suites.schema import ANY_CASE, MAX_CPUS, ArchNames, Name, Strict, Words
from faultfarm.suites.yamlfile import read_yaml, validated
from faultfarm.system.paths import LAVA_JOBS
from faultfarm.targets.lava.settings import settings_files

PREFIX = "lava:"

_ONE_OR_MORE = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)


def typeable(arguments: str) -> str:
    """They pass through LAVA's templates and a bootloader's shell, neither of which quotes."""
    for word in arguments.split():
        if not re.fullmatch(r"[\w.,:=+/@%-]+(?<!:)", word, re.ASCII):
            raise ValueError(f"the boot argument {word!r} cannot be typed at a bootloader")
    return arguments


Typeable = Annotated[str, AfterValidator(typeable)]


class Board(Strict):
    device_type: Name
    boot: Annotated[Literal["qemu", "u-boot", "ipxe", "grub"], ANY_CASE]
    arch: ArchNames
    tags: Words = Field([])
    timing: Annotated[Timing, ANY_CASE]
    boot_minutes: float = Field(10, gt=0, le=120)
    console: Annotated[Typeable, StringConstraints(pattern=r"^\S*$")] = ""
    append: Typeable = ""

    # A `qemu` device has none of these: it takes those that each case asks for.
    cpus: int | None = Field(None, ge=1, le=MAX_CPUS)
    nodes: int | None = Field(None, ge=1, le=16)
    memory_mib: int | None = Field(None, ge=256)

    defconfig: Annotated[str, StringConstraints(pattern=r"^(\w[\w.+/-]*_)?defconfig$")] | None = (
        None
    )
    kconfig: Annotated[list[str], _ONE_OR_MORE] = Field([])
    modules: Words = Field([])
    dtb: Annotated[str, StringConstraints(pattern=r"\.dtb$")] | None = None

    @model_validator(mode="after")
    def _is_one_machine(self) -> Self:
        if self.boot != "qemu" and len(self.arch) != 1:
            raise ValueError("give the board's arch")
        if self.boot != "qemu" and not (self.cpus and self.nodes and self.memory_mib):
            raise ValueError("give the board's cpus, nodes and memory_mib")
        if self.boot == "qemu" and self.timing == "board":
            raise ValueError("the timing of a qemu device is emulated or kvm")
        if self.dtb and self.boot == "ipxe":
            raise ValueError("iPXE cannot load a dtb")
        return self

    @property
    def platform(self) -> Platform:
        return Platform(tuple(self.kconfig), self.defconfig, tuple(self.modules), self.dtb)

    def tags_for(self, request: Request) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.tags, *request.tags]))

    def fit(self, request: Request) -> Request:
        """The request with the CPUs, nodes and memory of a real board."""
        if not (self.cpus and self.nodes and self.memory_mib):
            return request
        memory = self.memory_mib - self.memory_mib % (256 * self.nodes)
        own = {"cpus": self.cpus, "nodes": self.nodes, "memory_mib": memory}
        for name, value in own.items():
            if getattr(request, name) not in (None, value):
                raise InputError(
                    f"{self.device_type} has {name}: {value}, and no option can change that"
                )
        return request.model_copy(update=own)


def profile_names(target: str) -> list[str]:
    return list(dict.fromkeys(name.strip() for name in target[len(PREFIX) :].split(",")))


def is_profile_file(name: str) -> bool:
    return name.lower().endswith((".yaml", ".yml"))


def boards_of(target: str) -> dict[str, Board]:
    """By architecture."""
    boards: dict[str, Board] = {}
    for board in map(load_board, profile_names(target)):
        for arch in board.arch:
            if boards.setdefault(arch, board) is not board:
                raise InputError(
                    f"{boards[arch].device_type} and {board.device_type} are both {arch}: "
                    "give each its own run, with --detach to queue them together"
                )
    return boards


def known_profiles() -> dict[str, Path]:
    """The user's profiles override the host's, and the host's override faultfarm's."""
    folders = [*(path.parent / "boards" for path in settings_files()), LAVA_JOBS / "boards"]
    paths = [path for folder in reversed(folders) for path in sorted(folder.glob("*"))]
    return {path.stem.lower(): path for path in paths if is_profile_file(path.name)}


def load_board(name: str) -> Board:
    path = Path(name) if is_profile_file(name) else known_profiles().get(name.lower())
    if not path:
        raise InputError(
            f"no profile for the device type {name!r}; "
            f"the profiles are {', '.join(known_profiles())}. "
            f"Add your own profile in {settings_files()[0].parent / 'boards'}"
        )
    fields = validated(dict[str, object], read_yaml(path), str(path))
    is_qemu = str(fields.get("boot")).lower() == "qemu"
    usual = {"arch": list(ARCHES), "timing": "emulated"} if is_qemu else {"timing": "board"}
    board = validated(Board, {"device_type": path.stem, **usual, **fields}, str(path))
    kconfig = [k if is_assignment(k) else str(_fragment(k, path.parent)) for k in board.kconfig]
    has_own_dtb = board.dtb and (path.parent / board.dtb).is_file()
    dtb = str((path.parent / board.dtb).absolute()) if board.dtb and has_own_dtb else board.dtb
    return board.model_copy(update={"kconfig": kconfig, "dtb": dtb})


def _fragment(name: str, beside: Path) -> Path:
    """The user's own, or else faultfarm's."""
    own, shipped = beside / name, LAVA_JOBS / "boards" / name
    return shipped if not own.exists() and shipped.exists() else own
