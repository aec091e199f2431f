"""Put a run's kernels and images where the lab's workers can fetch them."""

import gzip
import hashlib
import os
import shutil
import struct
import zlib
from dataclasses import dataclass
from pathlib import Path

from faultfarm.kernel.variants import ARCHES
from faultfarm.system.cache import digest
from faultfarm.system.files import replace_file
from faultfarm.system.locks import locked
from faultfarm.system.paths import cache_dir
from faultfarm.targets.lava.file_server import FileServer, make_unlisted
from faultfarm.targets.lava.settings import Artifacts


@dataclass(frozen=True)
class Artifact:
    url: str
    sha256sum: str


class ArtifactStore:
    """One run's files, until it is cleared."""

    def __init__(self, settings: Artifacts, run_id: str) -> None:
        self._settings, self._run_id = settings, run_id
        home = cache_dir("lab-artifacts", digest(settings.address, settings.port))
        self._lock, self._server = home / "lock", FileServer(home, settings.address, settings.port)
        self._folder = (settings.folder or self._server.files) / run_id

    def publish(self, name: str, contents: bytes) -> Artifact:
        checksum = hashlib.sha256(contents).hexdigest()
        path = self._folder / checksum[:16] / name
        url = f"{self.serve()}/{checksum[:16]}/{name}"
        if not path.exists():
            make_unlisted(path.parent)
            replace_file(path, contents, mode=0o644)
        return Artifact(url, checksum)

    def serve(self) -> str:
        """The folder's URL."""
        settings = self._settings
        with locked(self._lock):
            make_unlisted(self._folder)
            os.utime(self._folder)
            own_url = None if settings.folder else self._server.start()
        return f"{settings.url or own_url}/{self._run_id}"

    def clear(self) -> None:
        with locked(self._lock):
            shutil.rmtree(self._folder, ignore_errors=True)
            self._server.stop_if_unused()


def ramdisk(image: Path, boot: str, arch: str) -> bytes:
    """Ready for the bootloader. LAVA must not repack it: it would keep only the first archive."""
    packed = gzip.compress(image.read_bytes(), compresslevel=1, mtime=0)
    return _u_boot_header(packed, arch) + packed if boot == "u-boot" else packed


def _u_boot_header(contents: bytes, arch: str) -> bytes:
    """What `mkimage -O linux -T ramdisk -C none` writes."""
    magic, linux, is_ramdisk = 0x27051956, 5, 3
    fields = (len(contents), 0, 0, zlib.crc32(contents), linux, ARCHES[arch].u_boot, is_ramdisk, 0)
    rest = struct.pack(">5I4B32s", 0, *fields, b"faultfarm")
    return struct.pack(">2I", magic, zlib.crc32(struct.pack(">2I", magic, 0) + rest)) + rest
