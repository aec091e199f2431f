"""Say how a push ended, by mail and webhook."""

import json
import smtplib
import urllib.request
from collections.abc import Sequence
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from http.client import HTTPException

from faultfarm.model.push import Push
from faultfarm.push.settings import RemoteSettings
from faultfarm.push.text import headline, push_text

TIMEOUT_SECONDS = 20


def notify(push: Push, settings: RemoteSettings, reports: Sequence[str]) -> list[str]:
    """Returns a note for each notice that could not be sent. That never changes the verdict."""
    notes = []
    for what, send, is_wanted in (
        ("mail", _mail, settings.mail),
        ("webhook", _post, settings.webhook),
    ):
        try:
            if is_wanted:
                send(push, settings, reports)
        except (OSError, HTTPException, ValueError) as error:
            notes.append(f"the {what} was not delivered: {error}")
    return notes


def _text(push: Push, settings: RemoteSettings) -> str:
    return f"{push_text(push)}\n\n{settings.address(push.id)}\n"


def _mail(push: Push, settings: RemoteSettings, reports: Sequence[str]) -> None:
    message, sender = EmailMessage(), settings.mail_from or settings.mail[0]
    message["From"], message["To"] = sender, ", ".join(settings.mail)
    message["Subject"] = " ".join(f"[faultfarm] {headline(push)}".split())
    message["Date"], message["Auto-Submitted"] = formatdate(localtime=True), "auto-generated"
    message["Message-ID"] = make_msgid(push.id, sender.rpartition("@")[2].rstrip(">"))
    message.set_content(f"\n{'-' * 72}\n".join([_text(push, settings), *reports]))
    with smtplib.SMTP(settings.smtp, timeout=TIMEOUT_SECONDS) as server:
        if refused := server.send_message(message):
            raise smtplib.SMTPRecipientsRefused(refused)


def _post(push: Push, settings: RemoteSettings, _reports: Sequence[str]) -> None:
    # Chat servers show "text", and pass over the rest.
    extras = {"text": _text(push, settings), "url": settings.address(push.id)}
    body = json.dumps(push.model_dump(mode="json") | extras).encode()
    request = urllib.request.Request(
        settings.webhook or "", body, {"Content-Type": "application/json"}
    )
    urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS).close()
