"""Read logs made elsewhere into the archive, as a stream."""

import codecs
import itertools
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from faultfarm.archive.folders import Archive
from faultfarm.console.lines import LineTooLongError, Splitter
from faultfarm.console.tap import TooDeepError
from faultfarm.engine.finish import finish
from faultfarm.errors import InputError
from faultfarm.model.run import Run
from faultfarm.system import files
from faultfarm.verdicts.imported_log import ImportedLog


def ingest(paths: Sequence[Path], archive: Archive, arch: str | None = None) -> Run:
    for path in paths:
        if path.is_dir() or not path.exists():
            raise InputError(f"{path} is not a file")
    with archive.staging() as staging:
        command = shlex.join(["faultfarm", "ingest", *(str(path.absolute()) for path in paths)])
        run = Run(id=staging.id, started=staging.started, command=_printable(command))
        labels: set[str] = set()
        for number, path in enumerate(paths, start=1):
            label = _printable(path.name if path.name not in labels else f"{path.name} ({number})")
            labels.add(label)
            name = f"logs/{number}-{re.sub(r'[^A-Za-z0-9_-]+', '-', path.stem)[:60]}.log.gz"
            log, splitter = ImportedLog(name, arch), Splitter()
            try:
                with staging.open_log(name) as copy:
                    for chunk in _as_utf8(files.chunks(path)):
                        copy.write(chunk)
                        for raw in splitter.feed(chunk):
                            log.feed(splitter.count, raw)
                for raw in splitter.finish():
                    log.feed(splitter.count, raw)
                log.add_to(run, label, prefix=f"{label}/" if len(paths) > 1 else "")
            except (LineTooLongError, TooDeepError) as error:
                raise InputError(f"{path}: {error}") from None
        return finish(run, staging, archive)


def _printable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _as_utf8(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Windows tools save UTF-16, and some terminal programs end lines with CR alone."""
    first = next(chunks, b"")
    is_utf16 = files.encoding_of(first) == "utf-16"
    decoder = codecs.getincrementaldecoder("utf-16")(errors="replace")
    ends_in_cr = b"\r" in first and b"\n" not in first
    for chunk in itertools.chain([first], chunks):
        text = decoder.decode(chunk).encode() if is_utf16 else chunk
        yield text.replace(b"\r", b"\n") if ends_in_cr else text
