"""What an open push is doing, or why it is doing nothing."""

import shlex
from contextlib import suppress
from pathlib import Path

from faultfarm.model.push import Push
from faultfarm.system.waits import holders


def is_stopped(push: Push) -> bool:
    return bool(push.is_open and push.remote and has_no_worker(push.remote))


def standing(push: Push) -> str:
    if push.remote and is_stopped(push):
        command = shlex.join(["faultfarm", "work", push.remote])
        return f"stopped, because its worker is not running; to go on: {command}"
    return push.activity or ("waiting for its turn" if push.state == "waiting" else "starting")


def has_no_worker(remote: str) -> bool:
    """False if that cannot be known, as on another machine."""
    folder = Path(remote, "farm")
    with suppress(OSError, ValueError):
        return folder.is_dir() and not holders(folder.glob("*.lock"))
    return False
