"""Find the patches that the user named, in order."""

import codecs
import email.parser
import email.policy
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from faultfarm import files
from faultfarm.errors import InputError
from faultfarm.paths import SERIES

MAX_PATCH_MIB = 64

_MAIL_START = re.compile(rb"^(?=From \S+ +\w{3} \w{3} +\d+ \d\d:\d\d:\d\d)", re.MULTILINE)
_DIFF = re.compile(rb"^(diff --git |--- \S.*\n\+\+\+ \S)", re.MULTILINE)
_COVER_LETTER = re.compile(r"\[[^]]*\b0+/\d+[^]]*\]")


@dataclass(frozen=True)
class Patch:
    name: str  # for messages
    subject: str
    text: bytes
    series: str | None = None

    @property
    def new_options(self) -> list[str]:
        """The Kconfig options that it adds."""
        names = re.findall(rb"^\+(?:menu)?config (\w+)$", self.text, re.MULTILINE)
        return [f"CONFIG_{name.decode()}" for name in names]


def series_folder(name: str) -> Path:
    known = sorted(path.name for path in SERIES.iterdir())
    if name not in known:
        raise InputError(f"unknown series {name!r}; choose from {', '.join(known)} or none")
    return SERIES / name


def find_patches(series: Sequence[str], paths: Sequence[str]) -> list[Patch]:
    ours = [patch for name in series for patch in _read(series_folder(name), name)]
    return ours + [patch for path in paths for patch in _read(Path(path), None)]


def patch_files(folder: Path) -> list[Path]:
    return sorted(p for p in folder.iterdir() if p.suffix.lower() in (".patch", ".diff"))


def _read(path: Path, series: str | None) -> list[Patch]:
    members = patch_files(path) if path.is_dir() else [path]
    patches = [patch for member in members for patch in _split(member, series)]
    if not patches:
        raise InputError(f"{path} holds no patch")
    return patches


def _split(path: Path, series: str | None) -> list[Patch]:
    """A plain diff, or each mail of `git format-patch` output."""
    text = files.read_bytes(path, MAX_PATCH_MIB)
    if files.encoding_of(text) == "utf-16":
        text = text.decode("utf-16", errors="replace").encode()
    text = text.removeprefix(codecs.BOM_UTF8)
    if text.count(b"\r\n") == text.count(b"\n"):  # else the CRs belong to a patched file
        text = text.replace(b"\r\n", b"\n")
    mails = [mail for mail in _MAIL_START.split(text) if mail.strip()] or [b""]
    patches = []
    for mail in mails:
        subject = _subject(mail)
        name = path.name if len(mails) == 1 else f"{path.name} ({subject})"
        if _COVER_LETTER.search(subject):
            continue
        if not _DIFF.search(mail):
            raise InputError(f"{name} is not a patch: it has no unified diff")
        title = re.sub(r"^(\[[^]]*\]\s*)+", "", subject) or path.name
        patches.append(Patch(name, title, mail if mail.endswith(b"\n") else mail + b"\n", series))
    return patches


def _subject(mail: bytes) -> str:
    headers = email.parser.BytesHeaderParser(policy=email.policy.default).parsebytes(mail)
    return " ".join(str(headers.get("Subject", "")).split())
