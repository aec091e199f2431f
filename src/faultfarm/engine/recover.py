"""Archive what a killed command, or a full disk, left in the cache."""

import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path

from faultfarm import unarchived
from faultfarm.archive import Archive, Draft
from faultfarm.engine import journal
from faultfarm.engine.finish import finish
from faultfarm.errors import InputError, NotArchivedError
from faultfarm.files import CHUNK
from faultfarm.interrupts import passing_on_interrupts, shielded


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
    for shelf in archive.shelves.values():
        if (document := folder / f"{shelf.noun}.json").exists():
            entry = shelf.model.model_validate_json(document.read_bytes())
            if not shelf.folder(entry.id).exists():
                archive.store(shelf, Draft(folder), entry, {})
                yield f"archived {shelf.noun} {entry.id}, for which there was no room"
            return
    if (run := journal.replay(folder)) and not archive.runs.folder(run.id).exists():
        last_write = (folder / journal.FILE).stat().st_mtime
        run.seconds = round(max(0.01, last_write - run.started.timestamp()), 2)
        finish(run, Draft(folder), archive)
        yield f"archived run {run.id}, which was cut off: {run.verdict}"


def _close_logs(folder: Path) -> None:
    """A log that was being written lacks its end, without which no tool takes it for gzip."""
    for log in folder.glob("*/*.log.gz"):
        inflater, whole = zlib.decompressobj(wbits=31), log.with_name(".whole")
        with log.open("rb") as cut, gzip.GzipFile(whole, "wb", compresslevel=3, mtime=0) as copy:
            while chunk := cut.read(CHUNK):
                try:
                    copy.write(inflater.decompress(chunk))
                except zlib.error:  # a full disk left a hole
                    break
        whole.replace(log)
