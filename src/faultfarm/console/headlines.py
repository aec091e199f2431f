"""Recognise the first line of a report, and take out of it what changes from boot to boot."""

import re
from typing import NamedTuple

from faultfarm.console.signatures import SIGNATURES

MAX_COLUMNS = 500
CUT_HERE, END_TRACE = "--[ cut here ]--", "---[ end trace"
FAILED_ASSERTION = "page dumped because: VM_"

_MARKERS = [CUT_HERE, END_TRACE, FAILED_ASSERTION]
_WORDS = dict.fromkeys([*(signature.word for signature in SIGNATURES), *_MARKERS])
LONGEST_WORD = max(map(len, _WORDS))
MAY_MATTER = re.compile("|".join(map(re.escape, _WORDS)))

_PATTERNS = [(signature, re.compile(signature.pattern)) for signature in SIGNATURES]
# Without timestamps, a report begins wherever the shell left the cursor.
_PROMPT = re.compile(r"(?:\[[^\]]{1,80}\]|\S{0,80} ?)[#$] |(?:\S{1,64} )?login: |Password: ")
# A search command, or a commit's subject
_MENTION = re.compile(
    r"\b[ef]?grep\b[^'\"]{0,80}(['\"])(?:(?!\1).)*$|Commit message: |: [Ff]ix (?:\w+ ){0,3}\"?$"
)
_CHANGING = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r" in process .*| on CPU#\d+.*|\+0x\w+/0x\w+|\{i=.*\}| \[unmount of .*", ""),
        (
            r"[,:]? (?:by |in |for |task )?\S{1,64}(?:/\d+(?:/\w+)?|\[\d+\])(?=[\s,!.]|$)",
            "",
        ),  # a task
        (r"\b(?:0x[0-9a-f]+|[0-9a-f]{8,})\b", "ADDR"),
        (r"\b\d+(?:\.\d+(?=[mun]?s\b))?(?=(?:[mun]?s|[kKMG]i?B)?\b)", "N"),
    ]
]


class Headline(NamedTuple):
    kind: str
    title: str
    has_culprit: bool


def recognise(text: str, *, is_strict: bool = False) -> Headline | None:
    """Strictly, leave out the signatures that count only at the start of a line."""
    text = text.strip()
    if len(text) > MAX_COLUMNS:  # a printk that follows a progress bar is at the end
        start, end = text[:MAX_COLUMNS], text[-MAX_COLUMNS:]
        return recognise(start, is_strict=is_strict) or recognise(end, is_strict=is_strict)
    if is_strict:
        return _first_match(f" {text}")
    prompt = _PROMPT.match(text)
    return _first_match(text) or (_first_match(text[prompt.end() :]) if prompt else None)


def steady(text: str) -> str:
    """Without tasks, addresses, pids and counts."""
    for pattern, replacement in _CHANGING:
        text = pattern.sub(replacement, text)
    return text.strip(" !.")[:120]


def _first_match(text: str) -> Headline | None:
    for signature, pattern in _PATTERNS:
        match = signature.word in text and pattern.search(text)
        if match and not _MENTION.search(text, 0, match.start()):
            title = steady(match.expand(signature.title))
            return Headline(signature.kind, title, signature.has_culprit)
    return None
