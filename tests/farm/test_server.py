"""What only the server does: runs under way, the API, and keeping to the archive."""

import json
import socket
import time
from urllib.parse import urlsplit
from urllib.request import urlopen

import pytest
from archives import LOG, Parsed
from helpers import behave

from faultfarm.archive.running import announced
from faultfarm.model.progress import Progress
from faultfarm.model.run import Result

SECRET = "a file beside the archive"


def test_it_listens_on_loopback_and_sees_new_runs(made):
    with made.served() as address:
        assert urlsplit(address).hostname == "127.0.0.1"
        assert "No runs yet" in urlopen(address).read().decode()
        run = made.run()
        assert json.load(urlopen(f"{address}api/runs"))["runs"][0]["id"] == run
        assert urlopen(f"{address}runs/latest/").url.endswith(f"/runs/{run}/index.html")


def test_a_port_that_is_taken(made):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert made.farm("serve", "--port", taken.getsockname()[1]).refuses("cannot listen on")


def test_a_run_under_way_has_the_address_that_it_will_keep(made):
    client = made.client()
    with (
        made.archive.staging() as staging,
        announced(made.archive, staging, "cmd", Progress()) as told,
    ):
        told.doing("arm64", "building")
        told.result(Result(id="victim", arch="x86_64", outcome="fail", reason="it broke"))
        assert (
            f"{staging.id} run ● running arm64: building · 1 fail"
            in Parsed(client.get("/").text).text
        )
        assert "it broke" in client.get(f"/runs/{staging.id}/index.html").text
    assert client.get("/api/queue").json == {"running": [], "pushes": []}


def test_a_real_run_is_listed_until_it_is_killed(made, fake_farm, tree):
    behave(tree, "slow")
    client, run = made.client(), fake_farm.start("run", *fake_farm.defaults)
    try:
        while "tiny/first" not in client.get("/api/queue").text:
            assert run.poll() is None
            time.sleep(0.1)
    finally:
        run.kill()
        run.communicate()
    assert client.get("/api/queue").json["running"] == []


def test_a_push_is_followed_as_it_changes_in_place(made):
    push, client = made.archive.pushes.load(made.push()), made.client()
    assert client.get("/api/queue").json["pushes"][0]["state"] == "waiting"
    push.state, push.verdict = "done", "pass"
    made.archive.pushes.document(push.id).write_text(push.model_dump_json())
    assert client.get("/api/queue").json["pushes"] == []


def test_the_api(made):
    good = made.run(subject="mm: Harmless")
    bad = made.run("fail", crash="BUG in f()")
    other, client = made.run(arch="arm64"), made.client()

    def found(query):
        return [row["id"] for row in client.get(f"/api/runs?{query}").json["runs"]]

    assert found("") == [other, bad, good]
    assert (found("q=harmless+MAIN"), found("q=bug+f()"), found("q=%25")) == ([good], [bad], [])
    assert found("arch=x86_64&verdict=pass") == [good]
    assert found("limit=1&offset=1") == [bad]
    assert client.get("/api/runs?limit=-1").status_code == 400
    assert client.get(f"/api/runs/{bad}").json["crashes"][0]["title"] == "BUG in f()"
    assert client.get(f"/api/runs/{bad}/ktap").text.endswith("not ok 1 x86_64\n")
    assert client.get("/api/branches").json["branches"][0]["failing"][0]["since"] == bad
    assert client.get("/api/crashes").json["crashes"][0]["first"] == bad
    assert "error" in client.get("/api/runs/absent").json


def test_a_long_log_is_served_a_page_at_a_time(made):
    run = made.run(console="".join(f"line {n}\n" for n in range(1, 50_001)))
    page = Parsed(made.client().get(f"/runs/{run}/logs/x86_64.boot-1.43.html").text)
    assert page.ids == {"main", *(f"L{n}" for n in range(42_001, 43_001))}
    assert "42500line 42500 " in page.text


@pytest.mark.parametrize(
    "path",
    [
        "/../secret.txt",
        "/assets/../../server.py",
        "/assets/%2e%2e/server.py",
        "/runs/{run}/files/../../../secret.txt",
        "/runs/{run}/files/..%2f..%2f..%2fsecret.txt",
        "/runs/{run}/files/%2f{secret}",
        "/runs/{run}/files/link.txt",
        "/runs/{run}/files/folder/secret.txt",
        "/runs/{run}/files/%00.txt",
        "/runs/{run}/files/page.html",
        "/runs/../files/private.txt",
        "/runs/linked/files/secret.txt",
        "/private.txt",
        "/api/runs/..",
    ],
)
def test_nothing_beyond_the_archives_entries_is_given_out(made, tmp_path, path):
    run, secret = made.run(), tmp_path / "secret.txt"
    folder = made.archive.runs.folder(run)
    for file in (secret, made.root / "private.txt", folder / "page.html"):
        file.write_text(SECRET)
    (folder / "link.txt").symlink_to(secret)
    (folder / "folder").symlink_to(tmp_path)
    (made.root / "runs/linked").symlink_to(tmp_path)
    answer = made.client().get(path.format(run=run, secret=secret), follow_redirects=True)
    assert (answer.status_code, SECRET in answer.text) == (404, False)


def test_a_run_cannot_name_a_file_outside_its_folder(made, tmp_path):
    other = made.archive.runs.folder(made.run(console=f"{SECRET}\n" * 9))
    other = other.rename(tmp_path / "elsewhere")
    path = made.archive.runs.document(made.run("fail"))
    path.write_text(path.read_text().replace(LOG, f"../../../elsewhere/{LOG}"))
    (path.parent / "link.txt").symlink_to(other / "config")
    made.report()
    pages = [page.read_text() for page in made.site.rglob("*.html")]
    assert any("there is no file ../" in text for text in pages)
    assert not any(SECRET in text for text in pages)
    assert not any(made.site.rglob("link.txt"))


def test_it_only_reads_and_only_under_its_own_name(made):
    run, client = made.run(), made.client()
    before = {path: path.stat().st_mtime_ns for path in made.root.rglob("*")}
    for method in ("POST", "PUT", "DELETE"):
        assert client.open(f"/api/runs/{run}", method=method).status_code == 405
    assert client.get("/", headers={"Host": "other.invalid"}).status_code == 403
    assert client.get("/").status_code == 200
    assert {path: path.stat().st_mtime_ns for path in made.root.rglob("*")} == before
