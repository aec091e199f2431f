"""Unified diffs, and the ways in which mailers and web archives ruin them."""

import re
from collections.abc import Iterator

from faultfarm.errors import InputError

ADVICE = "use the raw mail, or the output of git format-patch"
COLOUR = rb"\x1b\[[0-9;]*[mK]"
HAS_COLOUR = "it has a terminal's colour codes (ANSI escapes), as from --color=always"

_START = re.compile(rb"^(diff --git |--- \S.*\n\+\+\+ \S)", re.MULTILINE)
_HUNK = re.compile(rb"@@ -\d+(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@")
_HTML = re.compile(rb"^(?:@@ |\+\+\+ ).*<br ?/?>|>diff --git |^\+\+\+&nbsp;", re.MULTILINE | re.I)
_COLOURED = re.compile(
    rb"^(?:%s)+(?:diff --git |\+\+\+ |@@ -\d)|^(?:diff --git |\+\+\+ ).*%s" % (COLOUR, COLOUR),
    re.MULTILINE,
)
_PADDED_NAME = re.compile(rb"(?:diff --git \S+|\+\+\+) \S+ +\r?\n")
_FILE_NAME = re.compile(rb"^(--- |\+\+\+ )(?!/dev/null)(\S+)")
_NO_BREAK_SPACES = (b"\xc2\xa0", b"\xa0")


def has_diff(text: bytes) -> bool:
    return bool(_START.search(text) or _HTML.search(text) or _COLOURED.search(text))


def text_before_diff(text: bytes) -> bytes:
    start = _START.search(text)
    return text[: start.start()] if start else text


def changes_of(text: bytes) -> bytes:
    """The diff alone, by which two mails of one patch compare equal."""
    diff = text.removeprefix(text_before_diff(text))
    return re.sub(rb"\n-- ?\n\d+\.\d.*\s*\Z", b"", diff).rstrip(b"\n")


def paths_of(text: bytes) -> set[bytes]:
    return set(re.findall(rb"^\+\+\+ (\S+)", text, re.MULTILINE))


def check_diff(text: bytes, name: str) -> None:
    """git would only call it corrupt, after the slow work of fetching the source."""
    try:
        if _HTML.search(text):
            raise ValueError("it is HTML, as from a web page")
        if _COLOURED.search(text):
            raise ValueError(HAS_COLOUR)
        if any(not in_hunk and _PADDED_NAME.match(line) for line, in_hunk in _lines(text)):
            raise ValueError("white space was added at the ends of its lines")
    except ValueError as cause:
        raise InputError(f"{name} is mangled: {cause}; {ADVICE}") from None


def with_one_prefix(text: bytes, strip: int) -> bytes:
    """A diff that was meant for `patch -pSTRIP`, as one for -p1."""

    def renamed(match: re.Match[bytes]) -> bytes:
        prefix = b"a/" if match[1] == b"--- " else b"b/"
        return match[1] + prefix + match[2].split(b"/", strip)[-1]

    if strip == 1:
        return text
    return b"".join(
        line if in_hunk else _FILE_NAME.sub(renamed, line)
        for line, in_hunk in _lines(text)
        if not line.startswith((b"diff --git ", b"index "))
    )


def _lines(text: bytes) -> Iterator[tuple[bytes, bool]]:
    """Each line, and whether it is inside a hunk. Raises ValueError for a damaged hunk."""
    old = new = 0
    has_begun = False
    for number, line in enumerate(re.findall(rb"[^\n]*\n|[^\n]+", text), start=1):
        if old or new:
            # An empty line is context that lost its space, which git forgives.
            old, new = old - (line[:1] in b" -\r\n"), new - (line[:1] in b" +\r\n")
            if line[:1] not in b" +-\\\r\n" or min(old, new) < 0:
                raise ValueError(f"line {number} {_damage(line)}")
            yield line, True
            continue
        has_begun = has_begun or line.startswith(b"+++ ")
        if has_begun and (hunk := _HUNK.match(line)):
            old, new = (int(count or 1) for count in hunk.groups())
        yield line, False
    if old or new:
        raise ValueError("its last hunk is cut short")


def _damage(line: bytes) -> str:
    if re.match(COLOUR, line):
        return "begins with a terminal's colour code (an ANSI escape)"
    if line.startswith(_NO_BREAK_SPACES):
        return "begins with a no-break space"
    if line.startswith((b" ", b"+", b"-", b"@@ ", b"diff ")):
        return "does not fit the length of its hunk, so lines were lost, wrapped or added"
    return "has lost its leading white space, or is the rest of a wrapped line"
