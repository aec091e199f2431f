"""Loading one of faultfarm's TCG plugins into QEMU."""

import os
import shutil
import tempfile
from pathlib import Path
from typing import IO

from faultfarm.errors import FarmError
from faultfarm.kernel.variants import Variant
from faultfarm.system import native, process
from faultfarm.system.cache import checked, digest, identity
from faultfarm.system.paths import NATIVE, cache_dir

_INTERFACE_VERSIONS = (1, 2)  # QEMU 8 and older take only the first, and newer ones the second


def scratch_file() -> IO[bytes]:
    """For megabytes that no archive wants. Without a name, they cannot be left behind."""
    return tempfile.TemporaryFile(dir=cache_dir("scratch"))


def path_of(file: IO[bytes]) -> Path:
    return Path(f"/proc/{os.getpid()}/fd/{file.fileno()}")


def loading(plugin: Path, out: Path) -> list[str]:
    return ["-plugin", f"file={str(plugin).replace(',', ',,')},out={out}"]


def plugin_for(arch: Variant, name: str, *more_sources: str) -> Path:
    """native/NAME.c, built so that this QEMU has been seen to load it."""
    if not (qemu := shutil.which(arch.qemu)):
        raise FarmError(f"{arch.qemu} is not installed; see `faultfarm doctor`")

    def fill(entry: Path) -> None:
        for version in _INTERFACE_VERSIONS:
            flags = (*native.LIBRARY, f"-DINTERFACE_VERSION={version}")
            plugin = native.compiled(name, *more_sources, *flags)
            command = [qemu, "-machine", "none", "-accel", "tcg", "-nodefaults", "-display", "none"]
            command += ["-monitor", "stdio", *loading(plugin, Path(os.devnull))]
            if not (done := process.attempt(command, feed=b"quit\n")).returncode:
                shutil.copy(plugin, entry / "plugin.so")
                return
        raise FarmError(f"QEMU cannot load the plugin: {process.complaint(done).splitlines()[-1]}")

    key = digest(name, identity(Path(qemu)), process.run([qemu, "--version"]), NATIVE)
    return checked("native", key, fill) / "plugin.so"
