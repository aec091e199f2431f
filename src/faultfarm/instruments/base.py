"""The Instrument interface. docs/extending.md has an example."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import ClassVar

from faultfarm.kernel.build.kernel import Kernel
from faultfarm.model.run import MetricInfo
from faultfarm.suites.schema import Case
from faultfarm.system.registry import Registry


class Instrument:
    """One instance measures one boot. A subclass registers itself for --instrument by its name."""

    name: ClassVar[str]
    # Each metric that it reports. `compare`, `bisect` and the trends judge those with a `better`.
    metric_info: ClassVar[Mapping[str, MetricInfo]] = {}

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
        """By case and then by name. QEMU has exited, so a plugin has written its data.

        Raise FarmError if the data are missing: the run then has no verdict.
        """
        return {}


INSTRUMENTS = Registry[type[Instrument]]("instrument", package="faultfarm.instruments")


def as_measured(case: Case, instruments: Iterable[str]) -> Case:
    """The case with the metrics of these instruments beside its own."""
    added = {k: v for name in instruments for k, v in INSTRUMENTS.find(name).metric_info.items()}
    return case.model_copy(update={"metrics": added | case.metrics})
