"""Where faultfarm's own data and its cache live."""

import os
from pathlib import Path

import platformdirs

_PACKAGE = Path(__file__).resolve().parents[1]

# The wheel carries a copy of the checkout's data folders, in the same layout.
_DATA = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parents[1]

BR2_EXTERNAL = _DATA / "buildroot"
CONFIGS = _DATA / "kernel" / "config"
LAVA_JOBS = _DATA / "lava-jobs"
NATIVE = _DATA / "native"
SERIES = _DATA / "kernel" / "series"
CLAIMS = _DATA / "tests" / "claims"
SUITES = _DATA / "tests" / "suites"
WORKLOADS = _DATA / "tests" / "workloads"


def cache_root() -> Path:
    return Path(os.environ.get("FAULTFARM_CACHE") or platformdirs.user_cache_dir("faultfarm"))


def cache_dir(*parts: str) -> Path:
    """A folder in the cache, made if need be."""
    path = cache_root().joinpath(*parts).resolve()  # as kbuild names it, in errors and traces
    path.mkdir(parents=True, exist_ok=True)
    return path
