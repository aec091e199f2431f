"""The patched source of a run."""

import re
from dataclasses import dataclass

from faultfarm.errors import InputError
from faultfarm.request import KernelRequest
from faultfarm.source.apply import apply_patches
from faultfarm.source.origin import Origin, fetch
from faultfarm.source.patches import Patch, find_patches
from faultfarm.source.store import Store


@dataclass(frozen=True)
class Source:
    origin: Origin
    patches: list[Patch]
    tree: str
    version: str  # "6.12.122"
    notes: list[str]

    @property
    def release_line(self) -> str:
        """Such as 6.12: sources this close share a checkout and its build trees."""
        return ".".join(self.version.split(".")[:2])


def prepare_source(request: KernelRequest) -> Source:
    patches = find_patches(request.series, request.patches)
    return patched(fetch(request.source, request.rev), patches)


def patched(origin: Origin, patches: list[Patch]) -> Source:
    tree, notes = apply_patches(origin.tree, patches)
    return Source(origin, patches, tree, _version(tree), notes)


def _version(tree: str) -> str:
    makefile = Store().read(tree, "Makefile") or ""
    pattern = r"^(?:VERSION|PATCHLEVEL|SUBLEVEL) *= *(\d+)"
    numbers = re.findall(pattern, makefile, re.MULTILINE)[:3]
    if len(numbers) < 3:
        raise InputError("the source is not a kernel tree: it has no Makefile with a VERSION")
    return ".".join(numbers)
