"""The ids of an archive's entries: make, order and look up. This module is quick to import."""

import os
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from faultfarm.errors import InputError


def newest_first(collection: Path) -> list[str]:
    order = {}
    for path in collection.glob("[!.]*"):
        with suppress(FileNotFoundError):  # just pruned
            if path.is_dir():
                # Ids tell the second; the folder's own time orders the entries within one.
                order[path.name] = path.name[:15], path.stat().st_mtime_ns
    return sorted(order, key=order.__getitem__, reverse=True)


def new_id(started: datetime) -> str:
    return f"{started:%Y%m%d-%H%M%S}-{os.urandom(2).hex()}"


def matching(name: str, ids: Sequence[str]) -> list[str]:
    """The id itself, those that start or end with `name`, or the "latest": the first of `ids`."""
    name = Path(name.strip()).name
    exact = list(ids[:1]) if name == "latest" else [i for i in ids if i == name]
    return exact or [i for i in ids if name and (i.startswith(name) or i.endswith(name))]


def find_id(name: str, ids: Sequence[str], plural: str, if_absent: str) -> str:
    matches = matching(name, ids)
    if len(matches) > 1:
        raise InputError(
            f"{name!r} matches {len(matches)} {plural}, such as {matches[0]}; give more of the id"
        )
    if not matches:
        raise InputError(if_absent)
    return matches[0]
