"""Cross-build the runner and the workloads, statically so that any image can run them."""

import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from faultfarm.errors import FarmError, InputError
from faultfarm.kernel import toolchains
from faultfarm.kernel.build.diagnose import diagnose
from faultfarm.kernel.variants import Variant
from faultfarm.system import host, process
from faultfarm.system.cache import checked, digest, scratch
from faultfarm.system.paths import WORKLOADS


def build_workloads(
    arch: Variant, extra_sources: Sequence[Path], headers: Path | None = None
) -> Path:
    """A folder of programs, among them one for each of the suites' own C files.

    `headers` are the kernel's, from the cache. They come before the compiler's.
    """
    with scratch() as work:
        # The key is taken from a copy, since the files may be edited while we wait for cores.
        copy = shutil.copytree(WORKLOADS, work / "source", ignore=shutil.ignore_patterns("build"))
        for source in extra_sources:
            if (copy / source.name).exists():
                raise InputError(f"there is a workload named {source.name} already")
            shutil.copyfile(source, copy / source.name)

        def fill(entry: Path) -> None:
            _make(copy, arch, headers, is_users=bool(extra_sources))
            (copy / "build/bin").rename(entry / "bin")

        key = digest(arch.name, toolchains.fingerprint(arch), copy, headers and headers.parent.name)
        return checked("workloads", key, fill) / "bin"


def _make(folder: Path, arch: Variant, headers: Path | None, *, is_users: bool) -> None:
    variables = [f"CC={arch.tool('gcc')}", f"AR={arch.tool('ar')}", "LDFLAGS=-static -s"]
    variables += [f"CPPFLAGS=-isystem {headers}"] if headers else []
    with host.building() as jobs:
        done = process.attempt(
            ["make", "-s", *variables],
            env=jobs.environment,
            cwd=folder,
            stderr=subprocess.STDOUT,
            pass_fds=jobs.pipe,
        )
    if done.returncode:
        error = diagnose(done.stdout.decode(errors="replace"), folder)
        kind = InputError if is_users and not isinstance(error, FarmError) else FarmError
        raise kind(f"a workload does not build: {error}")
