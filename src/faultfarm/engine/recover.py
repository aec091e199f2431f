"""Archive what a killed command, or a full disk, left in the cache."""

import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path

from faultfarm.archive import unarchived
from faultfarm.archive.folders import Archive, StagingDir
from faultfarm.engine import journal
from faultfarm.engine.finish import finish
from faultfarm.errors import InputError, NotArchivedError
from faultfarm.system.files import CHUNK, replacing
from faultfarm.system.interrupts import passing_on_interrupts, shielded


def recover(archive: Archive) -> list[str]:
    """What there is to tell the user. Whatever cannot be added yet stays for the next command."""
    said: list[str] = []
    for folder in unarchived.abandoned(archive.root):
        with passing_on_interrupts(), shielded():
            try:
                _close_logs(folder)
                said += _add(folder, archive)
                unarchived.discard(folder)
            except NotArchivedError as error:
                said.append(str(error))
            except (OSError, InputError, ValueError) as error:
                said.append(f"the results in {folder} are not archived yet: {error}")
    return said


def _add(folder: Path, archive: Archive) -> Iterator[str]:
    for collection in archive.collections.values():
        if (document := folder / f"{collection.noun}.json").exists():
            entry = collection.model.model_validate_json(document.read_bytes())
            if not collection.folder(entry.id).exists():
                archive.store(collection, StagingDir(folder), entry, {})
                yield f"archived {collection.noun} {entry.id}, for which there was no room earlier"
            return
    if (run := journal.replay(folder)) and not archive.runs.folder(run.id).exists():
        last_write = (folder / journal.FILE).stat().st_mtime
        run.seconds = round(max(0.01, last_write - run.started.timestamp()), 2)
        finish(run, StagingDir(folder), archive)
        yield f"archived run {run.id}, which was cut off: {run.verdict}"


def _close_logs(folder: Path) -> None:
    """A log that was being written lacks its end, without which no tool takes it for gzip."""
    for log in folder.glob("*/*.log.gz"):
        inflater = zlib.decompressobj(wbits=31)
        with (
            log.open("rb") as cut,
            replacing(log) as whole,
            gzip.GzipFile("", "wb", 3, whole, mtime=0) as copy,
        ):
            while chunk := cut.read(CHUNK):
                try:
                    copy.write(inflater.decompress(chunk))
                except zlib.error:  # a full disk left a hole
                    break
