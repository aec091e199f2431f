"""A failure that has been found reaches the archive, however the command ends."""

import os
import shutil
import signal
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest
from archives import Maker
from helpers import FAKES, behave, finished, git
from histories import wait_for
from interruptions import MEANS, full_archive, interrupt, is_kept, on_a_small_disk

needs_namespaces = pytest.mark.skipif(
    subprocess.run(["unshare", "-rm", "true"], check=False).returncode != 0,
    reason="a small file system needs user namespaces",
)


@pytest.fixture
def cramped(fake_farm):
    with on_a_small_disk(fake_farm) as farm:
        yield farm


@pytest.mark.parametrize("means", [each for each in MEANS if each is not full_archive])
def test_an_interruption_loses_no_failure(fake_farm, tree, means):
    behave(tree, "lingers")
    case, said, shown = interrupt(fake_farm, fake_farm.defaults, means, 0.1)
    assert is_kept(fake_farm, case, shown)
    assert "Traceback" not in said
    assert ("FAIL: run" in said) == (means.__name__ in ("ctrl_c_twice", "timeout"))
    assert fake_farm("list", "--json").json["total"] == 1


@needs_namespaces
def test_a_full_archive_still_gets_a_summary_and_later_the_run(cramped, tree):
    behave(tree, "fails")
    full_archive(None, cramped)
    answer = cramped("run", *cramped.defaults)
    assert answer.status == 1
    for text in ("FAIL x86_64 tiny/victim", "to replay: faultfarm rerun", "faultfarm run --source"):
        assert text in answer.stdout
    assert "No space left" in answer.stderr
    assert "No space left" in cramped("list").stderr
    (cramped.results.parent / "filler").unlink()
    assert is_kept(cramped, "tiny/victim", cramped("show", "latest", "--json"))
    assert cramped("rerun", "latest").status == 1


@needs_namespaces
@pytest.mark.parametrize(
    ("commits", "command", "said"),
    [
        (["fails"], ["check"], "to replay: faultfarm rerun"),
        (["skips"], ["check"], "FAIL: main"),
        (["unbootable", "slow"], ["run", "--since", "main~2"], "The series: fail"),
    ],
)
def test_a_command_of_several_runs_gives_its_own_verdict(cramped, tree, commits, command, said):
    for behaviour in commits:
        behave(tree, behaviour)
        git(tree, "commit", "-qam", behaviour)
    full_archive(None, cramped)
    answer = cramped(*command, *cramped.defaults)
    assert (answer.status, said in answer.stdout) == (1, True)
    (cramped.results.parent / "filler").unlink()
    assert cramped("list", "--json").json["total"] == 2


def test_what_a_case_has_said_outlasts_an_interruption(fake_farm, tree):
    behave(tree, "fails_and_goes_on")
    process = fake_farm.start("run", "--json", *fake_farm.defaults)
    while "tiny/first" not in process.stderr.readline():
        assert process.poll() is None
    time.sleep(2)
    process.send_signal(signal.SIGINT)
    answer = finished(process)
    assert (answer.status, answer.outcomes["tiny/victim"]) == (1, "fail")


@needs_namespaces
def test_a_full_archive_loses_no_comparison(cramped):
    full_archive(None, cramped)
    options = (*cramped.defaults[:-1], FAKES / "timed.yaml", "--budget", "0")
    answer = cramped("compare", *options, "--variant", "a:", "--variant", "b:")
    assert (answer.status, "b against a" in answer.stdout) == (3, True)
    (cramped.results.parent / "filler").unlink()
    assert cramped("list", "--json").json["total"] == 2
    assert len(list(cramped.results.glob("comparisons/*/table.txt"))) == 1


def test_ctrl_c_while_numpy_loads_loses_no_comparison(fake_farm, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import os, signal, sys\n"
        "def hook(event, arguments):\n"
        "    if event == 'import' and arguments[0] == 'numpy.linalg':\n"
        "        os.kill(os.getpid(), signal.SIGINT)\n"
        "sys.addaudithook(hook)\n"
    )
    fake_farm.env["PYTHONPATH"] = f"{tmp_path}:{os.environ.get('PYTHONPATH', '')}"
    options = (*fake_farm.defaults[:-1], FAKES / "timed.yaml", "--json")
    answer = fake_farm("compare", *options, "--variant", "a:", "--variant", "b:")
    assert (answer.status, answer.json["notes"]) == (3, ["interrupted"])
    assert answer.json["comparisons"]


def test_prune_spares_the_runs_of_a_bisection_under_way(fake_farm, tree):
    for behaviour in ("slow", "fails"):
        behave(tree, behaviour)
        git(tree, "commit", "-qam", behaviour)
    ends = ("--good", "main~2", "--bad", "main", "--case", "tiny/victim")
    process = fake_farm.start("bisect", *fake_farm.defaults, *ends)
    try:
        wait_for(lambda: len(list(fake_farm.results.glob("runs/*"))) == 2)
        assert fake_farm("prune", "--max-size", "0k", "--json").json["removed"] == []
        time.sleep(0.5)  # for the second run to reach the journal
    finally:
        process.send_signal(signal.SIGKILL)
        finished(process)
    assert fake_farm("prune", "--max-size", "0k", "--json").json["removed"] == []


@needs_namespaces
def test_prune_works_on_a_full_disk(made, cramped):
    runs = [made.run("fail") for _ in range(3)]
    assert cramped("merge", made.root).status == 0
    shutil.rmtree(cramped.results / ".drafts")
    cramped.env["FAULTFARM_CACHE"] = cramped.env["FAULTFARM_RESULTS"] + "/../cache"
    full_archive(None, cramped)
    assert len(cramped("prune", "--max-size", "0k", "--json").json["removed"]) == len(runs)
    assert list((cramped.results / "runs").iterdir()) == []


def test_merges_and_prunes_at_once(made, tmp_path):
    agent = Maker(tmp_path / "agent")
    count = len([agent.run("fail") for _ in range(150)])
    merges = [made.farm.start("merge", "--json", agent.root) for _ in range(3)]
    answers = [finished(process) for process in merges]
    assert [answer.status for answer in answers] == [0] * 3
    assert sum(answer.json["added"].get("runs", 0) for answer in answers) == count
    prunes = [made.farm.start("prune", "--max-size", "0k") for _ in range(3)]
    assert [finished(process).status for process in prunes] == [0] * 3
    assert list(made.archive.runs.path.iterdir()) == []


def drop_layouts(index):
    with closing(sqlite3.connect(index)) as database:
        database.executescript("DROP TABLE layouts")


def overwrite_a_table(index):
    with closing(sqlite3.connect(index)) as database:
        query = "SELECT rootpage FROM sqlite_schema WHERE name = 'layouts'"
        (page,) = database.execute(query).fetchone()
    with index.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)


@pytest.mark.parametrize("damage", [drop_layouts, overwrite_a_table])
def test_a_damaged_index_is_rebuilt(made, tmp_path, monkeypatch, damage):
    monkeypatch.setenv("FAULTFARM_CACHE", str(tmp_path / "cache"))
    made.run(), made.run("fail")
    assert made.farm("report", "--out", tmp_path / "first").status == 0
    damage(*tmp_path.glob("cache/archives/*/index.sqlite"))
    answer = made.farm("report", "--out", tmp_path / "second")
    assert (answer.status, answer.stderr) == (0, "")
