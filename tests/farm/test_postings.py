"""Series as developers have them: mailboxes, threads, quilt stacks and damaged mails."""

import gzip
import mailbox
import os
import re
import threading
from email import message_from_string
from email.message import EmailMessage
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from helpers import CHECKOUT, behave, git

from faultfarm.errors import InputError
from faultfarm.kernel.source.prepare import prepare_source
from faultfarm.model.request import KernelRequest

TITLES = ["mm: add a helper", "mm: use the helper", "mm: tidy the helper"]


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, fake_cache):
    monkeypatch.setenv("FAULTFARM_CACHE", str(fake_cache))


@pytest.fixture
def mails(tree):
    """The cover letter and the three patches of the branch "work", which each need the last."""
    git(tree, "checkout", "-qb", "work")
    for number, title in enumerate(TITLES):
        long_line = f"\tint café = {number} && a->b; /* {'long ' * 20}*/\n"
        (tree / "mm/helper.c").write_text(f"{{\n\tfirst;\n{long_line}\tlast;\n}}\n")
        git(tree, "add", ".")
        git(tree, "commit", "-qm", title)
    git(tree, "checkout", "-q", "main")
    return posted(tree)


def posted(tree, *options):
    folder = tree.parent / f"posted{''.join(options)}"
    git(tree, "format-patch", "main..work", "--cover-letter", "--thread", "-o", folder, *options)
    return [path.read_text() for path in sorted(folder.iterdir())]


def apply(tree, *patches, **fields):
    kernel = KernelRequest(source=str(tree), series=(), patches=tuple(map(str, patches)), **fields)
    return prepare_source(kernel)


def saved(tree, *texts, name="mbox"):
    path = tree.parent / name
    path.write_bytes(b"".join(text if isinstance(text, bytes) else text.encode() for text in texts))
    return path


def is_the_work(source, tree):
    assert source.tree == git(tree, "rev-parse", "work^{tree}").strip()
    return True


def reply_to(mail):
    return mail.replace("Subject: ", "Subject: Re: ").replace("first;", "other;")


def test_order_comes_from_the_subjects_and_talk_is_ignored(tree, mails):
    cover, first, second, third = mails
    robot = "From robot Mon Sep 17 00:00:00 2001\nSubject: build report\n\nAll is well.\n"
    source = apply(tree, saved(tree, third, reply_to(first), cover, first, robot, second, first))
    assert is_the_work(source, tree)
    assert [patch.subject for patch in source.patches] == TITLES


def test_the_newest_revision_wins(tree, mails):
    older = [mail.replace("first;", "wrong;") for mail in posted(tree, "-v9")]
    source = apply(tree, saved(tree, *posted(tree, "-v10"), *older, *mails))
    assert is_the_work(source, tree)
    assert source.notes == [
        *(f"took [PATCH v10 {n}/3] {title}" for n, title in enumerate(TITLES, start=1)),
        "mbox: took v10, the newest revision",
        "mbox: left out 3 patches of v1, which is older",
        "mbox: left out 3 patches of v9, which is older",
        "mbox: left out 2 mails with no diff",
    ]


def test_a_missing_part_is_not_made_up_from_an_older_revision(tree, mails):
    cover, first, _, third = posted(tree, "-v2")
    with pytest.raises(InputError, match="patch 2/3 of v2 is missing"):
        apply(tree, saved(tree, *mails, cover, first, third))
    with pytest.raises(InputError, match="patch 1/3, 2/3, 3/3 of v2 is missing"):
        apply(tree, saved(tree, *mails, cover))


def test_a_lone_patch_beside_a_revised_series(tree, mails):
    behave(tree, "fails")
    lone = f"From - Mon Sep 17 00:00:00 2001\nSubject: [PATCH] Aside\n\n{git(tree, 'diff')}"
    git(tree, "checkout", ".")
    thread = apply(tree, saved(tree, *posted(tree, "-v2"), lone))
    assert is_the_work(thread, tree)
    assert "mbox: left out [PATCH] Aside" in thread.notes
    saved(tree, lone, name="posted-v2/z.patch")
    folder = apply(tree, tree.parent / "posted-v2")
    assert [patch.subject for patch in folder.patches] == [*TITLES, "Aside"]


def unnumbered(mail, tag="PATCH"):
    return re.sub(r"\[PATCH \d/3]", f"[{tag}]", mail)


def test_a_revised_lone_patch_drops_no_series_in_silence(tree, mails):
    lone = unnumbered(mails[1], "PATCH v2")
    assert (
        "mbox: left out [PATCH 3/3] mm: tidy the helper"
        in apply(tree, saved(tree, *mails, lone)).notes
    )
    saved(tree, lone.replace("helper", "thing"), name="posted/z.patch")
    assert len(apply(tree, tree.parent / "posted").patches) == 4


def test_what_cannot_be_placed_or_read_is_refused(tree, mails):
    for tag in ("PATCH v1.1 2/3", "PATCH 1.5/3"):
        with pytest.raises(InputError, match="cannot tell where"):
            apply(tree, saved(tree, *mails, unnumbered(mails[2], tag)))
    indented = re.sub(r"(?m)^(?=[-+@]|diff )", "  ", unnumbered(mails[2]))
    with pytest.raises(InputError, match="mangled"):
        apply(tree, saved(tree, unnumbered(mails[1]), indented))


def test_a_pipermail_archive_and_a_part_on_its_own(tree, mails):
    archived = [re.sub(r"^From \w+", "From a at example.invalid ", mail) for mail in mails]
    assert is_the_work(apply(tree, saved(tree, *reversed(archived))), tree)
    notes = apply(tree, saved(tree, mails[1])).notes
    assert notes == [
        f"took [PATCH 1/3] {TITLES[0]}",
        "only 1 of the 3 patches of a series are applied",
    ]


def test_two_series_in_one_mailbox_are_refused(tree, mails):
    with pytest.raises(InputError, match="more than one series"):
        apply(tree, saved(tree, *mails, mails[1].replace("add a helper", "do another thing")))


def test_parts_may_come_one_by_one(tree, mails):
    parts = [saved(tree, mail, name=f"{n}.eml") for n, mail in enumerate(mails[1:])]
    assert is_the_work(apply(tree, *parts), tree)


def encoded(mail, encoding, *, attached=False):
    message, body = EmailMessage(), mail.partition("\n\n")[2]
    message["Subject"] = f"{message_from_string(mail)['Subject']} for Zoë"
    message.set_content("See the attachment." if attached else body, cte=encoding)
    if attached:
        message.add_alternative("<p>diff --git is attached</p>", subtype="html")
        message.add_attachment(body.encode(), "application", "octet-stream", filename="a.patch")
    return b"From - Mon Sep 17 00:00:00 2001\n" + message.as_bytes() + b"\n"


@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
@pytest.mark.parametrize("attached", [False, True])
@pytest.mark.parametrize("encoding", ["quoted-printable", "base64", "8bit"])
def test_transfer_encodings(tree, mails, encoding, attached, ending):
    text = b"".join(encoded(mail, encoding, attached=attached) for mail in mails)
    source = apply(tree, saved(tree, gzip.compress(text.replace(b"\n", ending))))
    assert is_the_work(source, tree)
    assert source.patches[0].subject == "mm: add a helper for Zoë"


def test_a_maildir(tree, mails):
    maildir = mailbox.Maildir(tree.parent / "maildir")
    for mail in reversed(mails):
        maildir.add(mail.encode())
    assert is_the_work(apply(tree, tree.parent / "maildir"), tree)


def test_a_quilt_series(tree, mails):
    folder = tree.parent / "patches"
    folder.mkdir()
    (folder / "z").write_text(git(tree, "diff", "--no-prefix", "main", "work~2"))
    (folder / "y.patch").write_text(git(tree, "diff", "work~2", "work~1"))
    deep = ("--src-prefix=old/linux/", "--dst-prefix=new/linux/")
    (folder / "x.diff").write_text(git(tree, "diff", *deep, "work~1", "work"))
    (folder / "unlisted.patch").write_text(mails[1])
    (folder / "series").write_text("# mine\r\nz -p0\r\n\r\n y.patch # why\r\nx.diff -p2")
    for path in (folder, folder / "series", folder.parent):
        assert is_the_work(apply(tree, path), tree)
    (folder / "y.patch").unlink()
    with pytest.raises(InputError, match=r"line 4: the patch y\.patch is missing"):
        apply(tree, folder)


def test_the_base_commit_is_honoured_unless_a_revision_is_given(tree, mails):
    series = saved(tree, *posted(tree, "--base=main"))
    base = git(tree, "rev-parse", "main").strip()
    behave(tree, "fails")
    git(tree, "commit", "-qam", "Move on")
    assert is_the_work(apply(tree, series), tree)
    elsewhere = apply(tree, series, rev="main")
    assert elsewhere.origin.subject == "Move on"
    assert f"written for {base[:12]}" in elsewhere.notes[-1]
    series.write_text(series.read_text().replace(base, "f" * 40))
    with pytest.raises(InputError, match="the base-commit of the patches; fetch it, or give --rev"):
        apply(tree, series)


MANGLINGS = {
    "it is HTML": lambda mail: mail.replace("\n", "<br>\n"),
    "HTML entities": lambda mail: mail.replace("&", "&amp;").replace("->", "-&gt;"),
    "lost its leading white space": lambda mail: mail.replace("\n \t", "\n"),
    "the rest of a wrapped line": lambda mail: mail.replace("long */", "\nlong */"),
    "no-break space": lambda mail: mail.replace("\n \t", "\n\xa0\t"),
    "tabs or spaces differ": lambda mail: mail.expandtabs(),
    "cut short": lambda mail: mail.partition(" \tlast")[0],
    "format=flowed": lambda mail: mail.replace(
        "\n", "\nContent-Type: text/plain; format=flowed\n", 1
    ),
}


@pytest.mark.parametrize("cause", MANGLINGS)
def test_a_mangled_patch_is_refused_with_the_cause(tree, mails, cause):
    with pytest.raises(InputError, match=f"mangled: .*{cause}"):
        apply(tree, saved(tree, MANGLINGS[cause](mails[2])), rev="work~2")


@pytest.mark.parametrize(
    ("name", "cause"),
    [("hugetlb-fault-mutex-table", "leading white space"), ("numa-hint-fault-tlb", "it is HTML")],
)
def test_postings_copied_from_web_archives(tree, name, cause):
    folder = os.environ.get("FAULTFARM_POSTINGS", CHECKOUT.parent / "shared/postings")
    path = Path(folder, f"{name}.txt")
    if not path.exists():
        pytest.skip("FAULTFARM_POSTINGS does not name the folder of the postings")
    with pytest.raises(InputError, match=f"mangled: .*{cause}"):
        apply(tree, path)


@pytest.fixture
def list_archive(mails, monkeypatch, tmp_path):
    """Serves the thread as public-inbox does, to the real b4. Yields a message-id in it."""
    message_id = message_from_string(mails[2])["Message-ID"]

    class Inbox(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(404 if "unknown" in self.path else 200)
            self.end_headers()
            self.wfile.write(gzip.compress("".join(mails).encode()))

    with HTTPServer(("127.0.0.1", 0), Inbox) as server:
        config = tmp_path / "gitconfig"
        config.write_text(f"[b4]\nmidmask = http://127.0.0.1:{server.server_port}/all/%s\n")
        monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(config))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        for name in ("XDG_CACHE_HOME", "XDG_DATA_HOME"):
            monkeypatch.setenv(name, str(tmp_path))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield message_id
        server.shutdown()


def test_a_message_id_through_b4(tree, list_archive, monkeypatch):
    assert is_the_work(apply(tree, list_archive), tree)
    with pytest.raises(InputError, match=r"b4 cannot fetch unknown@example\.invalid"):
        apply(tree, "unknown@example.invalid")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match="needs b4"):
        apply(tree, list_archive)
