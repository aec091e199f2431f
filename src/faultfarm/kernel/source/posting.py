"""Which mails of a thread make up the series, and in what order."""

import re
from collections.abc import Sequence

from faultfarm.errors import InputError
from faultfarm.kernel.source.diff import ADVICE, changes_of, paths_of
from faultfarm.kernel.source.mail import Mail
from faultfarm.kernel.source.revisions import check_is_newest, newest_revision, revision_notes
from faultfarm.kernel.source.thread import (
    Thread,
    with_one_address_each,
    with_plain_titles,
    with_revisions,
)
from faultfarm.system.formatting import counted

# The mails that are not applied, each with the reason.
LeftOut = dict[Mail, str]


def series_in(
    mails: Sequence[Mail], where: str, *, is_thread: bool = True
) -> tuple[list[Mail], list[str]]:
    """The newest revision, whole and in order, with its cover letter; and notes on the rest."""
    mails = with_revisions(with_one_address_each(with_plain_titles(mails)))
    thread = Thread(mails)
    candidates = [mail for mail in mails if mail.is_cover_letter or mail.has_diff]
    left_out = {mail: why for mail in candidates if (why := thread.why_a_reply(mail))}
    posted = [mail for mail in candidates if mail not in left_out]
    if is_thread:
        left_out |= _not_meant(posted)
        posted = [mail for mail in posted if mail not in left_out]
    newest, current = newest_revision(posted, is_thread=is_thread)
    check_is_newest(current, posted, thread, where)
    for mail in mails:
        _check_is_understood(mail, newest, where, any(m.part for m in posted))
    try:
        kept = _in_order(current, thread, where, left_out, is_thread=is_thread)
    except InputError as error:
        raise InputError("\n".join([str(error), *_reasons(left_out, where)])) from None
    notes = revision_notes(posted, current, where) + _reasons(left_out, where)
    if talk := sum(not mail.has_diff and mail not in kept for mail in mails):
        notes.append(f"{where}: left out {counted(talk, 'mail', 'mails')} with no diff")
    return kept, notes


def _not_meant(posted: Sequence[Mail]) -> LeftOut:
    """Reports and robots' notices that hold a diff, and the RFC of a later posting."""
    patches = [mail for mail in posted if mail.parsed.is_tagged]
    finals = [mail for mail in patches if not mail.parsed.is_rfc]
    rfcs = [mail for mail in patches if mail.parsed.is_rfc]
    left_out = {
        mail: "its subject has no [PATCH]"
        for mail in posted
        if patches and mail not in patches and mail.message_id and not mail.is_commit
    }
    # Revisions are often counted afresh after the last RFC.
    later = [mail for mail in finals if all(mail.time > rfc.time for rfc in rfcs)]
    if {mail.parsed.topic for mail in later} & {rfc.parsed.topic for rfc in rfcs}:
        left_out |= dict.fromkeys(rfcs, "an RFC, which was sent again as a patch")
    return left_out


def _check_is_understood(mail: Mail, newest: int, where: str, is_beside_a_series: bool) -> None:
    """To pass over such a mail would be to test another kernel than was meant."""
    if mail.parsed.has_prefix or mail.is_cover_letter:
        return
    if is_beside_a_series and re.search(rf"\bv{newest}\.\d |\d\.\d+/\d", mail.tags):
        raise InputError(f"{where}: cannot tell where {mail.subject!r} belongs in its series")
    was_a_patch = "PATCH" in mail.tags and re.search(
        rb"(?m)^(?!>).*(@@ -\d|diff --git )", mail.text
    )
    if was_a_patch and mail.revision >= newest and not mail.has_diff:
        raise InputError(f"{mail.name} is mangled: its diff cannot be read; {ADVICE}")


def _in_order(
    mails: Sequence[Mail], thread: Thread, where: str, left_out: LeftOut, *, is_thread: bool
) -> list[Mail]:
    """A numbered series stands where its first mail does. What has no number keeps its place."""
    groups: list[list[Mail]] = []
    for mail in _parents_first(mails, thread) if is_thread else mails:
        if group := next((g for g in groups if _belong_together(g[0], mail, is_thread)), None):
            group.append(mail)
        else:
            groups.append([mail])
    return [
        mail
        for group in _without_reposted(groups, left_out)
        for mail in (
            _whole(group, thread, where, left_out)
            if group[0].part
            else [_choose(group, set(), where, left_out)]
        )
    ]


def _parents_first(mails: Sequence[Mail], thread: Thread) -> list[Mail]:
    wanted = set(mails)
    lines = ([*reversed(list(thread.ancestors(mail))), mail] for mail in mails)
    return list(dict.fromkeys(mail for line in lines for mail in line if mail in wanted))


def _belong_together(one: Mail, other: Mail, is_thread: bool) -> bool:
    """As parts of one series, or as two mails of one patch."""
    if one.part or other.part:
        return bool(one.part and other.part and one.part[1] == other.part[1])
    if one.parsed.topic != other.parsed.topic:
        return False
    if changes_of(one.text) == changes_of(other.text):
        # A commit may be reverted and then made again.
        is_another_commit = one.is_commit and other.is_commit and one.text != other.text
        return not is_another_commit or one.parsed.is_resend or other.parsed.is_resend
    if not one.title:
        return False
    if one.parsed.is_resend or other.parsed.is_resend:
        return True
    # Two commits may well have one title, such as "wip".
    if not is_thread or (one.is_commit and other.is_commit):
        return False
    return one.sender != other.sender or bool(paths_of(one.text) & paths_of(other.text))


def _without_reposted(groups: list[list[Mail]], left_out: LeftOut) -> list[list[Mail]]:
    """A patch may be sent again in a series of another length, with no new revision."""
    for series in (group for group in groups if group[0].part):
        topics = {mail.parsed.topic for mail in series if not mail.is_cover_letter}
        senders = {mail.sender for mail in series}
        for other in groups:
            if other is series or not any(mail.parsed.topic in topics for mail in other):
                continue
            if not other[0].part and other[0].sender not in senders:
                left_out |= dict.fromkeys(other, f"a reply from {other[0].sender}")
            elif max(map(_age, other)) < max(map(_age, series)):
                left_out |= dict.fromkeys(other, "it was sent again in a later series")
    return [group for group in groups if group[0] not in left_out]


def _whole(mails: Sequence[Mail], thread: Thread, where: str, left_out: LeftOut) -> list[Mail]:
    assert mails[0].part
    length = mails[0].part[1]
    copies: dict[int, list[Mail]] = {}
    for mail in mails:
        assert mail.part
        copies.setdefault(mail.part[0], []).append(mail)
    undisputed = [same[0] for _, same in sorted(copies.items()) if len(_senders(same)) == 1]
    authors = _senders([mail for mail in undisputed if mail.is_cover_letter] or undisputed)
    parts = {n: _choose(same, authors, where, left_out) for n, same in sorted(copies.items())}
    for number, mail in list(parts.items()):
        head = thread.head(mail)
        if head.is_cover_letter and 0 in parts and head.message_id != parts[0].message_id:
            left_out[parts.pop(number)] = "it belongs to an earlier cover letter"
        elif number > length and mail.sender not in {parts[n].sender for n in parts if n <= length}:
            left_out[parts.pop(number)] = f"an addition from {mail.sender}"
    if missing := [f"{n}/{length}" for n in range(1, length + 1) if n not in parts]:
        revision = f" of v{mails[0].revision}" * (mails[0].revision > 1)
        listed = ", ".join(missing[:10]) + f" and {len(missing) - 10} more" * (len(missing) > 10)
        raise InputError(f"{where} is incomplete: patch {listed}{revision} is missing")
    return list(parts.values())


def _choose(copies: Sequence[Mail], authors: set[str], where: str, left_out: LeftOut) -> Mail:
    """Of the mails that claim one place, the author's last."""
    first = copies[0]
    if rival := next((m for m in copies if m.parsed.topic != first.parsed.topic), None):
        assert first.part
        if not first.is_cover_letter:
            raise InputError(
                f"{where} contains more than one series: both {first.title!r} and {rival.title!r} "
                f"are patch {first.part[0]}/{first.part[1]}; give each series its own --patch"
            )
    own = [mail for mail in copies if mail.sender in authors] or copies
    if len(_senders(own)) > 1 and len({changes_of(mail.text) for mail in own}) > 1:
        raise InputError(
            f"{where}: cannot tell which {first.subject!r} is meant: "
            f"{' and '.join(sorted(_senders(own)))} each sent one; "
            "remove the mail that you do not want"
        )
    chosen = max(reversed(own), key=_age)
    for mail in copies:
        if changes_of(mail.text) == changes_of(chosen.text):
            left_out[mail] = "a duplicate"
        else:
            left_out[mail] = "it was sent again" if mail in own else f"a reply from {mail.sender}"
    del left_out[chosen]
    return chosen


def _age(mail: Mail) -> tuple[float, bool]:
    """Larger for a later mail."""
    return mail.time, mail.parsed.is_resend


def _senders(mails: Sequence[Mail]) -> set[str]:
    return {mail.sender for mail in mails}


def _reasons(left_out: LeftOut, where: str) -> list[str]:
    """A line for each diff that differs from what is applied. Duplicates are only counted."""
    diffs = {mail: why for mail, why in left_out.items() if mail.has_diff}
    notes = [
        f"{where}: left out {mail.subject or mail.name} ({why}; it has a diff)"
        if why.startswith("a reply")
        else f"{where}: left out {mail.subject or mail.name} ({why})"
        for mail, why in diffs.items()
        if why != "a duplicate"
    ]
    if count := len(diffs) - len(notes):
        notes.append(f"{where}: left out {counted(count, 'duplicate', 'duplicates')}")
    return notes
