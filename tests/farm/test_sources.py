"""Each way to name a kernel, and patches as people save them."""

import codecs
import gzip
import io
import shutil
import tarfile

import pytest
from helpers import behave, git


def snapshot(folder):
    return {p: (p.read_bytes(), p.stat().st_mtime_ns) for p in folder.rglob("*") if p.is_file()}


@pytest.fixture
def breaking_patch(tree):
    behave(tree, "fails")
    text = git(tree, "diff")
    git(tree, "checkout", ".")
    return text


def test_a_tree_is_taken_as_it_stands_and_left_alone(fake_farm, tree):
    (tree / "include/new.h").write_text('#define BEHAVIOUR "fails"\n')
    (tree / "include/mm.h").write_text('#include "new.h"\n')
    before = snapshot(tree)
    answer = fake_farm.run()
    assert answer.outcomes["tiny/victim"] == "fail"
    assert answer.json["source"]["uncommitted"]
    assert snapshot(tree) == before


def test_each_kind_of_change_to_a_tree_is_seen(fake_farm, tree, tmp_path):
    old, new = tree / "include/old.h", tree / "include/new.h"
    old.write_text("one")
    git(tree, "add", old)
    changes = [
        lambda: None,
        lambda: old.write_text("two"),
        lambda: old.chmod(0o755),
        old.unlink,
        lambda: old.symlink_to("mm.h"),
        lambda: new.write_text("untracked"),
        lambda: (new.unlink(), new.mkdir(), (new / "inner.h").touch()),
        lambda: shutil.rmtree(new),
    ]
    for number, change in enumerate(changes):
        change()
        copy = shutil.copytree(tree, tmp_path / f"copy{number}", symlinks=True)
        git(copy, "add", "--all")
        assert fake_farm.run().json["source"]["tree"] == git(copy, "write-tree").strip(), number


@pytest.mark.parametrize("as_url", [False, True])
def test_rev_picks_a_commit_and_ignores_edits(fake_farm, tree, as_url):
    behave(tree, "fails")
    git(tree, "commit", "-qam", "Break it")
    behave(tree, "panics")
    source = ("--source", tree.as_uri() if as_url else tree)
    assert fake_farm.run(*source, "--rev", "main~1").status == 0
    answer = fake_farm.run(*source, "--rev", "main")
    assert (answer.status, answer.titles) == (1, [])
    assert answer.json["source"]["subject"] == "Break it"
    assert fake_farm.run(*source, "--rev", "nowhere").refuses("has no revision 'nowhere'")


@pytest.mark.parametrize("form", ["tar", "gztar", "xztar"])
def test_a_tarball(fake_farm, tree, tmp_path, form):
    behave(tree, "fails")
    tarball = shutil.make_archive(tmp_path / "linux", form, tmp_path, "linux")
    assert fake_farm.run("--source", tarball).outcomes["tiny/victim"] == "fail"


def test_a_tarball_cannot_reach_outside(fake_farm, tmp_path):
    with tarfile.open(tmp_path / "bad.tar", "w") as archive:
        archive.addfile(tarfile.TarInfo("../escaped"), io.BytesIO())
    assert fake_farm.run("--source", tmp_path / "bad.tar").refuses("outside its own folder")


def test_a_folder_without_git(fake_farm, tree):
    shutil.rmtree(tree / ".git")
    assert fake_farm.run().status == 0
    behave(tree, "fails")
    assert fake_farm.run().status == 1
    assert fake_farm.run("--rev", "HEAD").refuses("--rev needs a git tree")


def test_what_is_not_a_kernel(fake_farm, tree):
    assert fake_farm.run("--source", tree / "mm").refuses("not the top of a kernel tree")
    assert fake_farm.run("--source", tree / "absent").refuses("no such source")
    assert fake_farm.run("--source", tree / "README").refuses("not a readable tarball")


SAVED_AS = {
    "plain": lambda text: text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "no last newline": lambda text: text.rstrip("\n").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_patch_however_it_was_saved(fake_farm, breaking_patch, tmp_path, form):
    (tmp_path / "my.patch").write_bytes(SAVED_AS[form](breaking_patch))
    assert fake_farm.run("--patch", tmp_path / "my.patch").outcomes["tiny/victim"] == "fail"


def test_a_series_as_a_folder_or_a_mailbox(fake_farm, tree, tmp_path):
    for behaviour in ("panics", "fails"):
        behave(tree, behaviour)
        git(tree, "commit", "-qam", f"It {behaviour}")
    git(tree, "format-patch", "-2", "--cover-letter", "-o", tmp_path / "series")
    (tmp_path / "mbox").write_text(git(tree, "format-patch", "-2", "--cover-letter", "--stdout"))
    for name in ("series", "mbox"):
        answer = fake_farm.run("--rev", "main~2", "--patch", tmp_path / name)
        assert [p["subject"] for p in answer.json["source"]["patches"]] == ["It panics", "It fails"]
        assert (answer.outcomes["tiny/victim"], answer.titles) == ("fail", [])


def test_a_patch_that_does_not_apply_names_the_hunk(fake_farm, breaking_patch, tree, tmp_path):
    patch = tmp_path / "my.patch"
    patch.write_text(breaking_patch)
    behave(tree, "panics")
    assert fake_farm.run("--patch", patch).refuses("my.patch does not apply: hunk #1 of include/mm")
    behave(tree, "fails")
    assert fake_farm.run("--patch", patch).refuses("the source already has this patch")
    patch.write_text("Dear maintainer,\n")
    assert fake_farm.run("--patch", patch).refuses("my.patch is not a patch")
