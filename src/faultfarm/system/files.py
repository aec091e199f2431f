"""Reading the files that users bring, and replacing a file atomically."""

import bz2
import codecs
import gzip
import lzma
import os
import subprocess
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from faultfarm.errors import InputError
from faultfarm.system import process

CHUNK = 1 << 20
MAX_TEXT_MIB = 1

_OPENERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\0": lzma.open,
}
_PROGRAMS = {b"\x28\xb5\x2f\xfd": "zstd", b"\x04\x22\x4d\x18": "lz4", b"\x02\x21\x4c\x18": "lz4"}


def chunks(path: Path) -> Iterator[bytes]:
    """A file's contents, decompressed if it is gzip, bzip2, xz, zstd or lz4."""
    with _naming(path), path.open("rb") as file:
        magic = file.peek(8)
        if program := next((p for m, p in _PROGRAMS.items() if magic.startswith(m)), None):
            yield from _chunks_through(program, path)
            return
        opener = next((o for m, o in _OPENERS.items() if magic.startswith(m)), None)
        stream = opener(file) if opener else file
        while chunk := stream.read(CHUNK):
            yield chunk


def _chunks_through(program: str, path: Path) -> Iterator[bytes]:
    with (
        path.open("rb") as file,
        process.spawn([program, "-dc"], stdin=file, stderr=subprocess.DEVNULL) as child,
    ):
        assert child.stdout
        while chunk := child.stdout.read(CHUNK):
            yield chunk
        if child.wait():
            raise InputError(f"cannot read {path}: {program} finds it damaged or cut short")


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read {path}: {cause}") from None


def read_bytes(path: Path, limit_mib: int) -> bytes:
    contents = bytearray()
    for chunk in chunks(path):
        contents += chunk
        if len(contents) > limit_mib << 20:
            raise InputError(f"{path} is larger than the limit of {limit_mib} MiB")
    return bytes(contents)


def encoding_of(start: bytes) -> str:
    """The codec for text that begins this way. Both kinds drop a byte-order mark."""
    is_utf16 = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return "utf-16" if is_utf16 else "utf-8-sig"


def read_text(path: Path) -> str:
    """A small text file, with any byte-order mark and line ending."""
    contents = read_bytes(path, MAX_TEXT_MIB)
    text = contents.decode(encoding_of(contents), errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def replacing(path: Path, *, durable: bool = True, mode: int | None = None) -> Iterator[IO[bytes]]:
    """The one atomic write. Nobody sees half a file, even after a power cut if it is `durable`.

    A file that is not durable is absent for a moment: ext4 would otherwise wait for the disk.
    """
    if not path.parent.is_dir():
        path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name[:200]}.{threading.get_native_id()}.tmp")
    try:
        with temporary.open("wb") as file:
            yield file
            if mode is not None:
                os.fchmod(file.fileno(), mode)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        if not durable:
            path.unlink(missing_ok=True)
        temporary.replace(path)
    except BaseException:
        temporary.unlink(missing_ok=True)
        raise
    if durable:
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def replace_file(
    path: Path, text: str | bytes, *, durable: bool = True, mode: int | None = None
) -> None:
    with replacing(path, durable=durable, mode=mode) as file:
        file.write(text.encode(errors="replace") if isinstance(text, str) else text)
