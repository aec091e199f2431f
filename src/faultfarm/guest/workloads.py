"""Cross-build the runner and the workloads, statically so that any image can run them."""

import shlex
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from faultfarm.errors import FarmError
from faultfarm.guest.own_programs import with_own_programs
from faultfarm.kernel import toolchains
from faultfarm.kernel.build.diagnose import diagnose
from faultfarm.kernel.variants import Variant
from faultfarm.system import host, process
from faultfarm.system.cache import checked, digest, scratch
from faultfarm.system.paths import WORKLOADS, cache_dir


def build_workloads(
    arch: Variant,
    extra_sources: Sequence[Path],
    headers: Path | None = None,
    cflags: Mapping[Path, Sequence[str]] | None = None,
) -> Path:
    """A folder of programs, with the suites' own. `headers` come before the compiler's."""
    with scratch() as work:
        # The key is taken from a copy, since the files may be edited while we wait for cores.
        copy = shutil.copytree(WORKLOADS, work / "source", ignore=shutil.ignore_patterns("build"))

        def fill(entry: Path) -> None:
            _make(copy, arch, headers)
            for name in ("build/bin", "build/libworkload.a", "lib/workload.h"):
                (copy / name).rename(entry / Path(name).name)

        # Those in the cache are named by their contents.
        version = headers and (
            headers.parent.name if headers.is_relative_to(cache_dir("headers")) else headers
        )
        ours = checked(
            "workloads",
            digest(arch.name, toolchains.fingerprint(arch), copy, version, "with the library"),
            fill,
        )
    if not extra_sources:
        return ours / "bin"
    return with_own_programs(ours, arch, extra_sources, headers, cflags or {})


def _make(folder: Path, arch: Variant, headers: Path | None) -> None:
    variables = [f"CC={arch.tool('gcc')}", f"AR={arch.tool('ar')}", "LDFLAGS=-static -s"]
    variables += [f"CPPFLAGS=-isystem {shlex.quote(str(headers))}"] if headers else []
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
        raise FarmError(f"a workload does not build: {error}")
