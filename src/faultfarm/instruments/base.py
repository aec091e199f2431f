"""The Instrument interface. docs/extending.md has an example."""

import bisect
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from faultfarm.kernel.build.kernel import Kernel
from faultfarm.model.costs import Profile
from faultfarm.model.run import MetricInfo, Result
from faultfarm.suites.plan import Planned
from faultfarm.suites.schema import Case, GuestSpec
from faultfarm.system.registry import Registry


@dataclass
class FileLines:
    cases: dict[int, frozenset[str]]  # for each line that has code, the cases in which it ran
    functions: dict[int, str]  # by the line that each is declared on

    @cached_property
    def _starts(self) -> list[int]:
        return sorted(self.functions)

    def function_start(self, line: int) -> int:
        """Of the last function that is declared at or before the line; 0 if there is none."""
        place = bisect.bisect_right(self._starts, line)
        return self._starts[place - 1] if place else 0

    def function_at(self, line: int) -> str:
        return self.functions.get(self.function_start(line), "")


SourceLines = dict[str, FileLines]  # by the file's path in the kernel tree


def merged(measured: Iterable[SourceLines]) -> SourceLines:
    """A line has code if it has in any, and ran wherever it ran in any."""
    total: SourceLines = {}
    for files in measured:
        for name, file in files.items():
            into = total.setdefault(name, FileLines({}, {}))
            into.functions.update(file.functions)
            for line, cases in file.cases.items():
                earlier = into.cases.get(line)
                into.cases[line] = earlier | cases if earlier and earlier != cases else cases
    return total


class Instrument:
    """One instance measures one boot. A subclass registers itself for --instrument by its name."""

    name: ClassVar[str]
    # Each metric that it reports. `compare`, `bisect` and the trends judge those with a `better`.
    metric_info: ClassVar[Mapping[str, MetricInfo]] = {}
    # The source files whose lines are wanted, or None for all. Set before qemu_arguments is called.
    files: Collection[str] | None = None
    results: Mapping[str, Result] = {}  # of the boot's cases. Set before `metrics` is called.
    needs_emulation = False  # if so, a run that asks for it does not use KVM

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            INSTRUMENTS.register(cls)

    @classmethod
    def prepare(cls, kernel: Kernel) -> None:
        """Called before the first boot. Raise FarmError if this host cannot run it."""

    @classmethod
    def adapt(cls, planned: Planned) -> Planned:
        """The case as it must run to be measured."""
        return planned

    @classmethod
    def measures(cls, guest: GuestSpec) -> bool:
        """Whether it takes part in the boots of such a guest."""
        return True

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

    def profiles(self) -> Mapping[str, Mapping[str, Profile]]:
        """Where in the kernel the metrics come from: by case and then by name. After `metrics`."""
        return {}

    def lines(self) -> SourceLines:
        """The lines of `files`, and where each ran. QEMU has exited."""
        return {}


INSTRUMENTS = Registry[type[Instrument]]("instrument", package="faultfarm.instruments")


def adapted(planned: Planned, instruments: Iterable[str]) -> Planned:
    for name in instruments:
        planned = INSTRUMENTS.find(name).adapt(planned)
    return planned


def as_measured(case: Case, instruments: Iterable[str]) -> Case:
    """The case with the metrics of these instruments beside its own."""
    added = {k: v for name in instruments for k, v in INSTRUMENTS.find(name).metric_info.items()}
    return case.model_copy(update={"metrics": added | case.metrics})
