"""Which revision of a posting is the newest."""

from collections import Counter
from collections.abc import Sequence

from faultfarm.errors import InputError
from faultfarm.kernel.source.mail import Mail
from faultfarm.kernel.source.thread import Thread
from faultfarm.system.formatting import counted


def newest_revision(posted: Sequence[Mail], *, is_thread: bool) -> tuple[int, list[Mail]]:
    latest = _latest_revisions(posted)
    numbered = {mail.title for mail in posted if mail.part}
    # In a folder, a patch that is no part of a series is there on purpose, whatever its revision.
    apart = set() if is_thread else {mail for mail in posted if mail.title not in numbered}
    newest = max((mail.revision for mail in posted if mail not in apart), default=1)
    return newest, [m for m in posted if m.revision == (latest[m.title] if m in apart else newest)]


def _latest_revisions(posted: Sequence[Mail]) -> dict[str, int]:
    return {mail.title: mail.revision for mail in sorted(posted, key=lambda mail: mail.revision)}


def check_is_newest(
    current: Sequence[Mail], posted: Sequence[Mail], thread: Thread, where: str
) -> None:
    """Refuse a thread in which the highest revision may not be the whole and latest posting."""
    older = [mail for mail in posted if mail not in current and mail.part]
    for mail in current:
        part = next(thread.ancestors(mail), None)
        if part and part in older and mail.is_cover_letter:
            _check_is_one_author(mail, thread.head(part), where)
        is_later_part = part in older and part and thread.head(part) is not part
        if part and is_later_part and not mail.part and mail.parsed.topic == part.parsed.topic:
            raise InputError(
                f"{where} is incomplete: {mail.subject!r} replaces only {part.subject!r}; "
                "give each patch that you want its own --patch"
            )
    sent = max((mail.time for mail in current), default=0)
    for mail in older:
        # A commit's date is its author's.
        is_later = not mail.is_commit and 0 < sent < mail.time
        if is_later and mail.parsed.revision is None:
            raise InputError(
                f"{where}: cannot tell which is meant: {mail.subject!r} was sent after "
                f"{current[0].subject!r}; remove one of the two series"
            )


def _check_is_one_author(cover: Mail, earlier: Mail, where: str) -> None:
    """It may be a reviewer's proposal, or the work of a new owner."""
    if cover.sender != earlier.sender:
        raise InputError(
            f"{where}: cannot tell which is meant: {cover.subject!r} is from {cover.sender}, "
            f"but v{earlier.revision} is from {earlier.sender}; remove one of the two series"
        )


def revision_notes(posted: Sequence[Mail], current: Sequence[Mail], where: str) -> list[str]:
    if not (older := [mail for mail in posted if mail not in current]):
        return []
    latest = _latest_revisions(posted)
    counts = Counter(mail.revision for mail in older if not mail.is_cover_letter)
    # Parts come and go between the revisions of a series, and that is no news.
    is_series = any(mail.part for mail in current)
    lost = [m for m in older if latest[m.title] == m.revision and not (m.part and is_series)]
    return [
        f"{where}: took v{max(latest.values())}, the newest revision",
        *(
            f"{where}: left out {counted(n, 'patch', 'patches')} of v{revision}, which is older"
            for revision, n in sorted(counts.items())
        ),
        *(f"{where}: left out {mail.subject}" for mail in lost if not mail.is_cover_letter),
    ]
