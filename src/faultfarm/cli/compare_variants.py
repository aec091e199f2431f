"""--variant 'NAME: KERNEL options'."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from faultfarm.cli import options
from faultfarm.engine import requests
from faultfarm.errors import InputError
from faultfarm.kernel.build import prebuilt
from faultfarm.model.options import KERNEL_OPTIONS
from faultfarm.model.request import Request

MAX_VARIANTS = 8
_ADDED_TO_THE_COMMON = ("patches", "kconfig", "append")


def variant_requests(texts: Sequence[str], common: dict[str, Any]) -> dict[str, Request]:
    if not 2 <= len(texts) <= MAX_VARIANTS:
        raise InputError(
            f"give --variant between 2 and {MAX_VARIANTS} times, "
            "as in --variant 'base:' --variant 'new: --patch my.patch'"
        )
    shared = requests.request(common)
    by_name = {}
    for text in texts:
        name, own = _parse(text)
        if name in by_name:
            raise InputError(f"two variants are named {name!r}")
        merged = common | {key: value for key, value in own.items() if value not in (None, ())}
        merged |= {key: (*common[key], *own[key]) for key in _ADDED_TO_THE_COMMON}
        by_name[name] = shared.model_copy(update={"kernel": requests.kernel_request(merged)})
    built = [each.kernel.build_dir for each in by_name.values() if each.kernel.build_dir]
    if built and not common["arches"]:
        arches = {"arches": (prebuilt.arch_of(Path(built[0])).name,)}
        by_name = {name: each.model_copy(update=arches) for name, each in by_name.items()}
    return by_name


def _parse(text: str) -> tuple[str, dict[str, Any]]:
    name, _, rest = map(str.strip, text.partition(":"))
    if not re.fullmatch(r"\w[\w.+=/-]{0,39}", name):
        raise InputError(f"--variant {text!r} does not start with a short name and a colon")
    try:
        return name, options.parse(KERNEL_OPTIONS, shlex.split(rest))
    except click.ClickException as error:
        raise InputError(f"--variant {name}: {error.format_message()}") from None
    except ValueError as error:
        raise InputError(f"--variant {name}: {error}") from None
