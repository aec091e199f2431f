"""What a mail's subject says: whether it is a reply, its revision, and its place in a series."""

import re
from dataclasses import dataclass
from functools import cache

_TAGS = re.compile(r"(?:\[[^]]*\]\s*)*")
_PATCH_WORD = re.compile(r"patch|\brfc|\bresend", re.IGNORECASE)
_NUMBER = r"(\d{1,4}) ?(?:/|of) ?(\d{1,4})"
# After or before a dot, a number is the kernel's version, as in [PATCH 5.10/5.15].
_PART = re.compile(rf"(?<![\d.]){_NUMBER}(?!\d|\.\d)", re.IGNORECASE)
_REVISION = re.compile(
    r"(?:(?<![a-z\d])|PATCH|RFC|RESEND)(?:v|version|ver|rev|take|try) ?(\d{1,3})(?![a-z\d.])",
    re.IGNORECASE,
)
# Tags that lack their square brackets: "PATCH v2 1/3: title", "(1/3) title", "v2: title"
_LOOSE_TAGS = re.compile(
    rf"\(?(?:(?:PATCH|RFC|RESEND|v\d{{1,3}})[ ,]*)*{_NUMBER}(?:\)?:|\)|(?= |$))[ -]*"
    r"|\(?(?:(?:PATCH|RFC|RESEND|v\d{1,3})[ ,]*)+(?:\)?:|\)|(?=\[))\s*",
    re.IGNORECASE,
)
_LAST_NUMBER = re.compile(rf" ?[(\[](?:patch |part )?{_NUMBER}[)\]]$", re.IGNORECASE)
_LAST_REVISION = re.compile(r" ?[(\[](?:v\d{1,3}|resend)[)\]]$", re.IGNORECASE)

_COLON = r" ?(?:\[\d+\]|\(\d+\)|[\^*]?\d+)? ?[:\N{FULLWIDTH COLON}] ?"
_REPLY = re.compile(rf"(?:re|aw|sv){_COLON}", re.IGNORECASE)
# These could also be a subsystem's name, so they count only ahead of a [PATCH] tag or without one.
_OTHER_REPLY = re.compile(
    rf"(?:antw|antwort|odp|rif|ynt|atb|vá|ответ|απ|回复|回覆|答复|答覆|返信|회신|답장){_COLON}",
    re.IGNORECASE,
)
# No list has every language: whatever a mailer has put ahead of the [PATCH] tag is a prefix.
_PREFIX = re.compile(rf"(?:[^\s:\[\]]{{1,20}}(?: [^\s:\[\]]{{1,20}})?{_COLON})")


@dataclass(frozen=True)
class Subject:
    tags: str  # such as "[PATCH v2 1/3] "
    title: str
    is_reply: bool
    has_prefix: bool  # of a reply, a forwarded mail, or one in an unknown language

    @property
    def is_tagged(self) -> bool:
        return bool(_PATCH_WORD.search(self.tags) or self.part)

    @property
    def is_resend(self) -> bool:
        is_tagged_so = re.search("resend|resent|repost", self.tags, re.IGNORECASE)
        return bool(is_tagged_so or _LAST_REVISION.search(self.title))

    @property
    def is_rfc(self) -> bool:
        return "rfc" in self.tags.lower()

    @property
    def topic(self) -> str:
        """The title, less what may differ between two mails of one patch."""
        return _LAST_REVISION.sub("", self.title).rstrip(".").casefold()

    @property
    def revision(self) -> int | None:
        found = _REVISION.search(self.tags)
        return int(found[1]) if found else None

    @property
    def part(self) -> tuple[int, int] | None:
        found = _PART.search(self.tags)
        return (int(found[1]), int(found[2])) if found else None


@cache
def parse_subject(subject: str, *, has_plain_title: bool = False) -> Subject:
    if has_plain_title:
        title = _TAGS.sub("", subject, count=1)
        return Subject(subject.removesuffix(title), title, is_reply=False, has_prefix=False)
    tags, title = _split_tags(subject)
    is_reply = has_prefix = False
    ahead = title
    while not _PATCH_WORD.search(tags) and (prefix := _PREFIX.match(ahead)):
        is_reply = is_reply or bool(_REPLY.match(ahead) or _OTHER_REPLY.match(ahead))
        more, ahead = _split_tags(ahead[prefix.end() :])
        if _PATCH_WORD.search(more) or _PART.search(more):
            tags, title, has_prefix = tags + more, ahead, True
            break
        # "mm: re: ..." is no reply, so only the first word counts where there is no tag.
        if not is_reply and "[" not in ahead:
            break
    is_reply = is_reply or bool(_REPLY.match(title))
    last = _LAST_NUMBER.search(title)
    if last and not _PART.search(tags) and int(last[1]) <= int(last[2]):
        tags, title = f"{tags}{last[0]} ", title[: last.start()]
    return Subject(tags, title, is_reply, has_prefix or is_reply)


def _split_tags(title: str) -> tuple[str, str]:
    tags = ""
    while True:
        rest = _TAGS.sub("", title, count=1)
        tags, title = tags + title.removesuffix(rest), rest
        loose = _LOOSE_TAGS.match(title)
        if not loose or _PART.search(tags) or (loose[1] and int(loose[1]) > int(loose[2])):
            return tags, title
        tags, title = tags + loose[0], title[loose.end() :]
