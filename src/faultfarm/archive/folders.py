"""The archive: a folder of plain files for each run, which appears whole or not at all."""

import gzip
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import ValidationError
from pydantic_core import from_json

from faultfarm.archive.ids import find_id, matching, new_id, newest_first
from faultfarm.archive.unarchived import staging_folder
from faultfarm.errors import InputError, NotArchivedError
from faultfarm.model.bisection import Bisection
from faultfarm.model.comparison import Comparison
from faultfarm.model.push import Push
from faultfarm.model.reproduction import Reproduction
from faultfarm.model.run import FORMAT, Run
from faultfarm.model.upgrade import add_causes
from faultfarm.system.cache import publish, scratch, scratch_in_use
from faultfarm.system.files import replace_file

Entry = TypeVar("Entry", Run, Comparison, Bisection, Reproduction, Push)
AnyEntry = Run | Comparison | Bisection | Reproduction | Push


class StagingDir:
    """A folder of the archive while it is being written."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.started = datetime.now(UTC)
        self.id = new_id(self.started)

    def age(self) -> float:
        """In seconds."""
        return round((datetime.now(UTC) - self.started).total_seconds(), 2)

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


def encoded(entry: AnyEntry) -> bytes:
    return (entry.model_dump_json(indent=1) + "\n").encode()


def file_in(folder: Path, name: str) -> Path:
    """A file that an entry names. Neither `..` nor a link can lead out of its folder."""
    with suppress(OSError, ValueError, RuntimeError):
        path = (folder / name).resolve()
        if path.is_relative_to(folder.resolve()) and path.is_file():
            return path
    raise InputError(f"there is no file {name} in {folder.name}")


class Collection(Generic[Entry]):
    """The archive's folders of one kind."""

    def __init__(self, root: Path, noun: str, model: type[Entry], plural: str = "") -> None:
        self._root, self.noun, self.name = root, noun, plural or f"{noun}s"
        self.model: type[Entry] = model
        self.path = root / self.name

    def folder(self, entry_id: str) -> Path:
        return self.path / entry_id

    def document(self, entry_id: str) -> Path:
        return self.folder(entry_id) / f"{self.noun}.json"

    def file(self, entry_id: str, name: str) -> Path:
        return file_in(self.folder(entry_id), name)

    def add(self, staging: StagingDir, entry: Entry) -> None:
        staging.path(f"{self.noun}.json").write_bytes(encoded(entry))
        self.path.mkdir(exist_ok=True)
        publish(staging.folder, self.folder(entry.id))

    def ids(self) -> list[str]:
        """Newest first."""
        return newest_first(self.path)

    def matches(self, name: str) -> list[str]:
        return matching(name, self.ids())

    def find(self, name: str) -> str:
        """The id that `name` is, starts or ends; or the "latest"."""
        return find_id(name, self.ids(), self.name, f"no {self.noun} {name!r} in {self._root}")

    def get(self, name: str) -> Entry:
        return self.load(self.find(name))

    def load(self, entry_id: str) -> Entry:
        noun = self.noun
        if not self.document(entry_id).is_file():
            raise InputError(f"{noun} {entry_id} is damaged: it has no {noun}.json")
        try:
            data = from_json(self.file(entry_id, f"{noun}.json").read_bytes())
            if data["format"] > FORMAT:
                raise InputError(
                    f"{noun} {entry_id} has format {data['format']}, from a newer faultfarm; "
                    f"this faultfarm reads up to format {FORMAT}"
                )
            add_causes(data.get("results"))
            # Its folder names it, even if someone has renamed that.
            return self.model.model_validate({**data, "id": entry_id})
        except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
            is_invalid = isinstance(error, ValidationError)
            cause = f"its {noun}.json is not a valid {noun}" if is_invalid else error
            if isinstance(error, OSError):
                cause = f"{noun}.json: {error.strerror}"
            raise InputError(f"{noun} {entry_id} is damaged: {cause}") from None


class Archive:
    def __init__(self, root: str | os.PathLike[str]) -> None:
        self.root = Path(root).absolute()
        self.runs = Collection(self.root, "run", Run)
        self.comparisons = Collection(self.root, "comparison", Comparison)
        self.bisections = Collection(self.root, "bisection", Bisection)
        self.reproductions = Collection(self.root, "reproduction", Reproduction)
        self.pushes = Collection(self.root, "push", Push, "pushes")
        # An entry refers only to the collections before its own.
        collections = (
            self.runs,
            self.comparisons,
            self.bisections,
            self.reproductions,
            self.pushes,
        )
        self.collections: dict[str, Collection[Any]] = {
            collection.name: collection for collection in collections
        }

    @classmethod
    def existing(cls, root: Path) -> "Archive":
        if not root.is_dir():
            raise InputError(f"there is no archive in {root}")
        return cls(root)

    def find(self, name: str) -> tuple["Collection[Any]", str]:
        """An entry of any kind. A run comes first."""
        collection = next((s for s in self.collections.values() if s.matches(name)), self.runs)
        return collection, collection.find(name)

    @contextmanager
    def staging(self) -> Iterator[StagingDir]:
        try:
            for path in (self.runs.path, self.root / ".drafts"):
                path.mkdir(parents=True, exist_ok=True)
        except (PermissionError, NotADirectoryError, FileExistsError) as error:
            raise InputError(f"cannot keep results in {self.root}: {error.strerror}") from None
        with scratch(self.root / ".drafts") as folder:
            yield StagingDir(folder)

    @contextmanager
    def durable_staging(self) -> Iterator[StagingDir]:
        """A staging directory for `store`. If it is not stored, the next command finds it."""
        with self.staging(), staging_folder(self.root) as folder:
            yield StagingDir(folder)

    def store(
        self,
        collection: Collection[Entry],
        staging: StagingDir,
        entry: Entry,
        texts: Mapping[str, str],
    ) -> None:
        """Add a copy of the staging directory, with these further files."""
        try:
            with self.staging() as copy:
                for file in staging.folder.rglob("[!.]*"):
                    if file.is_file():
                        copy.copy(str(file.relative_to(staging.folder)), file)
                for name, text in texts.items():
                    copy.path(name).write_text(text, encoding="utf-8")
                collection.add(copy, entry)
        except OSError as error:
            with suppress(OSError):  # the cache may be on the same disk
                for name, text in {
                    **texts,
                    f"{collection.noun}.json": encoded(entry).decode(),
                }.items():
                    replace_file(staging.folder / name, text)
            raise NotArchivedError(
                entry,
                f"cannot add {collection.noun} {entry.id} to {self.root}: {error.strerror}. "
                "Free some space; the next command that uses this archive will then add it.",
            ) from None

    def busy_since(self) -> float | None:
        """When the oldest command that is still writing here began."""
        return min(scratch_in_use(self.root / ".drafts"), default=None)


def parts_of(entry: AnyEntry) -> list[tuple[str, str]]:
    """The collection and id of each entry that this one refers to."""
    parts: list[tuple[str, str | None]] = []
    match entry:
        case Comparison():
            parts = [("runs", variant.run) for variant in entry.variants]
        case Bisection():
            parts = [("runs", step.run) for step in [*entry.steps, entry.revert] if step]
        case Reproduction():
            parts = [("comparisons", answer.comparison) for answer in entry.answers]
        case Push():
            parts = [("runs", entry.run), ("runs", entry.base_run)]
            parts += [("comparisons", entry.comparison)]
            parts += [("bisections", finding.bisection) for finding in entry.findings]
    return list(dict.fromkeys((collection, part) for collection, part in parts if part))
