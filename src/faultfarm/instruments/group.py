"""The instruments of one boot, driven as one."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from faultfarm.errors import FarmError, FaultfarmError
from faultfarm.instruments.base import Instrument
from faultfarm.kernel.build.kernel import Kernel


class InstrumentGroup:
    def __init__(
        self, kinds: Sequence[type[Instrument]], kernel: Kernel, run_folder: Path, stem: str
    ) -> None:
        self._run_folder = run_folder
        self._case: str | None = None
        self._instruments = []
        for kind in kinds:
            folder = run_folder / f"{stem}-{kind.name}"
            folder.mkdir(parents=True)
            with _blaming(kind.name):
                self._instruments.append(kind(kernel, folder))

    def qemu_arguments(self) -> list[str]:
        arguments: list[str] = []
        for instrument in self._instruments:
            with _blaming(instrument.name):
                arguments += map(str, instrument.qemu_arguments())
        return arguments

    def enter_case(self, case_id: str | None) -> None:
        """The case before it has ended. None stands for the time between two cases."""
        for instrument in self._instruments:
            with _blaming(instrument.name):
                if self._case:
                    instrument.end_case(self._case)
                if case_id:
                    instrument.begin_case(case_id)
        self._case = case_id

    def finish(self) -> dict[str, dict[str, int | float]]:
        """Their metrics, by case."""
        self.enter_case(None)
        metrics: dict[str, dict[str, int | float]] = {}
        for instrument in self._instruments:
            with _blaming(instrument.name):
                for case_id, values in instrument.metrics().items():
                    metrics.setdefault(case_id, {}).update(values)
        return metrics

    def artifacts(self) -> list[str]:
        paths = (path for each in self._instruments for path in each.folder.rglob("[!.]*"))
        return sorted(str(path.relative_to(self._run_folder)) for path in paths if path.is_file())


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    """A bug in an instrument must not cost the results of the run."""
    try:
        yield
    except Exception as error:
        cause = (
            str(error) if isinstance(error, FaultfarmError) else f"{type(error).__name__}: {error}"
        )
        raise FarmError(f"the instrument {name} failed: {cause}") from None
