"""The archive's pushes/ID/push.json. Unlike a run, it is replaced as the work goes on."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pydantic_core import from_json

from faultfarm.model.push import Push
from faultfarm.model.run import FORMAT
from faultfarm.model.upgrade import add_causes
from faultfarm.system.files import replace_file


def push_folder(root: Path, push_id: str) -> Path:
    return root / "pushes" / push_id


def read_pushes(root: Path) -> list[Push]:
    """Newest first. One that is damaged, or from a newer faultfarm, must not block the rest."""
    return sorted(_readable(root), key=lambda push: push.started, reverse=True)


def _readable(root: Path) -> Iterator[Push]:
    for path in root.glob("pushes/*/push.json"):
        with suppress(OSError, ValueError, AttributeError):
            fields = from_json(path.read_bytes())
            add_causes(fields.get("findings"))
            push = Push.model_validate(fields)
            if push.format <= FORMAT and push.id == path.parent.name:
                yield push


def save_push(root: Path, push: Push) -> None:
    replace_file(push_folder(root, push.id) / "push.json", push.model_dump_json(indent=1) + "\n")
