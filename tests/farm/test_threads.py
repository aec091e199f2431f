"""Which mails of a thread are applied, and what the run says about the rest."""

import re

import pytest
from helpers import HERE

from faultfarm.errors import InputError
from faultfarm.kernel.source.patches import find_patches
from faultfarm.kernel.source.prepare import prepare_source
from faultfarm.kernel.source.store import Store
from faultfarm.model.request import KernelRequest

INPUTS = HERE / "inputs"
AUTHOR, HELPER, REVIEWER = (f"{name}@example.invalid" for name in ("author", "helper", "reviewer"))
BOTH = {"mm/a.txt": "x\n", "mm/b.txt": "x\n"}


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, fake_cache):
    monkeypatch.setenv("FAULTFARM_CACHE", str(fake_cache))


def applied(tree, patch):
    return prepare_source(KernelRequest(source=str(tree), series=(), patches=(str(patch),)))


@pytest.mark.parametrize(
    ("name", "added", "note"),
    [
        ("reply-dutch-prefix-applied.mbox", BOTH, "left out Antw: [PATCH 1/2] mm: first (a reply"),
        ("reply-counted-prefix-applied.mbox", BOTH, "left out Re[2]: [PATCH 1/2] mm: first (a re"),
        ("reply-same-subject-replaces.mbox", BOTH, "left out [PATCH 2/2] mm: second (a reply"),
        ("reply-holds-v2.mbox", {"mm/a.txt": "old\n"}, "left out Re: [PATCH v2] mm: first (a rep"),
        ("cover-only-versioned.mbox", BOTH, "took [PATCH 2/2] mm: second"),
        ("unversioned-resend-same.mbox", {"mm/a.txt": "x\n"}, "took [PATCH RESEND] mm: first"),
    ],
)
def test_sample_mailboxes(tree, name, added, note):
    source = applied(tree, INPUTS / name)
    names = [path for path in Store().listing(source.tree, ["mm/"]) if path.endswith(".txt")]
    assert {path: Store().read(source.tree, path) for path in names} == added
    assert len(source.patches) == len(added)
    assert note in "\n".join(source.notes)


def test_a_mime_part_that_ends_in_blank_context(tree):
    source = applied(tree, INPUTS / "multipart-blank-last-context.eml")
    assert Store().read(source.tree, "mm/memory.c").startswith('#include "mm.h"\n/* a note */\n\n')


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("series-nospace-part-missing.mbox", "patch 2/3 is missing"),
        ("series-number-outside-brackets.mbox", "patch 2/3 is missing"),
        ("patch-trailing-spaces.patch", "white space was added at the ends of its lines"),
    ],
)
def test_samples_that_are_refused(fake_farm, name, cause):
    assert fake_farm.run("--patch", INPUTS / name).refuses(cause)


def test_the_summary_and_the_json_say_what_was_taken(fake_farm):
    name = "reply-dutch-prefix-applied.mbox"
    notes = [
        "took [PATCH 1/2] mm: first",
        "took [PATCH 2/2] mm: second",
        f"{name}: left out Antw: [PATCH 1/2] mm: first (a reply; it has a diff)",
    ]
    assert fake_farm.run("--patch", INPUTS / name).json["notes"][:3] == notes
    summary = fake_farm("run", *fake_farm.defaults, "--patch", INPUTS / name).stdout
    assert "".join(f"note: {note}\n" for note in notes) in summary


def mail(subject, adds=None, *, by=AUTHOR, id=None, to=None, says="Why.", day=5, commit=False):
    """`adds` is the one line that its diff adds."""
    envelope = f"{'1' * 40} Mon Sep 17 00:00:00 2001" if commit else "- Thu Jan  1 00:00:00 1970"
    lines = [
        f"From {envelope}",
        f"From: {by if '<' in by else f'<{by}>'}",
        f"Date: {day} Jan 2026 10:00:00 +0000",
    ]
    lines += [f"Subject: {subject}", *[f"Message-ID: <{id}@x>"] * bool(id)]
    lines += [*[f"In-Reply-To: <{to}@x>"] * bool(to), "", says]
    if adds:
        lines += ["--- /dev/null", f"+++ b/{adds[0]}", "@@ -0,0 +1 @@", f"+{adds}"]
    return "\n".join(lines) + "\n\n"


@pytest.fixture
def stack_of(tmp_path):
    def read(*mails):
        (tmp_path / "mbox").write_text("".join(mails))
        return find_patches([], [str(tmp_path / "mbox")])

    return read


def added_by(stack):
    return " ".join(re.findall(r"(?m)^\+(\w+)$", p.text.decode())[0] for p in stack.patches)


COVER = mail("[PATCH 0/2] cover", id="0")
ONE = mail("[PATCH 1/2] mm: one", "a", id="1", to="0")
TWO = mail("[PATCH 2/2] mm: two", "b", id="2", to="0", by=HELPER)

PREFIXES = [
    "RE:",
    "Re^2:",
    "Re(3):",
    "Re :",
    "AW: Re:",
    "VS:",
    "Odp:",
    "R:",
    "回复\N{FULLWIDTH COLON}",
    "Отв:",
    "Fwd:",
]


@pytest.mark.parametrize("prefix", [*PREFIXES, "[EXT] Svar:", "Re: [EXT]", "Trả lời:"])
@pytest.mark.parametrize("by", [AUTHOR, REVIEWER])
def test_a_reply_in_any_language(stack_of, prefix, by):
    stack = stack_of(COVER, ONE, mail(f"{prefix} [PATCH 1/2] mm: one", "idea", by=by, day=6), TWO)
    assert added_by(stack) == "a b"
    assert stack.notes[-1].startswith(f"mbox: left out {prefix} [PATCH 1/2] mm: one (a reply")


SUGGESTIONS = {
    "same subject": mail("[PATCH 2/2] mm: two", "idea", by=REVIEWER, to="2"),
    "under the cover letter": mail("[PATCH 1/2] mm: one", "idea", by=REVIEWER, to="0"),
    "no thread headers": mail("[PATCH 1/2] mm: one", "idea", by=REVIEWER),
    "the author, quoting": mail("[PATCH 1/2] mm: one", "idea", to="1", says="> Why.\nOr:"),
    "quoting, no headers": mail("[PATCH 1/2] mm: one", "idea", says="> Why.\nOr:"),
    "a new subject": mail("another way", "idea", by=REVIEWER, to="1"),
    "a patch of their own": mail("[PATCH] mm: simpler", "idea", by=REVIEWER, to="0"),
    "from format-patch": mail("[PATCH] mm: simpler", "idea", by=REVIEWER, to="1", commit=True),
    "a revision of their own": mail("[PATCH v2] mm: one", "idea", by=REVIEWER, to="1"),
    "a series of their own": mail("[PATCH 0/1] other", by=REVIEWER, id="r", to="1")
    + mail("[PATCH 1/1] mm: other", "idea", by=REVIEWER, to="r"),
    "below other talk": mail("Re: [PATCH 1/2] mm: one", by=REVIEWER, id="r", to="1")
    + mail("[PATCH] mm: simpler", "idea", by=REVIEWER, to="r"),
    "one more part": mail("[PATCH 3/2] mm: more", "idea", by=REVIEWER, to="0"),
    "the title alone": mail("mm: one", "idea", by=REVIEWER),
    "under a mail that is not here": mail("[PATCH] mm: other", "idea", by=REVIEWER, to="gone"),
    "a robot's notice": mail("+ mm-one.patch added to mm-unstable", "idea", by=REVIEWER, id="n"),
    "the author's fixup": mail("[PATCH] fixup", "idea", to="1"),
}


@pytest.mark.parametrize("kind", SUGGESTIONS)
@pytest.mark.parametrize("comes_first", [False, True])
def test_a_suggestion_with_no_prefix_is_left_out_and_named(stack_of, kind, comes_first):
    mails = [COVER, ONE, TWO, SUGGESTIONS[kind]]
    stack = stack_of(*(mails[::-1] if comes_first else mails))
    assert added_by(stack) == "a b"
    subject = re.findall("Subject: (.*)", SUGGESTIONS[kind])[-1]
    assert f"left out {subject} (" in stack.notes[2]


NUMBERINGS = [
    *("[PATCH{}/3] {}", "[PATCHv2 {}/3] {}", "[v2,{}/3] {}", "[PATCH {} of 3] {}"),
    *("[PATCH 0{} / 03] {}", "[PATCH_{}/3] {}", "[PATCH 6.1 {}/3] {}", "[PATCH][{}/3] {}"),
    *("[PATCH] {}/3 {}", "[PATCH] ({}/3) {}", "[PATCH] v2 {}/3: {}", "PATCH {}/3: {}"),
    *("[PATCH] {1} ({0}/3)", "{1} [{0}/3]", "RFC: [PATCH {}/3] {}", "Fwd: [PATCH {}/3] {}"),
]


@pytest.mark.parametrize("form", NUMBERINGS)
def test_part_numbers_however_they_are_written(stack_of, form):
    one, two, three = (mail(form.format(n, f"mm: {x}"), x) for n, x in enumerate("abc", start=1))
    stack = stack_of(three, one, two)
    assert [patch.subject for patch in stack.patches] == ["mm: a", "mm: b", "mm: c"]
    with pytest.raises(InputError, match=r"patch 2/3 (of v2 )?is missing"):
        stack_of(three, one)


THREADS = {
    "a chain of replies": ("a b", [mail("[PATCH 2/2] b", "b", to="1", by=HELPER), ONE, COVER]),
    "a chain with no numbers": (
        "a b",
        [mail("[PATCH] b", "b", to="1"), mail("[PATCH] a", "a", id="1")],
    ),
    "commits by two authors": (
        "a b",
        [
            mail("[PATCH] a", "a", id="1", commit=True),
            mail("[PATCH] b", "b", to="1", by=HELPER, commit=True),
        ],
    ),
    "commits with one title": (
        "a1 a2",
        [mail("[PATCH] wip", "a1", commit=True), mail("[PATCH] wip", "a2", commit=True)],
    ),
    "a part that quotes a report": (
        "a b",
        [COVER, ONE, mail("[PATCH 2/2] b", "b", to="0", by=HELPER, says="> BUG: it broke")],
    ),
    "titles that look like more": (
        "a b c",
        [
            mail("[PATCH] res: a", "a"),
            mail("[PATCH] 32/64-bit b", "b"),
            mail("[PATCH] x: [PATCH] c (v2)", "c"),
        ],
    ),
    "v2 in reply to v1": (
        "c",
        [COVER, ONE, TWO, mail("[PATCH v2 0/1] x", id="v", to="0"), mail("[1/1] c", "c", to="v")],
    ),
    "the later resend": (
        "a2",
        [mail("[PATCH RESEND] a", "a2", day=6), mail("[PATCH] a", "a1")],
    ),
    "one part sent again": (
        "a2 b",
        [mail("[PATCH 1/2] mm: one", "a2", to="1", day=6), COVER, ONE, TWO],
    ),
    "sent again as a longer series": (
        "a b",
        [mail("[PATCH] mm: one", "a0", day=4), COVER, ONE, TWO],
    ),
    "sent again with a part dropped": (
        "a2",
        [COVER, ONE, TWO, mail("[PATCH RESEND 1/1] mm: one", "a2")],
    ),
    "a commit that is reverted and made again": (
        "a b a",
        [mail(f"[PATCH] {x}", x, day=day, commit=True) for day, x in enumerate("aba", start=1)],
    ),
    "a commit with a fraction in its title": (
        "a b",
        [mail("[PATCH] a (part 1/2)", "a", commit=True), mail("[PATCH] b", "b", commit=True)],
    ),
    "a message with a line like a separator": (
        "a b",
        [mail("[PATCH 1/2] a", "a", says="From the log at 10:00 we see\nBUG: x"), TWO],
    ),
    "v2 from a new address": (
        "a2",
        [
            mail("[PATCH] a", "a1", id="1", by=f"Author via B4 Relay <{HELPER}>"),
            mail("[PATCH v2] a", "a2", to="1", by=f"Author <{AUTHOR}>"),
        ],
    ),
    "a fix for a report with a diff": (
        "a",
        [mail("[BUG] crash", "debug", by=REVIEWER, id="r"), mail("[PATCH] a", "a", to="r")],
    ),
    "a gateway's prefix, and a review": (
        "a",
        [mail("EXT: [PATCH] a", "a", id="1"), mail("or so", "idea", by=REVIEWER, id="r", to="1")],
    ),
    "counted afresh after an RFC": (
        "a2",
        [mail("[RFC PATCH v3] a", "a1"), mail("[PATCH] a", "a2", day=6)],
    ),
    "a diff above the scissors": (
        "a",
        [mail("[PATCH] a", "old") + "-- >8 --\n" + mail("[PATCH] a", "a").partition("\n")[2]],
    ),
    "mails that answer each other": (
        "b a",
        [mail("[PATCH] a", "a", id="1", to="2"), mail("[PATCH] b", "b", id="2", to="1")],
    ),
}


@pytest.mark.parametrize("kind", THREADS)
def test_threads(stack_of, kind):
    expected, mails = THREADS[kind]
    assert added_by(stack_of(*mails)) == expected


V2_COVER = mail("[PATCH v2 0/2] cover", id="v", day=6)
REFUSED = {
    "a review in place of a part": (
        "patch 2/2 is missing\nmbox: left out",
        [COVER, ONE, mail("[PATCH 2/2] b", "idea", by=REVIEWER, to="2", says="> Hm.")],
    ),
    "two senders and no clue": (
        "cannot tell which",
        [mail("[PATCH] a", "a"), mail("[PATCH] a", "idea", by=REVIEWER)],
    ),
    "old parts after a new cover letter": ("1/2, 2/2 of v2 is missing", [V2_COVER, ONE, TWO]),
    "the same with no thread headers": (
        "1/2, 2/2 of v2 is missing",
        [V2_COVER, mail("[PATCH 1/2] a", "a"), mail("[PATCH 2/2] b", "b")],
    ),
    "half of a resent series": (
        "patch 2/2 is missing",
        [
            *(COVER, ONE, TWO, mail("[PATCH RESEND 0/2] cover", id="r")),
            mail("[PATCH RESEND 1/2] mm: one", "a2", to="r"),
        ],
    ),
    "v2 of one part, with no number": (
        "replaces only",
        [COVER, ONE, TWO, mail("[PATCH v2] mm: two", "b2", to="2", by=HELPER)],
    ),
    "a later series with no revision": (
        "was sent after",
        [mail("[PATCH v2 1/1] a", "a"), mail("[PATCH RESEND 1/1] a", "a2", day=6)],
    ),
    "a series that is taken over": (
        "is from reviewer",
        [
            *(COVER, ONE, TWO, mail("[PATCH v2 0/1] cover", id="v", to="0", by=REVIEWER)),
            mail("[PATCH v2 1/1] c", "c", to="v", by=REVIEWER),
        ],
    ),
    "mails run together": (
        "several mails",
        [text.partition("\n")[2] for text in (ONE, mail("Re: [PATCH 1/2] mm: one", "idea"))],
    ),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_threads_that_are_refused(stack_of, kind):
    cause, mails = REFUSED[kind]
    with pytest.raises(InputError, match=cause):
        stack_of(*mails)


@pytest.mark.parametrize("start", ["", "From ", "Subject", r"(---|\+\+\+|@@)", r"\+[ab]$"])
@pytest.mark.parametrize("mails", [[ONE], [COVER, ONE, TWO]], ids=["alone", "series"])
def test_colour_codes_are_named(stack_of, start, mails):
    with pytest.raises(InputError, match="colour code"):
        stack_of(re.sub(rf"(?m)^(?={start}).+", "\x1b[1m\\g<0>\x1b[m", "".join(mails)))


def test_colour_codes_in_a_reply_or_a_message_do_no_harm(stack_of):
    pasted = mail("[PATCH 1/2] mm: one", "a", says="\x1b[31mFAIL\x1b[m")
    reply = mail("Re: [PATCH 1/2] mm: one", "idea").replace("\n+", "\n\x1b[32m+")
    assert added_by(stack_of(pasted, TWO, reply)) == "a b"


def test_a_long_thread_takes_a_line_for_each_patch_and_few_more(stack_of):
    parts = [mail(f"[PATCH v{v} {n}/20] p{n}", f"p{n}") for v in (1, 2) for n in range(1, 21)]
    talk = [mail(f"Re: [PATCH v2 {n}/20] p{n}", by=REVIEWER) for n in range(21)]
    assert stack_of(*parts, *talk, parts[-1]).notes == [
        *(f"took [PATCH v2 {n}/20] p{n}" for n in range(1, 21)),
        "mbox: took v2, the newest revision",
        "mbox: left out 20 patches of v1, which is older",
        "mbox: left out 1 duplicate",
        "mbox: left out 21 mails with no diff",
    ]


def test_files_that_are_left_out_or_out_of_order_are_noted(tmp_path):
    folder = tmp_path / "out"
    folder.mkdir()
    for name, text in {"1.patch": ONE, "2.patch": TWO, "3.txt": ONE}.items():
        (folder / name).write_text(text)
    notes = find_patches([], [str(folder)]).notes
    assert notes[-1] == "out: left out 3.txt (not named like a patch)"
    notes = find_patches([], [str(folder / "2.patch"), str(folder / "1.patch")]).notes
    assert "differs from the order of their numbers" in notes[-1]
    (folder / "series").write_text("1.patch\n#2.patch\n")
    assert "out: left out 2.patch (not in the series file)" in find_patches([], [str(folder)]).notes
