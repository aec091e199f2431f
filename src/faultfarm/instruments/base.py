"""The Instrument interface. docs/extending.md has an example."""

from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

from faultfarm.kernel.build.kernel import Kernel
from faultfarm.system.registry import Registry


class Instrument:
    """One instance measures one boot. A subclass registers itself for --instrument by its name."""

    name: ClassVar[str]

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            INSTRUMENTS.register(cls)

    def __init__(self, kernel: Kernel, folder: Path) -> None:
        """Every file that is left in `folder` is archived with the run."""
        self.kernel, self.folder = kernel, folder

    def qemu_arguments(self) -> list[str]:
        return []

    def begin_case(self, case_id: str) -> None:
        """The host has read that the case began. The guest does not wait for this hook."""

    def end_case(self, case_id: str) -> None:
        """The case has ended, or the guest has ended in it."""

    def metrics(self) -> Mapping[str, Mapping[str, int | float]]:
        """Counts, by case and then by name. QEMU has exited, so a plugin has written its data.

        Raise FarmError if the data are missing: the run then has no verdict.
        """
        return {}


INSTRUMENTS = Registry[type[Instrument]]("instrument", package="faultfarm.instruments")
