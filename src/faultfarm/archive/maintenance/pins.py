"""An entry is pinned by a file pins/ID, which holds the reason. Its own folder never changes."""

from faultfarm.archive.folders import Archive
from faultfarm.system.files import replace_file


def pins(archive: Archive) -> dict[str, str]:
    files = (path for path in archive.root.glob("pins/[!.]*") if not path.is_symlink())
    return {p.name: p.read_text("utf-8", "replace").strip() for p in files if p.is_file()}


def pin(archive: Archive, entry_id: str, reason: str) -> None:
    replace_file(archive.root / "pins" / entry_id, f"{reason}\n")


def unpin(archive: Archive, entry_id: str) -> None:
    (archive.root / "pins" / entry_id).unlink(missing_ok=True)
