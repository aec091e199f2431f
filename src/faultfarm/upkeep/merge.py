"""Copy the entries of other archives into one. Doing it again changes nothing."""

import errno
import filecmp
import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from faultfarm.archive import Archive, Shelf
from faultfarm.cache import publish
from faultfarm.errors import InputError
from faultfarm.push_model import Push
from faultfarm.upkeep.pins import pin, pins


@dataclass
class Merged:
    added: Counter[str] = field(default_factory=Counter)  # by shelf
    present: int = 0
    refused: list[str] = field(default_factory=list)


def merge(sources: Sequence[Path], archive: Archive) -> Merged:
    others, merged = [_opened(source) for source in sources], Merged()
    with archive.draft():
        pass  # even a merge of nothing leaves an archive
    for other in others:
        for name, shelf in other.shelves.items():
            for entry_id in shelf.ids():
                try:
                    _take(shelf, entry_id, archive, merged)
                except (InputError, FileNotFoundError, shutil.Error) as error:
                    if not shelf.folder(entry_id).exists():
                        continue  # it has just been pruned
                    if not isinstance(error, InputError):
                        raise
                    merged.refused.append(f"{other.root / name}: {error}")
        ours = pins(archive)
        for entry_id, reason in pins(other).items():
            pin(archive, entry_id, ours.get(entry_id) or reason)
    return merged


def _opened(source: Path) -> Archive:
    other = Archive(source)
    if not source.is_dir():
        raise InputError(f"{source} is not a folder")
    has_files = any(not path.name.startswith(".") for path in source.iterdir())
    if has_files and not any(shelf.path.is_dir() for shelf in other.shelves.values()):
        raise InputError(f"{source} is not an archive: it has no runs/")
    return other


def _take(theirs: Shelf[Any], entry_id: str, archive: Archive, merged: Merged) -> None:
    entry, ours = theirs.load(entry_id), archive.shelves[theirs.name]
    if isinstance(entry, Push) and entry.is_open:
        return  # it belongs to the other archive's queue
    if not ours.folder(entry_id).exists() and _copy(theirs, entry_id, archive):
        merged.added[ours.name] += 1
        return
    mine = ours.document(entry_id)
    if not mine.is_file() or not filecmp.cmp(mine, theirs.document(entry_id), shallow=False):
        raise InputError(f"{ours.noun} {entry_id} differs from the one with its id here")
    merged.present += 1


def _copy(theirs: Shelf[Any], entry_id: str, archive: Archive) -> bool:
    """False if another merge was quicker."""
    folder, ours = theirs.folder(entry_id), archive.shelves[theirs.name]
    for path in [folder, *folder.rglob("*")]:
        # A link could bring in any file of this host.
        if path.is_symlink() or not (path.is_file() or path.is_dir()):
            raise InputError(f"{path.relative_to(theirs.path)} is not a plain file or folder")
    with archive.draft() as draft:
        shutil.copytree(folder, draft.folder, dirs_exist_ok=True)
        ours.path.mkdir(exist_ok=True)
        try:
            publish(draft.folder, ours.folder(entry_id))
        except OSError as error:
            if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
                raise
            return False
    return True
