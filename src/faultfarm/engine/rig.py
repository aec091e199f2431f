"""A kernel, a user space and a target: all that it takes to boot a plan."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from faultfarm.build.kernel import Kernel
from faultfarm.cache import scratch
from faultfarm.errors import FarmError, InputError
from faultfarm.guest.image import INIT, Userland, write_image
from faultfarm.progress import Progress
from faultfarm.request import Request
from faultfarm.suites.plan import Planned
from faultfarm.suites.schema import Shape
from faultfarm.targets import kvm
from faultfarm.targets.base import BootSpec, Target
from faultfarm.targets.qemu import Qemu

MAX_COMMAND_LINE = 2000  # the kernel cuts it at 2048, silently

# Last on the command line, so that no argument of the user's can hide a report.
_FARM_ARGUMENTS = f"rdinit={INIT} ignore_loglevel oops=panic panic=-1 nokaslr"


@dataclass(frozen=True)
class Rig:
    kernel: Kernel
    userland: Userland
    target: Target
    append: str

    @contextmanager
    def prepared(self, plan: Sequence[Planned], shape: Shape, seed: int) -> Iterator[BootSpec]:
        parts = (self.kernel.arch.console, shape.append, self.append, _FARM_ARGUMENTS)
        command_line = " ".join(" ".join(parts).split())
        if len(command_line) > MAX_COMMAND_LINE:
            raise InputError(f"the boot arguments are longer than {MAX_COMMAND_LINE} characters")
        with scratch() as folder:
            image = folder / "initramfs.cpio"
            write_image(image, self.userland, plan, seed)
            # The image and its unpacked copy are in memory together.
            if (mib := image.stat().st_size >> 20) > shape.memory_mib / 3:
                raise InputError(f"an image of {mib} MiB needs a --memory of three times that")
            yield BootSpec(self.kernel, image, shape, command_line)


def check_where(request: Request) -> None:
    if request.target != "qemu":
        raise InputError(f"unknown target {request.target!r}; this version has only qemu")
    if "--" in request.kernel.append.split() or request.kernel.append.count('"') % 2:
        raise InputError("--append may hold neither a lone -- nor an unclosed quote")


def make_rig(kernel: Kernel, userland: Userland, request: Request, progress: Progress) -> Rig:
    rig = Rig(kernel, userland, Qemu(kvm=False), append="")
    use_kvm = request.accel != "tcg" and kvm.known_answer(kernel.arch)
    if use_kvm is None:
        progress.doing(kernel.arch.name, "finding out whether KVM works")
        with rig.prepared([], Shape(), seed=0) as spec:
            use_kvm = kvm.probe(spec)
    if request.accel == "kvm" and not use_kvm:
        raise FarmError(f"KVM does not boot {kernel.arch.name} guests on this host")
    append = f"{'' if use_kvm else kernel.arch.emulated_arguments} {request.kernel.append}"
    return replace(rig, target=Qemu(kvm=use_kvm), append=append)
