"""The ways from a source tree to a booted kernel that `make bench` times."""

import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from faultfarm.errors import FarmError
from faultfarm.guest.image import Userland, write_image
from faultfarm.guest.workloads import build_workloads
from faultfarm.kernel.build import kconfig
from faultfarm.kernel.build.kernel import Kernel
from faultfarm.kernel.build.workspace import KBUILD_FLAGS
from faultfarm.kernel.variants import Variant
from faultfarm.model.request import KernelRequest
from faultfarm.suites.schema import GuestSpec
from faultfarm.system import host, process
from faultfarm.targets.guest import BootSpec
from faultfarm.targets.qemu.command import command_for
from faultfarm.targets.qemu.target import QemuMachine

GUEST = GuestSpec()


@dataclass(frozen=True)
class BareTools:
    """Bare make, and a bare QEMU boot that runs no test."""

    linux: Path
    folder: Path
    arch: Variant
    more_options: ClassVar[tuple[str, ...]] = ()

    def configure(self) -> None:
        if (self.folder / ".config").exists():
            return
        self.folder.mkdir(parents=True, exist_ok=True)
        options = kconfig.wanted_options(KernelRequest(kconfig=self.more_options), self.arch)
        (self.folder / "asked.config").write_text(kconfig.render(options))
        self._make(f"KCONFIG_ALLCONFIG={self.folder / 'asked.config'}", "allnoconfig")
        kconfig.check_config(options, kconfig.read_config(self.folder / ".config"), self.arch)

    def build(self) -> None:
        self._make(Path(self.arch.image).name)

    def boot(self) -> None:
        if " done #" not in process.run(self._qemu):
            raise FarmError(f"the kernel in {self.folder} did not boot")

    def _make(self, *arguments: str) -> None:
        where = [f"O={self.folder}", f"ARCH={self.arch.kbuild}"]
        how = [f"-j{host.cores()}", f"CROSS_COMPILE={self.arch.tool('')}", *KBUILD_FLAGS]
        process.run(["make", "-s", *where, *how, *arguments], cwd=self.linux)

    @cached_property
    def _qemu(self) -> list[str]:
        kernel, image = Kernel(self.arch, self.folder), self.folder / "initramfs.cpio"
        kernel.image.unlink(missing_ok=True)
        kernel.image.symlink_to(self.arch.image)
        write_image(image, Userland(Path(os.devnull), build_workloads(self.arch, [])), [], seed=0)
        arguments = QemuMachine(self.arch, "tcg").command_line(GUEST, "")
        return command_for(BootSpec(kernel, image, GUEST, arguments, {}), kvm=False)


@dataclass(frozen=True)
class TuxMake(BareTools):
    """TuxMake only builds, so a bare QEMU boot follows."""

    def build(self) -> None:
        inputs = ["--directory", str(self.linux), "--kconfig", str(self.folder / ".config")]
        outputs = ["--build-dir", str(self.folder), "--output-dir", f"{self.folder}-output"]
        how = ["--jobs", str(host.cores()), "--target-arch", self.arch.kbuild, *KBUILD_FLAGS]
        command = ["tuxmake", *inputs, *outputs, "--wrapper", "ccache", *how, "config", "kernel"]
        _peer(*command, cwd=self.linux, CCACHE_DIR=f"{self.folder}-ccache")


@dataclass(frozen=True)
class VirtmeNg(BareTools):
    """Its guest runs on the host's own files, which takes 9p, overlays and a virtio console."""

    more_options = tuple(
        f"CONFIG_{name}=y"
        for name in re.findall(
            r"\w+",
            """NET INET UNIX NETWORK_FILESYSTEMS NET_9P NET_9P_VIRTIO 9P_FS OVERLAY_FS TMPFS_XATTR
            VIRTIO_MENU VIRTIO_PCI VIRTIO_CONSOLE UNIX98_PTYS INOTIFY_USER""",
        )
    )

    def build(self) -> None:
        variables = [f"O={self.folder}", f"CROSS_COMPILE={self.arch.tool('')}", *KBUILD_FLAGS]
        how = ["--skip-modules", "--jobs", str(host.cores())]
        _peer("vng", "--build", *how, *variables, cwd=self.linux)

    def boot(self) -> None:
        self._run("uname")

    def compile_and_run(self, source: Path) -> None:
        process.run(["gcc", "-O2", "-pthread", "-o", source.with_suffix(""), source])
        self._run(str(source.with_suffix("")))

    def _run(self, program: str) -> None:
        size = ["--cpus", str(GUEST.cpus), "--memory", f"{GUEST.memory_mib}M"]
        how = ["--disable-kvm", "--disable-microvm", "--force-9p", "--skip-modules"]
        kernel = [f"O={self.folder}", "--append", self.arch.emulated_arguments]
        if "Linux" not in _peer("vng", *size, *how, "--exec", program, *kernel, cwd=self.linux):
            raise FarmError("virtme-ng's guest printed nothing")


def _peer(*command: str, cwd: Path, **env: str) -> str:
    """They are installed beside this Python, and call their own helpers by name."""
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    return process.run(command, cwd=cwd, env={"PATH": path, "LC_ALL": "C.UTF-8", **env})


@dataclass(frozen=True)
class Watched:
    seconds: float
    progress: list[tuple[float, str]]
    output: str
    peak_mb: float

    def last(self, pattern: str) -> float:
        """The time of the last progress line that matches."""
        return max(when for when, line in self.progress if re.search(pattern, line))


@dataclass(frozen=True)
class Farm:
    """The command line, with a cache and an archive of its own."""

    folder: Path

    def __call__(self, *arguments: str | Path, may_make: bool = True, status: int = 0) -> Watched:
        env = {
            "FAULTFARM_CACHE": str(self.folder / "cache"),
            "FAULTFARM_RESULTS": str(self.folder / "results"),
            "FAULTFARM_CORES": str(host.cores()),
            "PATH": os.environ["PATH"] if may_make else self._path_without_make,
        }
        command: Sequence[str | Path] = [sys.executable, "-m", "faultfarm", *arguments]
        self.folder.mkdir(exist_ok=True)
        progress, peak_mb, began = [], 0.0, time.monotonic()
        with (
            (self.folder / "output").open("w+") as output,
            process.spawn(command, env=env, stdout=output, stderr=subprocess.PIPE) as farm,
        ):
            assert farm.stderr
            for line in farm.stderr:
                progress.append((time.monotonic() - began, line.decode(errors="replace")))
                peak_mb = max(peak_mb, _peak_mb(farm.pid))
            is_as_expected = farm.wait() == status
            seconds = time.monotonic() - began
            output.seek(0)
            watched = Watched(seconds, progress, output.read(), peak_mb)
        if not is_as_expected:
            said = "".join(line for _, line in progress[-8:]) + watched.output[-2000:]
            raise FarmError(f"faultfarm {arguments[0]} exited with {farm.returncode}:\n{said}")
        return watched

    def forget_builds(self) -> None:
        """Downloads stay, since they would time the network."""
        for part in (self.folder / "cache").glob("*"):
            if part.name != "packages":
                shutil.rmtree(part)

    @cached_property
    def _path_without_make(self) -> str:
        trap = self.folder / "trap/make"
        trap.parent.mkdir(parents=True, exist_ok=True)
        trap.write_text("#!/bin/sh\necho 'error: make was called'\nexit 1\n")
        trap.chmod(0o755)
        return f"{trap.parent}:{os.environ['PATH']}"


def _peak_mb(pid: int) -> float:
    """The peak of this process alone. getrusage() would give that of its largest guest."""
    with suppress(OSError):
        if peak := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
            return int(peak[1]) * 1024 / 1e6
    return 0
