"""Child processes that cannot outlive faultfarm, however it dies."""

import os
import subprocess
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from faultfarm.errors import FarmError, InterruptError

Command = Sequence[str | Path]
Environment = Mapping[str, str]
Stream = int | IO[Any]

# Leads the child's process group, and kills all of it once our end of its input
# closes. The kernel closes that end even if we get SIGKILL.
_WATCHDOG = ["/bin/sh", "-c", "read -r _; kill -s KILL 0"]

_interrupted = threading.Event()
_lifelines: set[IO[bytes]] = set()


def interrupt() -> None:
    """Kill every child, and make every thread's next wait raise InterruptError."""
    _interrupted.set()
    for lifeline in list(_lifelines):
        lifeline.close()


def resume() -> None:
    _interrupted.clear()


def pause(seconds: float = 0) -> None:
    if _interrupted.wait(seconds):
        raise InterruptError


@contextmanager
def spawn(
    command: Command,
    *,
    env: Environment | None = None,
    cwd: Path | None = None,
    stdin: Stream = subprocess.DEVNULL,
    stdout: Stream = subprocess.PIPE,
    stderr: Stream = subprocess.PIPE,
    pass_fds: Sequence[int] = (),
) -> Iterator[subprocess.Popen[bytes]]:
    """Start a command. It and its descendants are killed when the block ends."""
    with subprocess.Popen(_WATCHDOG, stdin=subprocess.PIPE, env={}, process_group=0) as watchdog:
        assert watchdog.stdin
        _lifelines.add(watchdog.stdin)
        try:
            pause()
            try:
                child = subprocess.Popen(
                    command,
                    env={**_neutral_environment(), **(env or {})},
                    cwd=cwd,
                    stdin=stdin,
                    stdout=stdout,
                    stderr=stderr,
                    pass_fds=pass_fds,
                    process_group=watchdog.pid,
                )
            except FileNotFoundError:
                raise FarmError(f"{command[0]} is not installed; see `faultfarm doctor`") from None
            with child:
                try:
                    yield child
                finally:
                    watchdog.stdin.close()
                    child.kill()
                    if child.stdin:
                        with suppress(BrokenPipeError):  # it would hide why the block ended
                            child.stdin.close()
        finally:
            _lifelines.discard(watchdog.stdin)


def attempt(
    command: Command,
    *,
    env: Environment | None = None,
    cwd: Path | None = None,
    feed: bytes = b"",
    stdout: Stream = subprocess.PIPE,
    stderr: Stream = subprocess.PIPE,
    pass_fds: Sequence[int] = (),
) -> subprocess.CompletedProcess[bytes]:
    """Run a command to its end, whatever its status."""
    with spawn(
        command,
        env=env,
        cwd=cwd,
        stdin=subprocess.PIPE,
        stdout=stdout,
        stderr=stderr,
        pass_fds=pass_fds,
    ) as child:
        output, errors = child.communicate(feed)
    pause()
    return subprocess.CompletedProcess(command, child.returncode, output or b"", errors or b"")


def run(
    command: Command, *, env: Environment | None = None, cwd: Path | None = None, feed: bytes = b""
) -> str:
    """The output of a command that has no business failing."""
    done = attempt(command, env=env, cwd=cwd, feed=feed)
    if done.returncode:
        raise FarmError(f"{command[0]} failed: {complaint(done)}")
    return os.fsdecode(done.stdout).rstrip("\n")


def complaint(done: subprocess.CompletedProcess[bytes]) -> str:
    lines = (done.stderr or done.stdout).decode(errors="replace").strip().splitlines()
    return "\n".join(lines[-8:]) or f"exit status {done.returncode}"


def _neutral_environment() -> dict[str, str]:
    """Ours, less what would steer make or git behind the cache's back."""
    kept = ("PATH", "HOME", "USER", "TMPDIR", "SSH_", "XDG_", "APT_", "SSL_", "LD_LIBRARY_PATH")
    for_git_remotes = ("GIT_SSH", "GIT_SSL", "GIT_ASKPASS", "GIT_CONFIG")
    return {
        name: value
        for name, value in os.environ.items()
        if name.startswith(kept + for_git_remotes) or name.lower().endswith("_proxy")
    } | {"LC_ALL": "C"}
