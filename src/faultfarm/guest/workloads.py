"""Cross-build the runner and the workloads, statically so that any image can run them."""

import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from faultfarm import host, process
from faultfarm.arch import Arch
from faultfarm.build import toolchain
from faultfarm.build.diagnose import diagnose
from faultfarm.cache import cached, digest, scratch
from faultfarm.errors import FarmError, InputError
from faultfarm.paths import WORKLOADS


def build_workloads(arch: Arch, extra_sources: Sequence[Path]) -> Path:
    """A folder of programs, among them one for each of the suites' own C files."""

    def fill(entry: Path) -> None:
        with scratch() as work, host.reserve(host.cores()):
            shutil.copytree(WORKLOADS, work / "source")
            for source in extra_sources:
                if (work / "source" / source.name).exists():
                    raise InputError(f"there is a workload named {source.name} already")
                shutil.copyfile(source, work / "source" / source.name)
            variables = [f"CC={arch.tool('gcc')}", f"AR={arch.tool('ar')}", "LDFLAGS=-static -s"]
            done = process.attempt(
                ["make", "-s", f"-j{host.cores()}", "O=../out", *variables],
                cwd=work / "source",
                stderr=subprocess.STDOUT,
            )
            if done.returncode:
                error = diagnose(done.stdout.decode(errors="replace"), work / "source")
                is_users = extra_sources and not isinstance(error, FarmError)
                raise (InputError if is_users else FarmError)(f"a workload does not build: {error}")
            (work / "out/bin").rename(entry / "bin")

    names = [source.name for source in extra_sources]
    key = digest(arch.name, toolchain.fingerprint(arch), WORKLOADS, names, *extra_sources)
    return cached("workloads", key, fill) / "bin"
