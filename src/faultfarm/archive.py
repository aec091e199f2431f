"""The archive: a folder of plain files for each run, which appears whole or not at all."""

import gzip
import json
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from pydantic import ValidationError

from faultfarm.cache import publish, scratch
from faultfarm.errors import InputError
from faultfarm.model import FORMAT, Run


class Draft:
    """A run's folder while it is being written."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.started = datetime.now(UTC)
        self.id = f"{self.started:%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"

    def path(self, name: str) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def copy(self, name: str, source: Path) -> str:
        shutil.copyfile(source, self.path(name))
        return name

    def open_log(self, name: str) -> gzip.GzipFile:
        return gzip.GzipFile(self.path(name), "wb", compresslevel=3, mtime=0)

    def write_log(self, name: str, text: str) -> str:
        with self.open_log(name) as log:
            log.write(text.encode())
        return name


class Archive:
    def __init__(self, root: Path) -> None:
        self.root = root.absolute()

    def folder(self, run_id: str) -> Path:
        return self.root / "runs" / run_id

    @contextmanager
    def draft(self) -> Iterator[Draft]:
        try:
            for name in ("runs", ".drafts"):
                (self.root / name).mkdir(parents=True, exist_ok=True)
        except (PermissionError, NotADirectoryError, FileExistsError) as error:
            raise InputError(f"cannot keep results in {self.root}: {error.strerror}") from None
        with scratch(self.root / ".drafts") as folder:
            yield Draft(folder)

    def add(self, draft: Draft, run: Run) -> None:
        draft.path("run.json").write_text(run.model_dump_json(indent=1) + "\n", encoding="utf-8")
        publish(draft.folder, self.folder(run.id))

    def ids(self) -> list[str]:
        """Newest first."""
        folders = [path for path in self.root.glob("runs/*") if path.is_dir()]
        # Ids tell the second; the folder's own time orders the runs within one.
        folders.sort(key=lambda path: (path.name[:15], path.stat().st_mtime_ns), reverse=True)
        return [path.name for path in folders]

    def find(self, name: str) -> str:
        """The run with this id, or with it as its start or end, or "latest"."""
        ids, name = self.ids(), Path(name.strip()).name
        matches = ids[:1] if name == "latest" else [i for i in ids if i == name]
        matches = matches or [i for i in ids if name and (i.startswith(name) or i.endswith(name))]
        if len(matches) > 1:
            raise InputError(f"{name!r} could be any of {len(matches)} runs, such as {matches[0]}")
        if not matches:
            raise InputError(f"no run {name!r} in {self.root}")
        return matches[0]

    def load(self, run_id: str) -> Run:
        try:
            data = json.loads((self.folder(run_id) / "run.json").read_bytes())
            if data["format"] > FORMAT:
                raise InputError(
                    f"run {run_id} has format {data['format']}, from a newer faultfarm; "
                    f"this one reads up to format {FORMAT}"
                )
            return Run.model_validate(data)
        except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
            cause = "its run.json is not a run" if isinstance(error, ValidationError) else error
            raise InputError(f"run {run_id} is damaged: {cause}") from None
