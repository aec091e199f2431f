"""Tarballs, streamed into the store. Nothing is unpacked, so no member can escape."""

import os
import posixpath
import subprocess
import tarfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from faultfarm.errors import FarmError, InputError
from faultfarm.kernel.source.limits import MAX_ENTRIES, MAX_FILE_MIB, MAX_TOTAL_MIB
from faultfarm.kernel.source.links import links_in, missing_submodule, require_self_contained
from faultfarm.kernel.source.store import FILE, LINK, PROGRAM, Store, object_id
from faultfarm.kernel.source.tar_members import members
from faultfarm.system import process
from faultfarm.system.cache import digest, identity

MAX_NAME_BYTES = 4096
MAX_NAMES_MIB = 64
# Larger files then go straight into a pack, and stay there, without being held in memory.
_FAST_IMPORT = ["-c", "fastimport.unpackLimit=0", "fast-import", "--big-file-threshold=8m"]


class _Blob(NamedTuple):
    mode: str
    mark: int
    size: int


def import_tarball(path: Path) -> str:
    """The id of the tarball's tree, less the one folder that holds it all."""

    def read() -> str:
        tree = _fast_import(store, path, f"refs/tarballs/{key}")
        top = store.git("ls-tree", tree).splitlines()
        if len(top) == 1 and top[0].split()[1] == "tree":
            tree = top[0].split()[2]
        return store.mark_whole(tree)

    store = Store()
    key = digest(identity(path), identity(store.path / "HEAD"))
    tree = store.remembered("tarballs", key, "tree", read, object_id)
    require_self_contained(tree, str(path))
    for submodule in links_in(tree).declared:  # git archive leaves an empty folder for each
        if not store.attempt("ls-tree", tree, "--", submodule).stdout:
            raise missing_submodule(str(path), submodule)
    return tree


def _fast_import(store: Store, path: Path, ref: str) -> str:
    command = ["git", *_FAST_IMPORT, "--quiet", "--force", "--done", "--depth=0"]
    with process.spawn(command, env=store.env, stdin=subprocess.PIPE) as git:
        assert git.stdin
        try:
            blobs = _send_blobs(path, git.stdin)
            git.stdin.write(f"commit {ref}\ncommitter - <> 0 +0000\ndata 0\n".encode())
            for name, blob in blobs.items():
                git.stdin.write(
                    b'M %s :%d "%s"\n' % (blob.mode.encode(), blob.mark, _escaped(name))
                )
            git.stdin.write(b"done\n")
        except tarfile.TarError as error:
            raise InputError(f"{path} is not a readable tarball: {error}") from None
        except BrokenPipeError:
            pass  # git has stopped, and says why below
        _, errors = git.communicate()
    process.pause()
    if git.returncode:
        raise FarmError(f"cannot store {path}: {errors.decode(errors='replace').strip()}")
    return store.git("rev-parse", f"{ref}^{{tree}}")


def _send_blobs(path: Path, git: IO[bytes]) -> dict[str, _Blob]:
    """Write each file's contents to git, and return what goes into the tree."""
    blobs: dict[str, _Blob] = {}
    usage = _Usage(path)
    for mark, (member, chunks) in enumerate(members(path), start=1):
        name = _name(path, member.name)
        usage.add_name(name)
        if ".git" in name.split("/") or member.isdir() or member.isdev():
            continue
        if member.islnk():
            if not (blob := blobs.get(_name(path, member.linkname))):
                raise InputError(f"{path} lacks {member.linkname}, of which {name} is a hard link")
            usage.add_file(name, blob.size)
        elif member.issym():
            target = os.fsencode(_within_limit(path, member.linkname))
            blob = _Blob(LINK, mark, len(target))
            usage.add_name(member.linkname, is_entry=False)
            _send(git, blob, iter([target]))
        else:
            blob = _Blob(PROGRAM if member.mode & 0o100 else FILE, mark, member.size)
            usage.add_file(name, blob.size)
            _send(git, blob, chunks)
        blobs[name] = blob
    if clash := min(usage.folders & blobs.keys(), default=None):
        raise InputError(f"{path} has members below {clash or '.'}, which is not a folder")
    return blobs


def _send(git: IO[bytes], blob: _Blob, chunks: Iterator[bytes]) -> None:
    git.write(b"blob\nmark :%d\ndata %d\n" % (blob.mark, blob.size))
    git.writelines(chunks)
    git.write(b"\n")


def _name(path: Path, raw: str) -> str:
    parts = PurePosixPath(_within_limit(path, raw).lstrip("/")).parts
    if ".." in parts:
        raise InputError(f"{path} has a member outside its own folder: {raw}")
    return "/".join(parts)


def _within_limit(path: Path, name: str) -> str:
    if len(os.fsencode(name)) >= MAX_NAME_BYTES:
        raise InputError(
            f"{path} has a name longer than the limit of {MAX_NAME_BYTES} bytes: {name[:60]}..."
        )
    return name


def _escaped(name: str) -> bytes:
    return os.fsencode(name).replace(b"\\", b"\\\\").replace(b'"', b'\\"').replace(b"\n", b"\\n")


class _Usage:
    """What a tarball would take once unpacked, held to the limits before any of it is read."""

    def __init__(self, path: Path) -> None:
        self.folders = {""}
        self._path = path
        self._members = self._name_bytes = self._bytes = 0

    def add_name(self, name: str, *, is_entry: bool = True) -> None:
        self._members += is_entry
        self._name_bytes += len(name)
        while is_entry and (name := posixpath.dirname(name)) not in self.folders:
            self.folders.add(name)
            self._name_bytes += len(name)
        if max(self._members, len(self.folders)) > MAX_ENTRIES:
            raise InputError(f"{self._path} has more than the limit of {MAX_ENTRIES:,} members")
        if self._name_bytes > MAX_NAMES_MIB << 20:
            raise InputError(
                f"{self._path} has more than the limit of {MAX_NAMES_MIB} MiB of names"
            )

    def add_file(self, name: str, size: int) -> None:
        self._bytes += size
        if size > MAX_FILE_MIB << 20:
            raise InputError(f"{self._path}: {name} is larger than the limit of {MAX_FILE_MIB} MiB")
        if self._bytes > MAX_TOTAL_MIB << 20:
            raise InputError(f"{self._path} unpacks to more than the limit of {MAX_TOTAL_MIB} MiB")
