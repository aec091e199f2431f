"""All that a target does: deliver a kernel and an image, and return the console."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from faultfarm.build.kernel import Kernel
from faultfarm.model import Timing
from faultfarm.suites.schema import Shape


@dataclass(frozen=True)
class BootSpec:
    kernel: Kernel
    initramfs: Path
    shape: Shape
    command_line: str


class Guest(Protocol):
    machine: str
    timing: Timing

    def read(self, seconds: float) -> bytes | None:
        """Console output: empty if none came in time, None once the guest is gone."""

    def stacks(self) -> list[list[int]]:
        """Each CPU's program counter and return addresses, if they can be had from outside."""

    def own_failure(self) -> str | None:
        """Once the guest is gone: what went wrong with the target rather than the kernel."""


class Target(Protocol):
    def boot(self, spec: BootSpec) -> AbstractContextManager[Guest]:
        """The guest is stopped when the block ends."""
