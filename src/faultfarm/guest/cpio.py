"""Write newc cpio archives. Device nodes and root's ownership need no privilege this way."""

import stat
from pathlib import Path, PurePosixPath
from typing import IO


class Cpio:
    """Use in a `with` block. Parent folders are added as needed."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._names: set[str] = set()

    def __enter__(self) -> "Cpio":
        # The kernel reads archives end to end, provided each starts on a word boundary.
        self._file.write(bytes(-self._file.tell() % 4))
        return self

    def __exit__(self, *_: object) -> None:
        self._entry("TRAILER!!!", 0)

    def folder(self, name: str) -> None:
        self._entry(name, stat.S_IFDIR | 0o755)

    def data(self, name: str, contents: bytes, permissions: int = 0o644) -> None:
        self._entry(name, stat.S_IFREG | permissions, contents)

    def file(self, name: str, source: Path) -> None:
        self.data(name, source.read_bytes(), 0o755 if source.stat().st_mode & 0o100 else 0o644)

    def tree(self, name: str, source: Path) -> None:
        self.folder(name)
        for path in sorted(source.rglob("*")):
            if path.is_file():
                self.file(f"{name}/{path.relative_to(source)}", path)

    def symlink(self, name: str, target: str) -> None:
        self._entry(name, stat.S_IFLNK | 0o777, target.encode())

    def character_device(self, name: str, major: int, minor: int) -> None:
        self._entry(name, stat.S_IFCHR | 0o600, device=(major, minor))

    def _entry(
        self, name: str, mode: int, contents: bytes = b"", device: tuple[int, int] = (0, 0)
    ) -> None:
        if name in self._names:
            return
        if (parent := str(PurePosixPath(name).parent)) != ".":
            self.folder(parent)
        self._names.add(name)
        encoded = name.encode() + b"\0"
        inode, links = len(self._names), 1
        fields = (inode, mode, 0, 0, links, 0, len(contents), 0, 0, *device, len(encoded), 0)
        for part in (b"070701" + b"%08x" * len(fields) % fields + encoded, contents):
            self._file.write(part + bytes(-len(part) % 4))
