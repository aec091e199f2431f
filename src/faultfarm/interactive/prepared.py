"""One architecture's kernel and image, ready to boot outside a run."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from faultfarm.archive.folders import Archive
from faultfarm.engine import run as runs
from faultfarm.engine.arch_run import ArchRun
from faultfarm.engine.boot_setup import BootSetup
from faultfarm.engine.context import Repeat
from faultfarm.engine.preflight import check_request
from faultfarm.errors import CompileError, FarmError, InputError
from faultfarm.kernel.source.prepare import Source
from faultfarm.model.progress import Progress
from faultfarm.model.request import Request
from faultfarm.model.run import Outcome
from faultfarm.targets.qemu.target import QemuMachine


@dataclass(frozen=True)
class Prepared:
    arch_run: ArchRun
    setup: BootSetup
    machine: QemuMachine


@contextmanager
def prepared(
    request: Request,
    archive: Archive,
    progress: Progress,
    source: Source | None = None,
    repeat: Repeat | None = None,
) -> Iterator[Prepared]:
    """Nothing is archived."""
    if request.target != "qemu":
        raise InputError(f"only a local QEMU can be entered, and not --target {request.target}")
    check_request(request)
    with runs.opened(request, archive, progress, source, repeat) as active:
        (arch_run,) = active.arch_runs
        arch_run.prepare()
        if not arch_run.setup:
            trouble = next(result for result in arch_run.results() if not result.outcome.is_good)
            if trouble.outcome is Outcome.FAIL:
                raise CompileError(trouble.reason, "")
            raise FarmError(trouble.reason)
        assert isinstance(arch_run.machine, QemuMachine)
        yield Prepared(arch_run, arch_run.setup, arch_run.machine)
