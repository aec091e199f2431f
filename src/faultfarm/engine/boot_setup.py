"""A kernel, a user space and a machine: all that it takes to boot a plan."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from faultfarm.errors import InputError
from faultfarm.guest.image import Userland, write_image
from faultfarm.kernel.build.kernel import Kernel
from faultfarm.suites.plan import Planned, limits_of
from faultfarm.suites.schema import GuestSpec
from faultfarm.system.cache import scratch
from faultfarm.targets.base import Machine
from faultfarm.targets.guest import BootSpec


@dataclass(frozen=True)
class BootSetup:
    kernel: Kernel
    userland: Userland
    machine: Machine
    append: str = ""
    seed: int = 0
    rootfs_with: Callable[[set[str]], Path] | None = None  # only these of the large programs

    @contextmanager
    def boot_spec(
        self, plan: Sequence[Planned], qemu_arguments: Sequence[str] = ()
    ) -> Iterator[BootSpec]:
        """For cases that want the same guest. Its image lasts until the block ends."""
        guest = plan[0].guest if plan else GuestSpec()
        arguments = self.machine.command_line(guest, self.append)
        userland = self.userland
        if guest.deterministic and self.rootfs_with:  # or it would depend on the run's other boots
            programs = {name for planned in plan for name in planned.case.programs}
            userland = replace(userland, rootfs=self.rootfs_with(programs))
        with scratch() as folder:
            image = folder / "initramfs.cpio"
            write_image(image, userland, plan, self.seed)
            # The image and its unpacked copy are in memory together.
            if (mib := image.stat().st_size >> 20) > guest.memory_mib / 3:
                raise InputError(
                    f"the guest's image is {mib} MiB; --memory must be at least three times that"
                )
            shares_cores = bool(plan) and all(planned.case.shares_cores for planned in plan)
            how = (limits_of(plan), shares_cores, qemu_arguments, self.seed)
            yield BootSpec(self.kernel, image, guest, arguments, *how)
