"""Config fragments, and the proof that they took effect."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from faultfarm import files
from faultfarm.arch import Arch
from faultfarm.errors import InputError
from faultfarm.paths import CONFIGS
from faultfarm.request import KernelRequest

_SET = re.compile(r'(CONFIG_\w+)\s*=\s*("(?:[^"\\]|\\.)*"|[\w-]+)\s*(?:#\s*(.*))?', re.IGNORECASE)
_UNSET = re.compile(r"#\s*(CONFIG_\w+)\s+is\s+not\s+set", re.IGNORECASE)


@dataclass(frozen=True)
class Option:
    name: str
    value: str
    origin: str
    optional: bool = False


def is_assignment(item: str) -> bool:
    """Whether an argument of --kconfig is an option rather than a file."""
    return item.strip().upper().startswith("CONFIG_") and not Path(item).exists()


def wanted_options(request: KernelRequest, arch: Arch) -> list[Option]:
    """The farm's fragments, then the user's. The last word wins."""
    fragments = [
        CONFIGS / "common.config",
        CONFIGS / f"arch-{arch.name}.config",
        CONFIGS / f"flavor-{request.flavor}.config",
    ]
    options = [option for path in fragments for option in _read(path)]
    for item in request.kconfig:
        options += _parse([item], "--kconfig") if is_assignment(item) else _read(Path(item))
    return list({option.name: option for option in options}.values())


def _read(path: Path) -> Iterator[Option]:
    return _parse(files.read_text(path).splitlines(), path.name)


def _parse(lines: Iterable[str], origin: str) -> Iterator[Option]:
    for number, line in enumerate(map(str.strip, lines), start=1):
        if unset := _UNSET.fullmatch(line):
            yield Option(_canonical(unset[1]), "n", origin)
        elif match := _SET.fullmatch(line):
            value = match[2].lower() if match[2] in ("Y", "N", "M") else match[2]
            yield Option(_canonical(match[1]), value, origin, match[3] == "optional")
        elif line and not line.startswith("#"):
            where = origin if origin == "--kconfig" else f"{origin}, line {number}"
            raise InputError(f"{where}: {line[:80]!r} is not like CONFIG_NAME=value")


def _canonical(name: str) -> str:
    # A few real options have small letters (CONFIG_PPC_8xx), so those stay as written.
    return name if name.startswith("CONFIG_") and not name[7:].islower() else name.upper()


def render(options: Iterable[Option]) -> str:
    return "".join(
        f"# {option.name} is not set\n"
        if option.value == "n"
        else f"{option.name}={option.value}\n"
        for option in options
    )


def read_config(path: Path) -> dict[str, str]:
    """The options that a final .config sets."""
    lines = path.read_text(errors="replace").splitlines()
    return dict(line.split("=", 1) for line in lines if line.startswith("CONFIG_"))


def check_config(options: Iterable[Option], config: dict[str, str], arch: Arch) -> None:
    """Kconfig drops an option whose dependencies are off, and says nothing."""
    dropped = [
        f"  {option.name}={option.value} (from {option.origin}) is {config.get(option.name, 'off')}"
        for option in options
        if config.get(option.name, "n") != option.value and not option.optional
    ]
    if dropped:
        raise InputError(
            f"these options did not reach .config for {arch.name}:\n" + "\n".join(dropped) + "\n"
            "Each is unknown to this kernel, has no prompt, or depends on an option that is off."
        )
