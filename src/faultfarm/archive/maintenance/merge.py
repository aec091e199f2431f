"""Copy the entries of other archives into one. Doing it again changes nothing."""

import errno
import filecmp
import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from faultfarm.archive.folders import Archive, Collection
from faultfarm.archive.maintenance.pins import pin, pins
from faultfarm.errors import InputError
from faultfarm.model.push import Push
from faultfarm.system.cache import publish


@dataclass
class Merged:
    added: Counter[str] = field(default_factory=Counter)  # by collection
    present: int = 0
    refused: list[str] = field(default_factory=list)


def merge(sources: Sequence[Path], archive: Archive) -> Merged:
    others, merged = [_opened(source) for source in sources], Merged()
    with archive.staging():
        pass  # even a merge of nothing leaves an archive
    for other in others:
        for name, collection in other.collections.items():
            for entry_id in collection.ids():
                try:
                    _take(collection, entry_id, archive, merged)
                except (InputError, FileNotFoundError, shutil.Error) as error:
                    if not collection.folder(entry_id).exists():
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
    if has_files and not any(collection.path.is_dir() for collection in other.collections.values()):
        raise InputError(f"{source} is not an archive: it has no runs/")
    return other


def _take(theirs: Collection[Any], entry_id: str, archive: Archive, merged: Merged) -> None:
    entry, ours = theirs.load(entry_id), archive.collections[theirs.name]
    if isinstance(entry, Push) and entry.is_open:
        return  # it belongs to the other archive's queue
    if not ours.folder(entry_id).exists() and _copy(theirs, entry_id, archive):
        merged.added[ours.name] += 1
        return
    mine = ours.document(entry_id)
    if not mine.is_file() or not filecmp.cmp(mine, theirs.document(entry_id), shallow=False):
        raise InputError(
            f"{ours.noun} {entry_id} differs from the {ours.noun} with the same id in this archive"
        )
    merged.present += 1


def _copy(theirs: Collection[Any], entry_id: str, archive: Archive) -> bool:
    """False if another merge was quicker."""
    folder, ours = theirs.folder(entry_id), archive.collections[theirs.name]
    for path in [folder, *folder.rglob("*")]:
        # A link could bring in any file of this host.
        if path.is_symlink() or not (path.is_file() or path.is_dir()):
            raise InputError(f"{path.relative_to(theirs.path)} is not a plain file or folder")
    with archive.staging() as staging:
        shutil.copytree(folder, staging.folder, dirs_exist_ok=True)
        ours.path.mkdir(exist_ok=True)
        try:
            publish(staging.folder, ours.folder(entry_id))
        except OSError as error:
            if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
                raise
            return False
    return True
