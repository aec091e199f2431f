"""Who answers whom: which mails of a thread are postings, and which only discuss them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from faultfarm.kernel.source.mail import Mail


class Thread:
    def __init__(self, mails: Sequence[Mail]) -> None:
        self._places = {mail: place for place, mail in enumerate(mails)}
        self._by_id: dict[str, list[Mail]] = {}
        for mail in mails:
            self._by_id.setdefault(mail.message_id, []).append(mail)
        self._postings = [m for m in mails if m.is_cover_letter or m.has_diff]
        self._originals = [mail for mail in self._postings if not mail.parsed.has_prefix]

    def ancestors(self, mail: Mail) -> Iterator[Mail]:
        """The mails at hand that it answers, the nearest first."""
        seen, waiting = {mail.message_id}, list(mail.references)
        while waiting:
            if (message_id := waiting.pop()) not in seen and message_id in self._by_id:
                seen.add(message_id)
                mail = self._with_id(message_id, before=mail)
                yield mail
                waiting += mail.references[-1:]

    def _with_id(self, message_id: str, before: Mail) -> Mail:
        """git gives two cover letters one id if it writes them in the same second."""
        found = self._by_id[message_id]
        return next((m for m in found[::-1] if self._places[m] < self._places[before]), found[0])

    def head(self, mail: Mail) -> Mail:
        """The cover letter or first part that it was sent under, or else itself."""
        for ancestor in self.ancestors(mail):
            if not _leads(ancestor, mail):
                break
            mail = ancestor
        return mail

    def why_a_reply(self, mail: Mail) -> str | None:
        """Nothing for a posting. Its parts answer its cover letter, and may have other authors."""
        if mail.is_reply:
            return "a reply"
        others = [other for other in self._originals if other is not mail]
        if mail.parsed.has_prefix:
            is_first = all(mail in self.ancestors(other) for other in others)
            return None if is_first else "a reply or a forwarded mail"
        head = self.head(mail)
        if answered := next((m for m in self.ancestors(head) if m in others), None):
            return self._why_by_headers(mail, head, answered)
        return _why_by_text(mail, others) if head is mail else None

    def _why_by_headers(self, mail: Mail, head: Mail, answered: Mail) -> str | None:
        if not answered.part and all(posting.is_commit for posting in self._postings):
            return None  # git format-patch --thread --no-numbered
        if mail.parsed.is_tagged and not answered.parsed.is_tagged:
            return None  # a fix for a report
        earlier = self.head(answered)
        is_same_series = head.is_cover_letter and head.parsed.topic == earlier.parsed.topic
        if is_same_series and head.revision > earlier.revision:
            return None
        if head.sender not in (answered.sender, earlier.sender):
            return f"a reply from {head.sender or 'another sender'}"
        if mail.revision > answered.revision:
            return None
        if mail.is_quoting and head is mail and mail.parsed.topic == answered.parsed.topic:
            return "a reply"
        if answered.part and not mail.part:
            return "a reply to the series, with no number in it"
        return "a reply" if answered.parsed.is_tagged and not mail.parsed.is_tagged else None


def _leads(earlier: Mail, mail: Mail) -> bool:
    """Whether the two are of one series, in this order."""
    if not earlier.part or not mail.part or earlier.parsed.has_prefix:
        return False
    is_same_revision = mail.parsed.revision in (None, earlier.revision)
    return is_same_revision and earlier.part[1] == mail.part[1] and earlier.part < mail.part


def _why_by_text(mail: Mail, others: Sequence[Mail]) -> str | None:
    """For a mail whose headers name no posting at hand."""
    if mail.is_commit:
        return None
    if any(m.parsed.topic == mail.parsed.topic and mail.quotes(m) for m in others):
        return "a reply" if mail.parsed.revision in (None, *(m.revision for m in others)) else None
    tagged = [other for other in others if other.parsed.is_tagged]
    if tagged and not mail.parsed.is_tagged and (mail.references or mail.is_quoting):
        return "a reply"
    is_stranger = all(other.sender != mail.sender for other in tagged)
    if is_stranger and any(mail.quotes(other) for other in tagged):
        return f"a reply from {mail.sender or 'another sender'}"
    if mail.part:
        is_answer = mail.is_quoting and mail.part[0] > 1
    else:
        is_answer = any(other.part for other in tagged)
    if is_stranger and tagged and mail.references and is_answer:
        return f"a reply from {mail.sender or 'another sender'}"
    return None


def with_one_address_each(mails: Sequence[Mail]) -> list[Mail]:
    """An author may change employers, or send through a relay."""
    addresses = {mail.sender_name: mail.sender for mail in reversed(mails) if mail.sender_name}
    return [replace(mail, sender=addresses.get(mail.sender_name, mail.sender)) for mail in mails]


def with_plain_titles(mails: Sequence[Mail]) -> list[Mail]:
    """git numbers all commits or none, so "(part 1/2)" in one title is only text."""
    plain = [replace(mail, has_plain_title=True) if mail.is_commit else mail for mail in mails]
    is_unnumbered = not any(m.part for m in plain) and not all(m.part for m in mails)
    return plain if is_unnumbered else list(mails)


def with_revisions(mails: Sequence[Mail]) -> list[Mail]:
    """Where only the cover letter says "v3", the parts that were sent with it are v3 too."""
    thread = Thread(mails)
    revised = []
    for position, mail in enumerate(mails):
        if mail.part and mail.parsed.revision is None and not mail.is_cover_letter:
            head = thread.head(mail)
            if not mail.references:
                head = _cover_before(mail, mails[:position], mails) or mail
            mail = replace(mail, series_revision=head.revision)
        revised.append(mail)
    return revised


def _cover_before(mail: Mail, earlier: Sequence[Mail], mails: Sequence[Mail]) -> Mail | None:
    cover = next((m for m in reversed(earlier) if m.is_cover_letter and _leads(m, mail)), None)
    if not cover:
        return None
    # An older revision must not fill the gaps of a newer one. A commit's date is its author's.
    is_older = mail.time < cover.time and not mail.is_commit
    has_own_parts = any(m.parsed.revision and _leads(cover, m) for m in mails if not m.is_reply)
    return None if is_older or has_own_parts else cover
