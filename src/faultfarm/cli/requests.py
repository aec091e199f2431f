"""From the options as given to a request."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from faultfarm.arch import ARCHES, find_arch
from faultfarm.errors import InputError

if TYPE_CHECKING:
    from faultfarm.request import KernelRequest, Request


def arch_names(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(find_arch(part).name for name in names for part in name.split(",")))


def _absolute(path: str) -> str:
    """So that the run can be repeated from any folder."""
    if not path:
        raise InputError("a path is empty")
    return str(Path(path).expanduser().absolute())


def kernel_request(given: dict[str, Any]) -> "KernelRequest":
    from faultfarm.build.kconfig import is_assignment
    from faultfarm.request import KernelRequest
    from faultfarm.source.lore import is_message_id
    from faultfarm.source.origin import is_local

    plain = ("rev", "flavor", "allow_unbuilt")
    fields = {name: given[name] for name in plain if given.get(name) is not None}
    if (source := given.get("source")) is not None:
        fields |= {"source": _absolute(source) if is_local(source) else source, "series": ()}
    if series := [name.strip().lower() for name in given.get("series") or ()]:
        if "none" in series and len(set(series)) > 1:
            raise InputError("--series none cannot be given with another series")
        fields["series"] = [name for name in dict.fromkeys(series) if name != "none"]
    return KernelRequest(
        **fields,
        patches=tuple(p if is_message_id(p) else _absolute(p) for p in given.get("patches") or ()),
        kconfig=tuple(k if is_assignment(k) else _absolute(k) for k in given.get("kconfig") or ()),
        append=" ".join(given.get("append") or ()),
    )


def request(given: dict[str, Any]) -> "Request":
    import secrets

    from faultfarm.request import Request
    from faultfarm.suites.load import is_file

    fields = {k: v for k, v in given.items() if k in Request.model_fields and v not in (None, ())}
    fields["kernel"] = kernel_request(given)
    fields = _lab_fields(fields)
    fields["arches"] = arch_names(fields.get("arches", tuple(ARCHES)))
    if "seed" not in fields:
        fields |= {"seed": secrets.randbelow(10**6), "is_seed_drawn": True}
    if "suites" in fields:
        fields["suites"] = [_absolute(name) if is_file(name) else name for name in fields["suites"]]
    return Request(**fields | _rootfs_fields(fields))


def _lab_fields(given: dict[str, Any]) -> dict[str, Any]:
    """A lab's boards say which architectures there are, and how many CPUs."""
    from faultfarm.lava import boards

    if not boards.is_lab(given.get("target", "")):
        return given
    names = boards.profile_names(given["target"])
    names = [_absolute(name) if boards.is_profile_file(name) else name for name in names]
    target = boards.PREFIX + ",".join(names)
    by_arch = boards.boards_of(target)
    arches = arch_names(given.get("arches", tuple(by_arch)))
    cpus = {board.cpus for name, board in by_arch.items() if name in arches}
    own = {"arches": arches, "cpus": cpus.pop() if len(cpus) == 1 else None}
    return own | given | {"target": target}


def _rootfs_fields(given: dict[str, Any]) -> dict[str, Any]:
    from faultfarm.build.kconfig import BUILDROOT, is_assignment

    rootfs, tree = given.get("rootfs", "debian"), given.get("buildroot")
    if rootfs == "buildroot" and tree is None:
        tree = os.environ.get("FAULTFARM_BUILDROOT", "").strip() or None
    return {
        "rootfs": rootfs if rootfs in ("debian", "buildroot") else _absolute(rootfs),
        "buildroot": None if tree is None else _absolute(tree),
        "buildroot_config": [
            item if is_assignment(item, BUILDROOT) else _absolute(item)
            for item in given.get("buildroot_config", ())
        ],
    }
