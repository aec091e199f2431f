"""A quilt series: a file that lists patches, in order."""

import re
from pathlib import Path

from faultfarm.errors import InputError
from faultfarm.system import files


def series_file(path: Path) -> Path | None:
    """The list, given itself, its folder, or the folder that holds quilt's patches/."""
    places = (path, path / "series", path / "patches" / "series")
    return next((p for p in places if p.name.lower() == "series" and p.is_file()), None)


def listed_patches(series: Path) -> list[tuple[Path, int]]:
    """Each patch, and how many leading folders its file names have."""
    listed = []
    for number, line in enumerate(files.read_text(series).splitlines(), start=1):
        if not (words := re.sub(r"(^|\s)#.*", "", line).split()):
            continue
        where, path = f"{series}, line {number}", series.parent / words[0]
        if not (strip := re.fullmatch(r"(?:-p(\d))?", "".join(words[1:]))):
            raise InputError(f"{where}: -pN is the only supported quilt option")
        if "\0" in words[0] or not path.is_file():
            raise InputError(f"{where}: the patch {words[0]} is missing")
        listed.append((path, int(strip[1] or 1)))
    return listed
