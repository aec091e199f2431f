"""The members of a tarball, one at a time, in bounded memory."""

import io
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from faultfarm.errors import InputError
from faultfarm.system import files

MAX_HEADER_MIB = 1
MAX_STREAM_MIB = 16384  # with what is not copied, such as a .git folder
_MAX_GLOBAL_HEADERS = 64


def members(path: Path) -> Iterator[tuple[tarfile.TarInfo, Iterator[bytes]]]:
    """Each member, and its contents in chunks. They can be read until the next one is taken."""
    stream = _Stream(path)
    try:
        stream.allow(0)
        with tarfile.open(fileobj=stream, mode="r|", tarinfo=_StrictInfo) as archive:
            while member := archive.next():
                archive.members.clear()  # type: ignore[attr-defined]
                if member.size < 0 or len(archive.pax_headers) > _MAX_GLOBAL_HEADERS:
                    raise tarfile.ReadError(f"the header of {member.name[:80]} is damaged")
                # tarfile reads long names, pax headers and sparse maps whole.
                stream.allow(archive.offset)
                yield member, _chunks(archive, member)
        stream.finish()
    except (tarfile.TarError, ValueError, IndexError, RecursionError) as error:
        cause = error if isinstance(error, tarfile.TarError) else "a header is damaged"
        raise InputError(f"{path} is not a readable tarball: {cause}") from None


def _chunks(archive: tarfile.TarFile, member: tarfile.TarInfo) -> Iterator[bytes]:
    file = archive.extractfile(member)
    assert file
    while chunk := file.read(files.CHUNK):
        yield chunk


class _StrictInfo(tarfile.TarInfo):
    @classmethod
    def frombuf(cls, buf: bytes | bytearray, encoding: str, errors: str) -> Self:
        """tarfile takes a damaged or missing header for the end, and drops all that follows."""
        try:
            return super().frombuf(buf, encoding, errors)
        except tarfile.HeaderError:
            if buf == bytes(tarfile.BLOCKSIZE):
                raise
            cause = "it is cut short" if len(buf) < tarfile.BLOCKSIZE else "a header is damaged"
            raise tarfile.ReadError(cause) from None


class _Stream(io.RawIOBase):
    """The decompressed file, which can be read only as far as is allowed."""

    def __init__(self, path: Path) -> None:
        self._path, self._chunks = path, files.chunks(path)
        self._rest = memoryview(b"")
        self._position = self._end = 0

    def allow(self, offset: int) -> None:
        """Up to the end of the headers that start there."""
        if offset > MAX_STREAM_MIB << 20:
            raise InputError(f"{self._path} unpacks to more than the limit of {MAX_STREAM_MIB} MiB")
        self._end = offset + (MAX_HEADER_MIB << 20)

    def finish(self) -> None:
        """A compressed file's checksum is at its end, behind some padding."""
        for chunk in self._chunks:
            self._position += len(chunk)
            self.allow(self._position)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self._position > self._end:
            raise InputError(
                f"{self._path} has a member whose headers are larger than the limit of "
                f"{MAX_HEADER_MIB} MiB"
            )
        self._rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        self._position += size
        return size
