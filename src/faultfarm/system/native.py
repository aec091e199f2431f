"""faultfarm's own C programs for the host, compiled on first use."""

from pathlib import Path

from faultfarm.errors import FarmError
from faultfarm.system import process
from faultfarm.system.cache import checked, digest
from faultfarm.system.paths import NATIVE

LIBRARY = ("-shared", "-fPIC", "-Wl,-Bsymbolic")  # or QEMU's symbols could stand in for ours

_FLAGS = ("-O2", "-std=gnu11", "-D_GNU_SOURCE", "-Wall", "-Wextra", "-Werror", "-pthread")


def compiled(name: str, *flags: str) -> Path:
    """native/NAME.c as a program, or as a library if the flags say so."""

    def fill(entry: Path) -> None:
        command = ["gcc", *_FLAGS, "-o", str(entry / name), f"{name}.c", *flags]
        done = process.attempt(command, cwd=NATIVE)
        if done.returncode:
            lines = process.complaint(done).splitlines()
            cause = next((line for line in lines if "error" in line), lines[0])
            raise FarmError(f"{name}.c does not compile ({cause}); see `faultfarm doctor`")

    return checked("native", digest(name, flags, NATIVE), fill) / name
