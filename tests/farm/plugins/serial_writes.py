"""--instrument serial-writes counts the guest's writes to its serial port, from QEMU's trace."""

from faultfarm.errors import FarmError
from faultfarm.instruments.base import Instrument
from faultfarm.model.run import MetricInfo


class SerialWrites(Instrument):
    name = "serial-writes"
    metric_info = {"serial_writes_in_boot": MetricInfo(unit="writes", kind="count", better="lower")}

    def __init__(self, kernel, folder):
        super().__init__(kernel, folder)
        self.trace, self.cases = folder / "trace.txt", []

    def qemu_arguments(self):
        return ["-d", "trace:serial_write", "-D", self.trace]

    def end_case(self, case_id):
        self.cases.append(case_id)

    def metrics(self):
        if not self.trace.exists():
            raise FarmError("QEMU wrote no trace")
        writes = len(self.trace.read_text().splitlines())
        return {case_id: {"serial_writes_in_boot": writes} for case_id in self.cases}
