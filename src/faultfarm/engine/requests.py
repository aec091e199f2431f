"""From the options as they were given to a request that can be repeated from any folder."""

import os
import re
import secrets
from pathlib import Path
from typing import Any

from faultfarm.errors import InputError
from faultfarm.kernel.build import prebuilt
from faultfarm.kernel.build.kconfig import BUILDROOT, given_options, is_assignment
from faultfarm.kernel.source.lore import is_message_id
from faultfarm.kernel.source.origin import is_local
from faultfarm.kernel.variants import ARCHES, arch_names
from faultfarm.model.options import KERNEL_OPTIONS
from faultfarm.model.request import KernelRequest, Request
from faultfarm.suites.load import is_file
from faultfarm.system.registry import load_plugins
from faultfarm.targets.base import target_class


def _absolute(path: str) -> str:
    """So that the run can be repeated from any folder."""
    if not path:
        raise InputError("a path is empty")
    return str(Path(path).expanduser().absolute())


def kernel_request(given: dict[str, Any]) -> KernelRequest:
    fields = {k: v for k, v in given.items() if k in KERNEL_OPTIONS and v not in (None, ())}
    if "build_dir" in fields:
        return _built_already(fields)
    if base := fields.get("base_config"):
        fields["base_config"] = _base_config(base)
    fields.setdefault("flavor", "none" if base else given.get("usual_flavor", "debug"))
    if series := [name.strip().lower() for name in fields.pop("series", ())]:
        if "none" in series and len(set(series)) > 1:
            raise InputError("--series none cannot be given with another series")
        fields["series"] = [name for name in dict.fromkeys(series) if name != "none"]
    if (source := fields.get("source")) is not None:
        fields = {
            "series": (),
            **fields,
            "source": _absolute(source) if is_local(source) else source,
        }
    fields["patches"] = [p if is_message_id(p) else _absolute(p) for p in fields.get("patches", ())]
    fields["kconfig"] = [k if is_assignment(k) else _absolute(k) for k in fields.get("kconfig", ())]
    fields["append"] = " ".join(fields.get("append", ()))
    return KernelRequest(**fields)


def _built_already(fields: dict[str, Any]) -> KernelRequest:
    for name in fields.keys() - {"build_dir", "append", "allow_unbuilt"}:
        raise InputError(f"--kernel builds nothing, so it takes no {KERNEL_OPTIONS[name].flag}")
    folder, append = _absolute(fields["build_dir"]), " ".join(fields.get("append", ()))
    return KernelRequest(build_dir=folder, source=folder, series=(), flavor="none", append=append)


def _base_config(name: str) -> str:
    if re.fullmatch(r"[\w-]*defconfig", name.strip(), re.IGNORECASE) and not Path(name).is_file():
        return name.strip().lower()
    given_options([path := _absolute(name)])  # so that a bad file is refused at once
    return path


def request(given: dict[str, Any]) -> Request:
    load_plugins()  # even unused ones, since a remote keeps them for every push
    fields = {k: v for k, v in given.items() if k in Request.model_fields and v not in (None, ())}
    fields["kernel"] = kernel_request(given)
    fields = target_class(fields.get("target", "qemu")).complete_options(fields)
    built = fields["kernel"].build_dir
    usual = (prebuilt.arch_of(Path(built)).name,) if built else tuple(ARCHES)
    fields["arches"] = arch_names(fields.get("arches", usual))
    if "seed" not in fields:
        fields |= {"seed": secrets.randbelow(10**6), "is_seed_drawn": True}
    if "suites" in fields:
        fields["suites"] = [_absolute(name) if is_file(name) else name for name in fields["suites"]]
    return Request(**fields | _rootfs_fields(fields))


def _rootfs_fields(given: dict[str, Any]) -> dict[str, Any]:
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
