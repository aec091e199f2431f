"""Find the patches that the user named, in order."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from faultfarm.errors import InputError
from faultfarm.kernel.source import quilt
from faultfarm.kernel.source.diff import ADVICE, changes_of, check_diff, has_diff, with_one_prefix
from faultfarm.kernel.source.lore import fetched_thread, is_message_id
from faultfarm.kernel.source.mail import Mail, read_mails
from faultfarm.kernel.source.posting import series_in
from faultfarm.kernel.source.subject import parse_subject
from faultfarm.system.paths import SERIES

FIRST_LINE = "6.12"  # of every series; its ports are in folders named linux-VERSION
_PATCH_NAME = re.compile(r"[^.].*\.(patch|diff|eml|mbox|mbx)(\.(gz|bz2|xz|zst))?", re.IGNORECASE)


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


@dataclass
class PatchStack:
    patches: list[Patch] = field(default_factory=list)
    base: str | None = None  # the commit that the user's first patches say they apply to
    notes: list[str] = field(default_factory=list)


def series_folder(name: str) -> Path:
    known = sorted(path.name for path in SERIES.iterdir())
    if name not in known:
        raise InputError(f"unknown series {name!r}; choose from {', '.join(known)} or none")
    return SERIES / name


def series_versions(name: str) -> dict[str, Path]:
    """The folder for each release line that the series is written for, the oldest first."""
    folder = series_folder(name)
    ports = {path.name.removeprefix("linux-"): path for path in folder.glob("linux-*")}
    return {FIRST_LINE: folder} | dict(sorted(ports.items(), key=lambda port: _numbers(port[0])))


def for_version(patches: Sequence[Patch], version: str) -> list[Patch]:
    """The same, with each series as written for the latest line that is not after `version`."""
    ours = []
    for name in dict.fromkeys(patch.series for patch in patches if patch.series):
        versions = series_versions(name)
        fitting = [line for line in versions if _numbers(line) <= _numbers(version)]
        ours += _series(name, versions[fitting[-1] if fitting else FIRST_LINE])
    return [*ours, *(patch for patch in patches if not patch.series)]


def _numbers(version: str) -> list[int]:
    return list(map(int, version.split(".")))


def _series(name: str, folder: Path) -> list[Patch]:
    mails = [mail for path in patch_files(folder) for mail in read_mails(path)]
    return [_patch(mail, name) for mail in mails if not mail.is_cover_letter]


def patch_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if _PATCH_NAME.fullmatch(path.name))


def find_patches(series: Sequence[str], given: Sequence[str]) -> PatchStack:
    stack = PatchStack()
    for name in series:
        stack.patches += _series(name, series_folder(name))
    parts = []
    for item in given:
        mails, notes = _read(item)
        taken = [mail for mail in mails if not mail.is_cover_letter]
        if not taken:
            raise InputError("\n".join([f"{item} contains no patch", *notes]))
        parts += [mail.part for mail in taken if mail.part]
        stack.patches += map(_patch, taken)
        stack.base = stack.base or next((mail.base for mail in mails if mail.base), None)
        stack.notes += [*(f"took {mail.subject or mail.name}" for mail in taken), *notes]
    stack.notes += _notes_on_numbers(parts)
    return stack


def _notes_on_numbers(parts: Sequence[tuple[int, int]]) -> Iterator[str]:
    """Single mails and quilt's lists are applied as given, which may not be what was meant."""
    for length in sorted({length for _, length in parts}):
        numbers = [number for number, of in parts if of == length]
        if (count := len(set(numbers))) < length:
            yield f"only {count} of the {length} patches of a series are applied"
        if len(numbers) == count and numbers != sorted(numbers):
            yield (
                "the patches are applied in the order given, "
                "which differs from the order of their numbers"
            )


def _read(item: str) -> tuple[list[Mail], list[str]]:
    """The mails to apply, and notes on those that are left out."""
    if is_message_id(item):
        with fetched_thread(item) as maildir:
            return series_in(_maildir(maildir), item)
    path = Path(item)
    if listing := quilt.series_file(path):
        return _quilt_series(listing)
    if (path / "cur").is_dir() and (path / "new").is_dir():
        return series_in(_maildir(path), path.name)
    if path.is_dir():
        members = patch_files(path)
        mails = [mail for member in members for mail in _deliberate(member)]
        mails, notes = series_in(mails, path.name, is_thread=False)
        others = [p for p in path.iterdir() if p not in members and not p.name.startswith(".")]
        return mails, notes + _files_left_out(path, others, "not named like a patch")
    return _file(path)


def _file(path: Path) -> tuple[list[Mail], list[str]]:
    mails = _deliberate(path)
    # One mail is taken as it is: a series may come as one --patch for each part.
    return (mails, []) if len(mails) == 1 else series_in(mails, path.name)


def _files_left_out(folder: Path, paths: Sequence[Path], why: str) -> list[str]:
    names = sorted(path.name for path in paths)
    listed = ", ".join(names[:10]) + f" and {len(names) - 10} more" * (len(names) > 10)
    return [f"{folder.name}: left out {listed} ({why})"] if names else []


def _deliberate(path: Path) -> list[Mail]:
    """A file of one patch that has no diff is a mistake, unlike such a mail in a thread."""
    mails = read_mails(path)
    is_talk = len(mails) > 1 or any(
        mail.is_cover_letter or mail.parsed.has_prefix for mail in mails
    )
    if not is_talk and not any(has_diff(mail.text) for mail in mails):
        raise _no_patch(path.name)
    return mails


def _maildir(folder: Path) -> list[Mail]:
    paths = sorted([*folder.glob("cur/*"), *folder.glob("new/*")], key=lambda path: path.name)
    mails = [mail for path in paths for mail in read_mails(path)]
    mails.sort(key=lambda mail: 0 if mail.is_commit else mail.time)
    return [replace(mail, name=mail.subject or mail.name) for mail in mails]


def _quilt_series(listing: Path) -> tuple[list[Mail], list[str]]:
    listed = quilt.listed_patches(listing)
    taken, notes = [], []
    for path, strip in listed:
        mails, more = _file(path)
        for mail in mails:
            check_diff(mail.text, mail.name)
            taken.append(replace(mail, text=with_one_prefix(mail.text, strip)))
        notes += more
    unlisted = set(patch_files(listing.parent)) - {path for path, _ in listed}
    return taken, notes + _files_left_out(listing.parent, [*unlisted], "not in the series file")


def _patch(mail: Mail, series: str | None = None) -> Patch:
    if not has_diff(mail.text):
        raise _no_patch(mail.name)
    if mail.is_flowed:
        raise InputError(f"{mail.name} is mangled: it was sent as format=flowed; {ADVICE}")
    check_diff(mail.text, mail.name)
    _check_is_one_mail(mail)
    return Patch(mail.name, mail.title or mail.name, mail.text, series)


def _check_is_one_mail(mail: Mail) -> None:
    """Mails that were joined with no "From " line between them are applied as one, in order."""
    found = re.findall(rb"^Subject: (.*)", changes_of(mail.text), re.MULTILINE)
    subjects = [parse_subject(subject.decode(errors="replace")) for subject in found]
    parts = [subject.part for subject in (mail.parsed, *subjects) if subject.part]
    is_whole = parts == [(number, len(parts)) for number in range(1, len(parts) + 1)]
    if subjects and (not is_whole or any(subject.has_prefix for subject in subjects)):
        raise InputError(
            f'{mail.name} contains several mails with no "From " line between them; '
            "give them as an mbox, or as files in a folder"
        )


def _no_patch(name: str) -> InputError:
    return InputError(f"{name} is not a patch: it has no unified diff")
