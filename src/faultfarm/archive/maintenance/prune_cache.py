"""Choose what to remove from the cache: whatever was used longest ago."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from faultfarm.archive.maintenance.prune import Plan, PruneLimits, size_of
from faultfarm.errors import FarmError
from faultfarm.system.cache import in_use_lock
from faultfarm.system.locks import try_lock
from faultfarm.system.paths import cache_dir

# What can be made again. Not sources/: `rerun` finds uncommitted edits nowhere else.
_REPLACEABLE = (
    "archives/*",
    "buildroot/*",
    "ccache",
    "debuginfo/*",
    "downloads/*",
    "exec/*",
    "headers/*",
    "hunts/*",
    "kernels/*",
    "mirrors/*",
    "native/*",
    "packages/*",
    "rootfs/*",
    "selftests/*",
    "trees/*",
    "workloads/*",
)


@contextmanager
def cache_to_itself() -> Iterator[None]:
    lock = try_lock(in_use_lock())
    if not lock:
        raise FarmError(
            f"a run or another prune is using {cache_dir()}; try again when it has ended"
        )
    with lock:
        yield


def plan_cache(limits: PruneLimits) -> Plan:
    root = cache_dir()
    found = (path for pattern in _REPLACEABLE for path in root.glob(pattern))
    used = {path: _last_use(path) for path in found if not path.is_symlink() and _is_idle(path)}
    plan = Plan({}, size_of(root), "kernel sources, and cache entries that are in use")
    for path in sorted(used, key=used.__getitem__):
        if not limits.spare(used[path], plan.size):
            plan.doomed[path] = size_of(path)
            plan.size -= plan.doomed[path]
    return plan


def _last_use(path: Path) -> float:
    """A build changes what is in a tree, and ccache what is in its folders."""
    return max(item.lstat().st_mtime for item in [path, *path.glob("*"), *path.glob("*/*")])


def _is_idle(path: Path) -> bool:
    """A server holds the lock of its index."""
    if not (path / "lock").is_file():
        return True
    if lock := try_lock(path / "lock"):
        lock.close()
    return bool(lock)
