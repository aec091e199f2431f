"""The built-in artifact server: Python's http.server, which runs while any run has files in it.

It outlives faultfarm, since a detached run's jobs fetch their files later. Callers hold a lock.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from faultfarm.errors import FarmError
from faultfarm.system.files import replace_file
from faultfarm.system.locks import locked, try_lock

ABANDONED_SECONDS = 8 * 24 * 3600  # longer than any job may queue


class FileServer:
    def __init__(self, home: Path, address: str, port: int) -> None:
        self.files = home / "files"
        self._home, self._address, self._wanted_port = home, address, port

    def start(self) -> str:
        """Its URL. It may be running already."""
        if serving := try_lock(self._home / "serving"):  # the server holds this as long as it runs
            with serving:
                self._spawn(self._free_port(), serving.fileno())
        host = f"[{self._address}]" if ":" in self._address else self._address
        return f"http://{host}:{self._last_port()}"

    def stop_if_unused(self) -> None:
        for folder in self.files.glob("*/"):
            if time.time() - folder.stat().st_mtime < ABANDONED_SECONDS:
                return
            shutil.rmtree(folder)
        with suppress(OSError, ValueError):
            pid = int((self._home / "pid").read_text())
            # After a reboot, that number may be another program's.
            if os.fsencode(self.files) in Path(f"/proc/{pid}/cmdline").read_bytes().split(b"\0"):
                os.kill(pid, signal.SIGKILL)
                with locked(self._home / "serving"):
                    (self._home / "pid").unlink()

    def _last_port(self) -> int:
        remembered = self._home / "port"
        return int(remembered.read_text() or 0) if remembered.exists() else 0

    def _free_port(self) -> int:
        family = socket.AF_INET6 if ":" in self._address else socket.AF_INET
        # Jobs in the queue know the last port.
        for port in [self._wanted_port] if self._wanted_port else [self._last_port(), 0]:
            try:
                with socket.create_server((self._address, port), family=family) as probe:
                    return int(probe.getsockname()[1])
            except OSError as error:
                cause = error.strerror
        raise FarmError(f"cannot serve artifacts on {self._address}, port {port}: {cause}")

    def _spawn(self, port: int, lock: int) -> None:
        make_unlisted(self.files)  # only now: the released server would take its index for a run
        where = ["--bind", self._address or "0.0.0.0", "--directory", str(self.files), str(port)]
        server = subprocess.Popen(
            [sys.executable, "-I", "-u", "-m", "http.server", *where],
            env={},
            cwd="/",
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            pass_fds=[lock],
            start_new_session=True,
        )
        assert server.stdout
        replace_file(self._home / "pid", str(server.pid))
        replace_file(self._home / "port", str(port))
        with server.stdout:
            if not server.stdout.readline().endswith(b"\n"):  # it prints a line once it listens
                raise FarmError(f"cannot serve artifacts on {self._address}, port {port}")


def make_unlisted(folder: Path) -> None:
    """A web server lists a folder that has no index.html. Only a job should know these names."""
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(0o755)  # whatever the umask
    if not (folder / "index.html").exists():
        replace_file(folder / "index.html", "", durable=False, mode=0o644)
