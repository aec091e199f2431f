"""What is asked of a branch, and a remote's lasting settings."""

from pathlib import Path

from pydantic import ValidationError

from faultfarm.errors import InputError
from faultfarm.model.base import DataModel
from faultfarm.model.request import Request


class Checklist(DataModel):
    request: Request  # its source is the repository; the revision and seed are each push's own
    seed: int | None = None
    comparison: Request | None = None  # the benchmarks, to run on the branch and on its base
    bisect: bool = False


class RemoteSettings(DataModel):
    checklist: Checklist
    results: Path
    base: str | None = None
    url: str | None = None  # where the archive is served
    mail: list[str] = []
    mail_from: str | None = None
    smtp: str = "localhost:25"
    webhook: str | None = None

    def address(self, push_id: str) -> str:
        root = self.url.rstrip("/") if self.url else self.results.as_uri()
        return f"{root}/pushes/{push_id}/index.html"


def own_file(remote: Path, name: str) -> Path:
    """faultfarm's files are kept separate from git's."""
    return remote / "farm" / name


def load_settings(remote: Path) -> RemoteSettings:
    path = own_file(remote, "settings.json")
    try:
        return RemoteSettings.model_validate_json(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{remote} was not made by `faultfarm remote`") from None
    except ValidationError:
        raise InputError(f"{path} is damaged; run `faultfarm remote` again") from None
