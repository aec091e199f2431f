"""The host's side of native/plugin.c."""

import os
import shutil
import tempfile
from pathlib import Path
from typing import IO

from faultfarm.errors import FarmError
from faultfarm.instruments.base import Instrument, SourceLines
from faultfarm.instruments.coverage.line_table import line_reader, read_lines, write_ranges
from faultfarm.kernel.build.kernel import Kernel
from faultfarm.kernel.variants import Variant
from faultfarm.model.run import BOOT
from faultfarm.system import native, process
from faultfarm.system.cache import checked, digest, identity
from faultfarm.system.paths import NATIVE, cache_dir

_INTERFACE_VERSIONS = (1, 2)  # QEMU 8 and older take only the first, and newer ones the second


class CoverageInstrument(Instrument):
    name = "coverage"

    @classmethod
    def prepare(cls, kernel: Kernel) -> None:
        _plugin(kernel.arch)
        line_reader()

    def __init__(self, kernel: Kernel, folder: Path) -> None:
        super().__init__(kernel, folder)
        self._parts = [BOOT]
        # Megabytes that no archive wants. Without a name, they cannot be left behind.
        self._blocks = tempfile.TemporaryFile(dir=cache_dir("scratch"))  # noqa: SIM115
        self._ranges = tempfile.TemporaryFile(dir=cache_dir("scratch"))  # noqa: SIM115

    def qemu_arguments(self) -> list[str]:
        option, value = _loading(_plugin(self.kernel.arch), path_of(self._blocks))
        # Watching every block makes a guest about 15% slower.
        if self.files and write_ranges(self.kernel, self.files, self._ranges):
            value += f",only={path_of(self._ranges)}"
        return [option, value]

    def begin_case(self, case_id: str) -> None:
        self._parts.append(case_id)

    def lines(self) -> SourceLines:
        with self._blocks, self._ranges:
            return read_lines(self.kernel, path_of(self._blocks), self._parts, self.files)


def path_of(file: IO[bytes]) -> Path:
    return Path(f"/proc/{os.getpid()}/fd/{file.fileno()}")


def _loading(plugin: Path, out: Path) -> list[str]:
    return ["-plugin", f"file={str(plugin).replace(',', ',,')},out={out}"]


def _plugin(arch: Variant) -> Path:
    """One that this QEMU has been seen to load."""
    if not (qemu := shutil.which(arch.qemu)):
        raise FarmError(f"{arch.qemu} is not installed; see `faultfarm doctor`")

    def fill(entry: Path) -> None:
        for version in _INTERFACE_VERSIONS:
            plugin = native.compiled("plugin", *native.LIBRARY, f"-DINTERFACE_VERSION={version}")
            command = [qemu, "-machine", "none", "-accel", "tcg", "-nodefaults", "-display", "none"]
            command += ["-monitor", "stdio", *_loading(plugin, Path(os.devnull))]
            if not (done := process.attempt(command, feed=b"quit\n")).returncode:
                shutil.copy(plugin, entry / "plugin.so")
                return
        raise FarmError(f"QEMU cannot load the plugin: {process.complaint(done).splitlines()[-1]}")

    key = digest(identity(Path(qemu)), process.run([qemu, "--version"]), NATIVE)
    return checked("native", key, fill) / "plugin.so"
