"""The order of an archive's folders, for those who cannot wait for its models to load."""

from contextlib import suppress
from pathlib import Path


def newest_first(shelf: Path) -> list[str]:
    order = {}
    for path in shelf.glob("[!.]*"):
        with suppress(FileNotFoundError):  # just pruned
            if path.is_dir():
                # Ids tell the second; the folder's own time orders the entries within one.
                order[path.name] = path.name[:15], path.stat().st_mtime_ns
    return sorted(order, key=order.__getitem__, reverse=True)
