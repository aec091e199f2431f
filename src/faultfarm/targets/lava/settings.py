"""Where the lab is, and how long to wait for it. docs/reference/lab-files.md explains each key."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

import platformdirs
from pydantic import AfterValidator, Field, SecretStr, model_validator

from faultfarm.errors import InputError
from faultfarm.suites.schema import ANY_CASE, Strict
from faultfarm.suites.yamlfile import read_yaml, validated
from faultfarm.system import files
from faultfarm.system.addresses import is_loopback

FILE_VARIABLE, URL_VARIABLE = "FAULTFARM_LAB", "FAULTFARM_LAVA_URL"
TOKEN_VARIABLE = "FAULTFARM_LAVA_TOKEN"


def _web_address(url: str) -> str:
    if not re.fullmatch(r"https?://(\[[\da-f:]+\]|[\w.-]+)(:\d{1,5})?(/[\w./~%+-]*)?", url, re.I):
        raise ValueError(
            "the URL must look like https://HOST[:PORT][/PATH], with no password in it"
        )
    return url.rstrip("/")


Url = Annotated[str, AfterValidator(_web_address)]


class Artifacts(Strict):
    """A built-in server on `address`, unless another serves `folder` as `url`."""

    address: str = "127.0.0.1"
    port: int = Field(0, ge=0, le=65535)
    folder: Path | None = None
    url: Url | None = None

    @model_validator(mode="after")
    def _can_be_found(self) -> Self:
        if not self.url and (self.folder or self.address in ("0.0.0.0", "::", "")):
            raise ValueError("give the url from which the lab's workers can fetch the artifacts")
        if self.url and not (self.folder or self.port):
            raise ValueError("a url needs the folder that it serves, or a port")
        return self


class LabSettings(Strict):
    url: Url
    token_file: Path | None = None
    artifacts: Artifacts = Artifacts()
    visibility: Annotated[Literal["public", "personal"], ANY_CASE] = "public"
    attempts: int = Field(3, ge=1, le=10)
    queue_minutes: float = Field(12 * 60, gt=0, le=7 * 24 * 60)
    outage_minutes: float = Field(10, ge=0, le=7 * 24 * 60)

    def token(self) -> SecretStr:
        token = _variable(TOKEN_VARIABLE)
        if not token and not self.token_file:
            raise InputError(f"no token for {self.url}: give token_file or ${TOKEN_VARIABLE}")
        token = token or files.read_text(self.token_file or Path()).strip()
        if not re.fullmatch(r"[!-~]+", token):
            raise InputError("the token for LAVA must be one word of plain characters")
        return SecretStr(token)


def settings_files() -> list[Path]:
    """The first that exists counts."""
    if named := _variable(FILE_VARIABLE):
        return [Path(named).expanduser().absolute()]
    return [
        platformdirs.user_config_path("faultfarm") / "lab.yaml",
        Path("/etc/faultfarm/lab.yaml"),
    ]


def is_set_up() -> bool:
    named = _variable(FILE_VARIABLE) or _variable(URL_VARIABLE)
    return bool(named) or any(path.exists() for path in settings_files())


def load_settings() -> LabSettings:
    candidates, url = settings_files(), _variable(URL_VARIABLE).rstrip("/")
    path = next((p for p in candidates if p.exists() or _variable(FILE_VARIABLE)), None)
    if not is_set_up():
        raise InputError(f"no lab is set up: write {candidates[0]}, or run `make lab`")
    fields = validated(dict[str, object], read_yaml(path), str(path)) if path else {}
    if url and url != str(fields.get("url", url)).rstrip("/"):
        fields.pop("token_file", None)  # it is another server's
    settings = validated(
        LabSettings, fields | ({"url": url} if url else {}), str(path or URL_VARIABLE)
    )
    if "artifacts" not in fields and not is_loopback(urlsplit(settings.url).hostname or ""):
        raise InputError(
            f"set `artifacts` in {path or candidates[0]}, "
            "so that the lab can fetch kernels and images"
        )

    def beside(name: Path | None) -> Path | None:
        return path.parent / name.expanduser() if path and name else None

    artifacts = settings.artifacts.model_copy(update={"folder": beside(settings.artifacts.folder)})
    return settings.model_copy(
        update={"token_file": beside(settings.token_file), "artifacts": artifacts}
    )


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()
