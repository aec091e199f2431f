"""The instruments of one boot, driven as one."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from faultfarm.errors import FarmError, FaultfarmError
from faultfarm.instruments.base import Instrument, SourceLines, merged
from faultfarm.kernel.build.kernel import Kernel
from faultfarm.model.run import BOOT, Result


class InstrumentGroup:
    """An instrument's error waits for `check`, so that it cannot hide what the kernel does next."""

    def __init__(
        self,
        kinds: Sequence[type[Instrument]],
        kernel: Kernel,
        run_folder: Path,
        stem: str,
        files: Collection[str] | None = None,
    ) -> None:
        self.qemu_arguments: list[str] = []
        self._run_folder = run_folder
        self._case: str | None = None
        self._instruments: list[Instrument] = []
        self._errors: dict[str, str] = {}  # by instrument
        for kind in kinds:
            folder = run_folder / f"{stem}-{kind.name}"
            folder.mkdir(parents=True)
            with self._catching(kind.name):
                self._instruments.append(instrument := kind(kernel, folder))
                instrument.files = files
                if not isinstance(arguments := instrument.qemu_arguments(), list | tuple):
                    raise FarmError("qemu_arguments() must return a list")
                self.qemu_arguments += map(str, arguments)

    def enter_case(self, case_id: str | None) -> None:
        """The case before it has ended. None stands for the time between two cases."""
        for instrument in self._working():
            with self._catching(instrument.name):
                if self._case:
                    instrument.end_case(self._case)
                if case_id:
                    instrument.begin_case(case_id)
        self._case = case_id

    def add_metrics(self, results: Mapping[str, Result]) -> list[Result]:
        """Once QEMU has exited. Returns the results that it changed."""
        self.enter_case(None)
        changed = {}
        for instrument in self._working():
            with self._catching(instrument.name):
                instrument.results = results
                for case_id, values in instrument.metrics().items():
                    if case_id == BOOT or case_id not in results:
                        raise FarmError(
                            f"it has metrics for {case_id!r}, which this boot did not run"
                        )
                    changed[case_id] = results[case_id]
                    for name, value in values.items():
                        _add_metric(instrument, results[case_id], name, value)
                for case_id, profiles in instrument.profiles().items():
                    results[case_id].profiles = {**results[case_id].profiles, **profiles}
        return list(changed.values())

    def lines(self) -> SourceLines:
        return merged(instrument.lines() for instrument in self._working())

    def artifacts(self) -> list[str]:
        for instrument in self._instruments:
            with suppress(OSError):  # unless it is empty
                instrument.folder.rmdir()
        paths = (path for each in self._instruments for path in each.folder.rglob("[!.]*"))
        return sorted(str(path.relative_to(self._run_folder)) for path in paths if path.is_file())

    def check(self) -> None:
        for name, cause in self._errors.items():
            raise FarmError(f"the instrument {name} failed: {cause}")

    def _working(self) -> list[Instrument]:
        return [each for each in self._instruments if each.name not in self._errors]

    @contextmanager
    def _catching(self, name: str) -> Iterator[None]:
        try:
            yield
        except FaultfarmError as error:
            self._errors[name] = str(error)
        except Exception as error:
            self._errors[name] = f"{type(error).__name__}: {error}"


def _add_metric(instrument: Instrument, result: Result, name: str, value: object) -> None:
    if name not in instrument.metric_info:
        raise FarmError(f"its metric {name!r} is not in its metric_info")
    if name in result.metrics:
        raise FarmError(f"{result.id} has a metric or counter named {name!r} already")
    if not isinstance(value, int | float) or not math.isfinite(value):
        raise FarmError(f"its metric {name} is {value!r}, which is not a finite number")
    result.metrics = {**result.metrics, name: value}
    result.metric_info = {**result.metric_info, name: instrument.metric_info[name]}
