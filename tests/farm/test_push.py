"""From `git push` to the archive, with a fake kernel."""

import email
import email.policy
import json
import os
import signal
import socket
import socketserver
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import unquote

import pytest
from helpers import FAKES, git
from histories import before_each_boot, commit, reverts_cleanly, wait_for

from faultfarm.archive.folders import Archive
from faultfarm.push.queue import Queue
from faultfarm.push.records import read_pushes
from faultfarm.system.locks import try_lock


class Remote:
    def __init__(self, farm, tree):
        self.farm, self.tree, self.path = farm, tree, tree.parent / "the farm.git"
        self.pid_file = self.path / "farm/worker.pid"

    def make(self, *arguments):
        return self.farm("remote", self.path, *self.farm.defaults, *arguments)

    def push(self, *arguments):
        """What the pusher is told."""
        command = ["git", "-C", self.tree, "push", "farm", *arguments]
        return subprocess.run(command, check=True, capture_output=True).stderr.decode(
            errors="replace"
        )

    def pushes(self):
        return read_pushes(self.farm.results)[::-1]

    def drained(self):
        wait_for(lambda: not any(push.is_open for push in self.pushes()))
        return self.pushes()

    def end_worker(self, how):
        os.kill(int(self.pid_file.read_text()), how)
        wait_for(lambda: try_lock(self.path / "farm/worker.lock")).close()


@pytest.fixture
def remote(fake_farm, tree):
    made = Remote(fake_farm, tree)
    yield made
    with suppress(FileNotFoundError, ProcessLookupError):
        made.end_worker(signal.SIGKILL)


@pytest.fixture
def idle(remote):
    """A remote whose workers all leave at once, so that its pushes stay waiting."""
    assert remote.make().status == 0
    with try_lock(remote.path / "farm/next.lock"):
        yield remote
    # A worker that is still starting must not find the queue.
    (remote.path / "farm/settings.json").unlink()


@contextmanager
def serving(handler):
    with socketserver.TCPServer(("127.0.0.1", 0), handler) as server:
        server.received = []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}", server.received
        finally:
            server.shutdown()


class Webhook(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.received.append(
            json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        )
        self.send_response(204)
        self.end_headers()


class Relay(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 relay\r\n")
        for line in self.rfile:
            if line.lower().startswith(b"data"):
                self.wfile.write(b"354 go on\r\n")
                text = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.received.append(
                    email.message_from_bytes(text, policy=email.policy.default)
                )
            self.wfile.write(b"221 bye\r\n" if line.lower().startswith(b"quit") else b"250 ok\r\n")


def test_a_pushed_bad_branch_ends_as_an_archived_failure_with_its_culprit(
    remote, tree, monkeypatch
):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    git(tree, "checkout", "-qb", "my-branch")
    commit(tree, "Harmless")
    culprit = reverts_cleanly(tree, "mm: lose writes", "fails")
    tip = commit(tree, "Document it", is_code=False)
    gate = tree.parent / "gate"
    before_each_boot(remote.farm, f"until [ -e {gate} ]; do sleep 0.05; done")
    with serving(Relay) as (relay, mails), serving(Webhook) as (hook, posts):
        notices = ("--mail", "mm@example.invalid", "--smtp", relay, "--webhook", f"http://{hook}/")
        assert remote.make("--bisect", *notices).status == 0
        said = remote.push("my-branch")  # returns although no guest can boot yet
        page = Path(unquote(said.partition("file://")[2].split()[0]))
        assert remote.pushes()[0].is_open
        assert "my-branch" in page.read_text()
        gate.touch()
        (push,) = remote.drained()
    assert (push.verdict, push.commit.id, push.base.subject) == ("fail", tip, "Start")
    assert [(f.id, f.is_new, f.culprit.id) for f in push.findings] == [
        ("tiny/victim", True, culprit)
    ]
    archive = Archive(remote.farm.results)
    run = archive.runs.load(push.run)
    assert (run.verdict, run.source.branch) == ("fail", "my-branch")
    assert archive.bisections.load(push.findings[0].bisection).culprit == culprit
    assert culprit[:12] in page.read_text()
    subject = mails[0]["Subject"].lstrip()  # a long header is folded right after its name
    assert subject == f"[faultfarm] FAIL: my-branch at {tip[:12]}: 1 failure, new since the base"
    assert f'Fixes: {culprit[:12]} ("mm: lose writes")' in mails[0].get_content()
    assert (posts[0]["state"], posts[0]["findings"][0]["culprit"]["id"]) == ("done", culprit)


def test_pushes_survive_the_death_of_the_worker_and_of_the_hook(remote, tree):
    stuck = tree.parent / "stuck"
    before_each_boot(remote.farm, f'if [ "$boot" -le 2 ]; then touch {stuck}$boot; sleep 600; fi')
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        remote.make(
            "--mail", "mm@example.invalid", "--smtp", f"127.0.0.1:{closed.getsockname()[1]}"
        )
        remote.push("main:first")
        wait_for(Path(f"{stuck}1").exists)
        remote.end_worker(signal.SIGKILL)
        stopped = remote.farm.start("work", remote.path)
        wait_for(Path(f"{stuck}2").exists)
        remote.end_worker(signal.SIGTERM)
        stopped.communicate()
        assert [push.state for push in remote.pushes()] == ["waiting"]
        git(remote.path, "update-ref", "refs/heads/unheard", "first")
        assert remote.farm("work", remote.path).status == 0
    pushes = remote.pushes()
    assert [(push.name, push.verdict) for push in pushes] == [
        ("first", "pass"),
        ("unheard", "pass"),
    ]
    assert "the mail was not delivered" in pushes[0].notes[0]


def test_newer_forced_and_deleted(idle, tree):
    git(tree, "checkout", "-qb", "topic")
    dropped = commit(tree, "First try")
    idle.push("topic", "topic:doomed")
    git(tree, "commit", "-q", "--amend", "-m", "Second try")
    assert "supersedes" in idle.push("--force", "topic")
    assert "cancelled" in idle.push("--delete", "doomed")
    pushes = {(push.name, push.commit.subject): push for push in idle.pushes()}
    assert {key: push.state for key, push in pushes.items()} == {
        ("topic", "First try"): "superseded",
        ("doomed", "First try"): "cancelled",
        ("topic", "Second try"): "waiting",
    }
    assert pushes["topic", "First try"].superseded_by == pushes["topic", "Second try"].id
    git(idle.path, "gc", "-q", "--prune=now")
    assert git(idle.path, "cat-file", "-t", dropped) == "commit\n"


def test_tags_and_odd_names(idle, tree):
    git(tree, "tag", "-am", "A release", "v1")
    git(tree, "tag", "tree", "main^{tree}")
    odd = ["$(touch${IFS}pwned);'\"<b>", "é/\u2028x", "-x", os.fsdecode(b"caf\xe9")]
    said = idle.push(
        "v1", "tree", "main:refs/notes/n", *(f"main:refs/heads/{name}" for name in odd)
    )
    assert "refs/tags/tree is not a commit" in said
    assert {push.name for push in idle.pushes()} == {"tags/v1", *odd[:3], r"caf\xe9"}
    assert {push.commit.subject for push in idle.pushes()} == {"Start"}
    assert said.count("index.html") == 5
    assert not list(tree.parent.rglob("pwned"))
    assert "2 older refs are not tested" in idle.push(*(f"main:refs/tags/t{n}" for n in range(12)))


def test_the_base_of_a_push(idle, tree):
    def base_of(*arguments):
        idle.push(*arguments)
        return idle.pushes()[-1].base.subject

    def test_the_queue():
        while push := (queue := Queue(idle.path)).claim():
            queue.close(push, "done")

    commit(tree, "One")
    assert base_of("main") == "Start"
    test_the_queue()
    two = commit(tree, "Two")
    assert base_of("main") == "One"
    commit(tree, "Three")
    assert base_of("main") == "One"  # nothing has tested "Two"
    git(tree, "checkout", "-qb", "topic", two)
    commit(tree, "Four")
    commit(tree, "Five")
    assert base_of("topic") == "Two"
    assert base_of("-o", "base=main~2", "topic:other") == "One"


def test_making_a_remote_loses_nothing(remote, tree):
    assert remote.make("--suite", "nonsense").refuses("no suite or file named")
    assert remote.make("--base", "nowhere").refuses("the base 'nowhere' is not in")
    assert remote.make("--webhook", "file:///x").refuses("must look like https://")
    assert not remote.path.exists()
    git(tree, "remote", "add", "farm", "elsewhere")
    assert remote.make().refuses("another remote named farm")
    remote.path = tree / "mm"
    assert remote.make("--name", "lab").refuses("was not made by")


def check(farm, *arguments):
    return farm("check", "--json", *farm.defaults, *arguments)


def test_check_tells_old_failures_from_new_ones(fake_farm, tree):
    commit(tree, "An old bug", "fails")
    git(tree, "checkout", "-qb", "topic")
    commit(tree, "Harmless")
    answer = check(fake_farm, "--bisect")
    assert (answer.status, answer.json["ref"]) == (1, "topic")
    assert [(f["is_new"], f["bisection"]) for f in answer.json["findings"]] == [(False, None)]
    commit(tree, "Make it worse", "panics")
    assert [f["is_new"] for f in check(fake_farm).json["findings"]] == [True]


@pytest.mark.long
def test_check_compares_with_the_base_and_bisects_a_slowdown(fake_farm, tree):
    git(tree, "checkout", "-qb", "topic")
    culprit = reverts_cleanly(tree, "Fault more", "slower")
    commit(tree, "Harmless")
    answer = check(fake_farm, "--compare", FAKES / "timed.yaml", "--flavor", "debug", "--bisect")
    found = {finding["id"]: finding["culprit"]["id"] for finding in answer.json["findings"]}
    assert (answer.status, found) == (
        1,
        {f"timed/victim:{n}": culprit for n in ("rate", "pgfault")},
    )


def test_each_commit_of_a_series_must_build_and_boot(fake_farm, tree, tmp_path):
    commit(tree, "Break the build", builds=False)
    commit(tree, "Break the boot", "unbootable", builds=True)
    commit(tree, "Mend it", "sound")
    git(tree, "format-patch", "-2", "-o", tmp_path / "series")
    answer = fake_farm.run("--rev", "main~2", "--since", "main~3", "--patch", tmp_path / "series")
    assert (answer.status, answer.json["verdict"]) == (1, "fail")
    assert [(each["subject"], each["verdict"]) for each in answer.json["commits"]] == [
        ("Break the build", "fail"),
        ("Break the boot", "fail"),
        ("Mend it", "pass"),
    ]
    assert fake_farm.run("--each-commit").refuses("needs --patch")


def test_a_branch_is_tested_again_without_a_new_commit(remote, tree):
    assert remote.make().status == 0
    git(tree, "checkout", "-qb", "my-branch")
    commit(tree, "Change it")
    remote.push("my-branch")
    (first,) = remote.drained()
    assert "my-branch at" in remote.farm("retest", remote.path, "my-branch").stdout
    _, second = remote.drained()
    assert (second.commit, second.base, second.verdict) == (first.commit, first.base, "pass")
    assert remote.farm("retest", remote.path, "absent").refuses("no branch or tag 'absent'")


def test_the_culprit_shows_before_its_revert_is_tested_and_after_the_worker_has_died(remote, tree):
    records = f"{remote.farm.results}/pushes/*/push.json"
    before_each_boot(remote.farm, f"! grep -qs '\"culprit\": {{' {records} || sleep 300")
    assert remote.make("--bisect").status == 0
    git(tree, "checkout", "-qb", "my-branch")
    culprit = reverts_cleanly(tree, "Break it", "fails")
    commit(tree, "Go on")
    remote.push("my-branch")
    wait_for(lambda: any(f.culprit for push in remote.pushes() for f in push.findings))
    remote.end_worker(signal.SIGKILL)
    (push,) = remote.pushes()
    assert (push.is_open, push.findings[0].culprit.id) == (True, culprit)
    assert "its revert is not tested yet" in " ".join(remote.farm("show", push.id).stdout.split())
    assert "its worker is not running" in remote.farm("status").stdout
