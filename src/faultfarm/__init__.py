"""A cross-architecture test farm for the Linux page-fault path.

docs/reference/python-api.md describes the names here. Each is imported when it is first used, so
that the command line starts quickly.
"""

import importlib
from typing import TYPE_CHECKING

from faultfarm import aliases

if TYPE_CHECKING:
    from faultfarm.api import ingest, make_request, run, run_bisection, run_comparison
    from faultfarm.archive.folders import Archive
    from faultfarm.errors import FarmError, FaultfarmError, InputError
    from faultfarm.model.bisection import Bisection
    from faultfarm.model.comparison import Comparison
    from faultfarm.model.progress import Progress
    from faultfarm.model.request import KernelRequest, Request
    from faultfarm.model.run import Outcome, Result, Run

__all__ = [
    "Archive",
    "Bisection",
    "Comparison",
    "FarmError",
    "FaultfarmError",
    "InputError",
    "KernelRequest",
    "Outcome",
    "Progress",
    "Request",
    "Result",
    "Run",
    "ingest",
    "make_request",
    "run",
    "run_bisection",
    "run_comparison",
]

_HOMES = (
    "model.run",
    "model.request",
    "model.progress",
    "model.comparison",
    "model.bisection",
    "errors",
    "archive.folders",
    "api",
)


def __getattr__(name: str) -> object:
    if name in __all__:
        for home in _HOMES:
            if found := getattr(importlib.import_module(f"faultfarm.{home}"), name, None):
                return found
    raise AttributeError(f"module 'faultfarm' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


aliases.install()
