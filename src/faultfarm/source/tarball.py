"""Tarballs, streamed into the store. Nothing is unpacked, so no member can escape."""

import io
import os
import subprocess
import tarfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any

from faultfarm import files, process
from faultfarm.cache import cached, digest, identity
from faultfarm.errors import FarmError, InputError
from faultfarm.source.store import Store


def import_tarball(path: Path) -> str:
    """The id of the tarball's tree, less the one folder that holds it all."""

    def fill(entry: Path) -> None:
        store = Store()
        tree = _fast_import(store, path, f"refs/tarballs/{key}")
        top = store.git("ls-tree", tree).splitlines()
        if len(top) == 1 and top[0].split()[1] == "tree":
            tree = top[0].split()[2]
        (entry / "tree").write_text(store.mark_whole(tree))

    key = digest(identity(path), identity(Store().path / "HEAD"))
    return (cached("tarballs", key, fill) / "tree").read_text()


def _fast_import(store: Store, path: Path, ref: str) -> str:
    command = ["git", "fast-import", "--quiet", "--force", "--done", "--depth=0"]
    with process.spawn(command, env=store.env, stdin=subprocess.PIPE) as git:
        assert git.stdin
        try:
            changes = list(_send_blobs(path, git.stdin))
            git.stdin.write(f"commit {ref}\ncommitter - <> 0 +0000\ndata 0\n".encode())
            git.stdin.write(b"".join(changes) + b"done\n")
        except tarfile.TarError as error:
            raise InputError(f"{path} is not a readable tarball: {error}") from None
        except BrokenPipeError:
            pass  # git has stopped, and says why below
        _, errors = git.communicate()
    process.pause()
    if git.returncode:
        raise FarmError(f"cannot store {path}: {errors.decode(errors='replace').strip()}")
    return store.git("rev-parse", f"{ref}^{{tree}}")


def _send_blobs(path: Path, git: IO[bytes]) -> Iterator[bytes]:
    """Write each file's contents to git, and yield the line that puts it in the tree."""
    marks: dict[str, int] = {}
    stream = io.BufferedReader(_Joined(files.chunks(path)))
    with tarfile.open(fileobj=stream, mode="r|") as archive:
        for mark, member in enumerate(archive, start=1):
            name = PurePosixPath(member.name.lstrip("/"))
            if ".." in name.parts:
                raise InputError(f"{path} has a member outside its own folder: {member.name}")
            if ".git" in name.parts:
                continue
            if member.islnk() and member.linkname in marks:
                mark = marks[member.linkname]
            elif member.issym() or member.isfile():
                file = archive.extractfile(member) if member.isfile() else None
                contents = file.read() if file else os.fsencode(member.linkname)
                git.write(b"blob\nmark :%d\ndata %d\n%s\n" % (mark, len(contents), contents))
                marks[member.name] = mark
            else:
                continue
            mode = 120000 if member.issym() else 100755 if member.mode & 0o100 else 100644
            yield b'M %d :%d "%s"\n' % (mode, mark, _escaped(os.fsencode(name)))


def _escaped(name: bytes) -> bytes:
    return name.replace(b"\\", b"\\\\").replace(b'"', b'\\"').replace(b"\n", b"\\n")


class _Joined(io.RawIOBase):
    """Chunks as a file."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size
