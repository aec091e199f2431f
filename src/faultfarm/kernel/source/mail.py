"""The mails in a file, decoded. A plain diff counts as one mail with no headers."""

import codecs
import email
import email.policy
import email.utils
import re
from dataclasses import dataclass
from email.message import Message
from functools import cached_property
from pathlib import Path

from faultfarm.errors import InputError
from faultfarm.kernel.source.diff import ADVICE, COLOUR, HAS_COLOUR, has_diff, text_before_diff
from faultfarm.kernel.source.subject import Subject, parse_subject
from faultfarm.system import files

MAX_FILE_MIB = 64

_SEPARATOR = re.compile(
    rb"^(?=From \S+(?: at \S+)? +\w{3} \w{3} +\d+ \d\d:\d\d:\d\d"
    rb"|From (?=.*\b\d{4}\b).*\d\d:\d\d.*\n[\w-]+: )",
    re.MULTILINE,
)
_FORMAT_PATCH = re.compile(rb"\s*From [0-9a-f]{40,64} Mon Sep 17 00:00:00 2001")
_COLOURED_HEADER = re.compile(
    rb"^(?:%s)+(?:From |From:|Subject:)|^(?:From|Subject):?%s" % (COLOUR, COLOUR), re.MULTILINE
)
_SCISSORS = re.compile(rb"^-+ ?(?:>8|8<) ?-+\n+(?=From |From:|Subject:)", re.MULTILINE)
_MESSAGE_ID = re.compile(r"<([^\s<>]+)>")
# ">From" is how an mbox escapes a line, and no quotation.
_QUOTED = re.compile(rb"^>(?!>*From )[> ]*(\S.*?)\s*$", re.MULTILINE)
_BASE = re.compile(rb"^base-commit: +([0-9a-f]{7,64}) *$", re.MULTILINE | re.IGNORECASE)


@dataclass(frozen=True, eq=False)  # a mailbox may hold the same mail twice
class Mail:
    name: str  # for messages
    subject: str
    text: bytes
    is_flowed: bool = False
    sender: str = ""
    sender_name: str = ""
    message_id: str = ""
    references: tuple[str, ...] = ()  # the mails that it answers, the nearest last
    time: float = 0
    is_commit: bool = False  # straight from git format-patch, so its sender is the author
    series_revision: int = 1  # for a subject that names none
    has_plain_title: bool = False  # "1/2" in it is no number in a series

    @property
    def parsed(self) -> Subject:
        return parse_subject(self.subject, has_plain_title=self.has_plain_title)

    @property
    def tags(self) -> str:
        """Such as "[PATCH v2 1/3] "."""
        return self.parsed.tags

    @property
    def title(self) -> str:
        return self.parsed.title

    @property
    def is_reply(self) -> bool:
        return self.parsed.is_reply

    @cached_property
    def revision(self) -> int:
        return self.series_revision if self.parsed.revision is None else self.parsed.revision

    @cached_property
    def part(self) -> tuple[int, int] | None:
        """Its number, and the length of its series. A cover letter is number 0."""
        return self.parsed.part

    @cached_property
    def has_diff(self) -> bool:
        return has_diff(self.text)

    @cached_property
    def _quoted(self) -> set[bytes]:
        return set(_QUOTED.findall(text_before_diff(self.text)))

    @property
    def is_quoting(self) -> bool:
        return bool(self._quoted)

    def quotes(self, other: "Mail") -> bool:
        lines = map(bytes.strip, other.text.splitlines()) if self._quoted else ()
        return not self._quoted.isdisjoint(lines)

    @property
    def is_cover_letter(self) -> bool:
        return self.part is not None and self.part[0] == 0

    @property
    def base(self) -> str | None:
        found = _BASE.search(self.text)
        return found[1].decode().lower() if found else None


def read_mails(path: Path) -> list[Mail]:
    text = files.read_bytes(path, MAX_FILE_MIB)
    if files.encoding_of(text) == "utf-16":
        text = text.decode("utf-16", errors="replace").encode()
    if _COLOURED_HEADER.search(text_before_diff(text)):
        raise InputError(f"{path.name} is mangled: {HAS_COLOUR}; {ADVICE}")
    raws = [raw for raw in _SEPARATOR.split(text.removeprefix(codecs.BOM_UTF8)) if raw.strip()]
    try:
        return [_mail(_with_lf(raw), path.name, is_alone=len(raws) == 1) for raw in raws]
    except RecursionError:
        raise InputError(f"{path} has MIME parts nested too deeply") from None


def _mail(raw: bytes, file: str, *, is_alone: bool) -> Mail:
    message = email.message_from_bytes(raw.lstrip(b"\n"))
    subject = _header(message, "Subject")
    name = file if is_alone else f"{file} ({subject})"
    encoding = _header(message, "Content-Transfer-Encoding").lower()
    is_commit = bool(_FORMAT_PATCH.match(raw))
    parts = [part for part in message.walk() if not part.is_multipart()]
    if message.is_multipart() or encoding in ("base64", "quoted-printable"):
        parts = _worth_reading(parts, name)
        headers = (f"{key}: {_header(message, key)}\n" for key in ("From", "Date", "Subject"))
        # MIME gives a part's last line end to the boundary, though a diff may need it as context.
        ending = b"\n" * message.is_multipart()
        body = b"".join(_decoded(part) + ending for part in parts)
        raw = "".join([*headers, "\n"]).encode(errors="replace") + body
    is_flowed = any(
        str(part.get_param("format")).lower() == "flowed" and has_diff(_decoded(part))
        for part in parts
    )
    if (cut := _SCISSORS.search(raw)) and has_diff(raw[cut.end() :]):
        raw = raw[cut.end() :] if has_diff(raw[: cut.start()]) else raw  # as git am --scissors
    answered = _message_ids(message, "References") + _message_ids(message, "In-Reply-To")[:1]
    return Mail(
        name,
        subject,
        _ended(raw),
        is_flowed,
        sender=_sender(message),
        sender_name=_sender_name(message),
        message_id="".join(_message_ids(message, "Message-ID")[:1]),
        references=tuple(answered),
        time=_time(message),
        is_commit=is_commit,
    )


def _message_ids(message: Message, header: str) -> list[str]:
    value = _header(message, header)
    return _MESSAGE_ID.findall(value) or value.split()


def _sender(message: Message) -> str:
    # A list or relay that rewrites From keeps the real one here.
    sender = _header(message, "X-Original-From") or _header(message, "From")
    address = re.search(r"<([^<>]+)>|^(\S+ at \S+|\S+@\S+)", sender)
    return (address[1] or address[2] if address else sender).lower()


def _sender_name(message: Message) -> str:
    name, has_address, _ = _header(message, "From").rpartition("<")
    return name.partition(" via ")[0].strip(' "').casefold() if has_address else ""


def _time(message: Message) -> float:
    try:
        return email.utils.parsedate_to_datetime(_header(message, "Date")).timestamp()
    except (ValueError, OverflowError):
        return 0


def _worth_reading(parts: list[Message], name: str) -> list[Message]:
    """The text and attached diffs, but not an HTML copy or a signature."""
    pages = [part for part in parts if part.get_content_type() == "text/html"]
    kept = [
        part
        for part in parts
        if part.get_content_type() == "text/plain"
        or (part not in pages and has_diff(_decoded(part)))
    ]
    if not kept and any(has_diff(_decoded(page)) for page in pages):
        raise InputError(f"{name} is mangled: it was sent as HTML; {ADVICE}")
    return kept


def _header(message: Message, name: str) -> str:
    raw = next((value for key, value in message.raw_items() if key.lower() == name.lower()), "")
    # As free text whatever its name: a malformed address must not stop a patch.
    return " ".join(str(email.policy.default.header_fetch_parse("Subject", raw)).split())


def _decoded(part: Message) -> bytes:
    payload = part.get_payload(decode=True)
    return _ended(_with_lf(payload)) if isinstance(payload, bytes) else b""


def _with_lf(text: bytes) -> bytes:
    """Unless only some lines have a CR: those then belong to a patched file."""
    # Mail programs write the separator line, and the blank one before the next, their own way.
    body = text.partition(b"\n")[2].rstrip()
    return text.replace(b"\r\n", b"\n") if body.count(b"\r\n") == body.count(b"\n") else text


def _ended(text: bytes) -> bytes:
    return text if text.endswith(b"\n") else text + b"\n"
