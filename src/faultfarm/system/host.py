"""One budget of cores and memory, shared by every build and guest that uses this cache."""

import math
import os
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from faultfarm.errors import InputError
from faultfarm.system import process
from faultfarm.system.formatting import counted
from faultfarm.system.locks import locked, try_lock
from faultfarm.system.paths import cache_dir
from faultfarm.system.refcounted import RefCounted
from faultfarm.system.waits import Wait, holders

CGROUP = Path("/sys/fs/cgroup")
GUEST_SHARE_OF_MEMORY = 0.75
_CORES = "the host's cores"
USUAL_GUESTS = 3  # at one time: one for each architecture


@dataclass(frozen=True)
class Jobserver:
    """GNU make's own way to share cores: a pipe with a byte for each job that may start."""

    pipe: tuple[int, int]

    @property
    def environment(self) -> dict[str, str]:
        return {"MAKEFLAGS": f"-j{cores()} --jobserver-auth={self.pipe[0]},{self.pipe[1]}"}


_building = RefCounted[Jobserver]()


def cores() -> int:
    setting = os.environ.get("FAULTFARM_CORES", "").strip()
    if not setting:
        return _usable_cores()
    if not setting.isdecimal() or int(setting) < 1:
        raise InputError(f"FAULTFARM_CORES must be a positive number, not {setting!r}")
    return int(setting)


def _usable_cores() -> int:
    count = len(os.sched_getaffinity(0))
    with suppress(OSError, ValueError):  # a container's limit, unless it is "max"
        quota, period = map(int, (CGROUP / "cpu.max").read_text().split())
        count = min(count, math.ceil(quota / period))
    return count


def users() -> list[int]:
    """The processes that build or run a guest."""
    return holders(cache_dir("locks").glob("*slot-*"))


def description() -> str:
    model = re.search(r"^(?:model name|cpu)\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.M)
    return f"{model[1] if model else os.uname().machine}, {counted(cores(), 'core', 'cores')}"


def memory_mib() -> int:
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    with suppress(OSError, ValueError):  # a container's limit, unless it is "max"
        total = min(total, int((CGROUP / "memory.max").read_text()))
    return total >> 20


@contextmanager
def reserve(cpus: int, mib: int = 0) -> Iterator[None]:
    """Wait for room for a guest whose results depend on having cores of its own."""
    with _slots("slot", cpus, mib), _slots("guest-slot", cpus, mib):
        yield


def one_core(mib: int) -> AbstractContextManager[None]:
    """Wait for room for a deterministic guest. It runs beside builds, but not on others' cores."""
    return _slots("guest-slot", 1, mib)


@contextmanager
def _slots(kind: str, cpus: int, mib: int = 0) -> Iterator[None]:
    """Each slot is one core and its share of memory."""
    slots = cores()
    slot_mib = memory_mib() * GUEST_SHARE_OF_MEMORY / slots
    wanted = min(slots, max(cpus, math.ceil(mib / slot_mib)))
    folder = cache_dir("locks")
    with ExitStack() as held:
        # One collector at a time, or two could each wait for the other's half.
        paths = [folder / f"{kind}-{slot}" for slot in range(slots)]
        with locked(folder / f"{kind}s", _CORES), Wait(_CORES, paths) as wait:
            while wanted:
                for path in paths:
                    if wanted and (lock := try_lock(path)):
                        held.enter_context(lock)
                        wanted -= 1
                wait.pause() if wanted else process.pause()
        yield


def building() -> AbstractContextManager[Jobserver]:
    """Every core, with this process's other builds: one compiles while another links."""
    return _building.joined(_jobserver)


def beside_builds(mib: int) -> AbstractContextManager[object]:
    """Room for a guest that needs no cores of its own."""
    would_fit = mib * USUAL_GUESTS <= memory_mib() * GUEST_SHARE_OF_MEMORY / 2
    return building() if _building.is_open and would_fit else reserve(1, mib)


@contextmanager
def _jobserver() -> Iterator[Jobserver]:
    with _slots("slot", cores()):
        reading, writing = os.pipe()
        try:
            os.write(writing, b"+" * (cores() - 1))  # each make has one job for free
            yield Jobserver((reading, writing))
        finally:
            os.close(reading)
            os.close(writing)
