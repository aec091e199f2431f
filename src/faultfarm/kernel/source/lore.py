"""A thread from a mailing-list archive, by message-id. b4 does the fetching."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from faultfarm.errors import InputError
from faultfarm.system import process
from faultfarm.system.cache import scratch

_MESSAGE_ID = re.compile(r"<[^\s<>]+@[^\s<>]+>|https?://\S+/\S+@\S+|[^\s<>/]+@[^\s<>/]+")
_FILE_ENDINGS = (".patch", ".diff", ".mbox", ".mbx", ".eml", ".gz")


def is_message_id(text: str) -> bool:
    """Or an archive's address for one. A file of that name comes first."""
    looks_like_one = _MESSAGE_ID.fullmatch(text.strip()) and not text.lower().endswith(
        _FILE_ENDINGS
    )
    return bool(looks_like_one) and not Path(text).exists()


@contextmanager
def fetched_thread(message_id: str) -> Iterator[Path]:
    """A maildir."""
    if not shutil.which("b4"):
        raise InputError(f"{message_id} is not a file, and fetching it as a message-id needs b4")
    with scratch() as folder:
        command = ["b4", "mbox", "--no-cache", "--save-as-maildir", "--mbox-name=thread"]
        done = process.attempt([*command, "--", message_id.strip()], cwd=folder)
        if done.returncode or not (folder / "thread").is_dir():
            cause = process.complaint(done).splitlines()[-1]
            raise InputError(f"b4 cannot fetch {message_id}: {cause}")
        yield folder / "thread"
