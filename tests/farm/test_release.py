"""What the release wrote, and what was written against it, works today.

The release itself is taken from git's history and run.
"""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from fake_lava import JOB, PASSING, log_of
from helpers import CHECKOUT, FAKES, HERE, finished, git, records
from histories import before_each_boot, commit, wait_for
from test_push import Remote

from faultfarm.aliases import ALIASES
from faultfarm.archive.folders import Archive
from faultfarm.model.run import Cause
from faultfarm.system.locks import try_lock

RELEASE = "989d1a5"


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    tar = subprocess.run(["git", "-C", CHECKOUT, "archive", RELEASE], capture_output=True)
    if tar.returncode:
        pytest.skip(f"this checkout does not have commit {RELEASE}; fetch its history")
    subprocess.run(["tar", "-xC", folder], input=tar.stdout, check=True)
    return folder


@pytest.fixture
def upgrade(fake_farm, release, tmp_path):
    """The release is installed until this is called."""
    installed = tmp_path / "installed"
    installed.symlink_to(release / "src")
    fake_farm.env["PYTHONPATH"] = str(installed)
    assert "--toolchain" not in fake_farm("run", "--help").stdout

    def to_today():
        installed.unlink()
        installed.symlink_to(CHECKOUT / "src")
        assert "--toolchain" in fake_farm("run", "--help").stdout

    return to_today


def python(farm, *arguments):
    env = os.environ | farm.env | {"FAULTFARM_RESULTS": str(farm.results)}
    done = subprocess.run(
        [sys.executable, *map(str, arguments)], env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_all_that_the_released_scripts_import_is_there(release, fake_farm):
    names = [path.stem for path in release.glob("scripts/*.py")]
    assert len(names) == 9
    python(
        fake_farm,
        "-c",
        f"import sys; sys.path.append('{release}/scripts'); import {', '.join(names)}",
    )


def test_every_alias_leads_somewhere(fake_farm):
    program = (
        "import pkgutil, sys\n"
        "for name in sys.argv[1:]: print(pkgutil.resolve_name(f'faultfarm.{name}') is not None)"
    )
    names = [name if ":" in name else f"{name}:" for name in ALIASES]
    assert python(fake_farm, "-c", program, *names).split() == ["True"] * len(ALIASES)


def test_released_scripts_run(release, fake_farm):
    soak = python(fake_farm, release / "scripts/soak.py", "--runs", 1, *fake_farm.defaults)
    assert "1 runs; 0 of 5 cases changed outcome" in soak
    timed = (*fake_farm.defaults[:-1], FAKES / "timed.yaml", "--comparisons", 1, "--budget", 0)
    assert "0 of 1 comparisons" in python(fake_farm, release / "scripts/false_alarms.py", *timed)
    assert all((run / "index.html").exists() for run in fake_farm.results.glob("runs/*"))


def test_a_program_gets_the_same_answers_as_from_the_release(fake_farm, upgrade, tree, tmp_path):
    git(tree, "tag", "start")
    commit(tree, "Break the build", builds=False)
    program = (HERE / "released_program.py", tree, fake_farm.defaults[5], tmp_path)
    before = json.loads(python(fake_farm, *program))
    upgrade()
    assert json.loads(python(fake_farm, *program)) == before
    assert (before["culprit"], before["ingested"]) == ("Break the build", "fail")


def test_a_push_that_the_release_left_waiting_is_tested(fake_farm, upgrade, tree):
    remote = Remote(fake_farm, tree)
    assert remote.make().status == 0
    git(tree, "checkout", "-qb", "my-branch")
    commit(tree, "Break it", "fails")
    with try_lock(remote.path / "farm/next.lock"):  # so that the release's worker leaves at once
        remote.push("my-branch")
        wait_for(lambda: not _workers_of(remote))
    assert [push.state for push in remote.pushes()] == ["waiting"]
    upgrade()
    # Through the launcher that the release installed, as cron would
    subprocess.run(
        [remote.path / "farm/faultfarm", "work", remote.path], check=True, capture_output=True
    )
    (push,) = remote.pushes()
    assert (push.verdict, [(f.id, f.is_new) for f in push.findings]) == (
        "fail",
        [("tiny/victim", True)],
    )
    assert "toolchain" in Archive(fake_farm.results).runs.document(push.run).read_text()


def _workers_of(remote):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            found += [path] * (f"work\0{remote.path}".encode() in path.read_bytes())
    return found


def test_a_lab_run_that_the_release_left_is_collected(fake_farm, upgrade, fake_lab):
    fake_lab.new_job = {
        "state": "Running",
        "health": "Unknown",
        "start_time": "2999-01-01T00:00:00Z",
    }
    answer = fake_farm.run("--accel", "auto", "--target", "lava:qemu", "-k", "victim", "--detach")
    assert (answer.status, fake_farm("list", "--json").json["total"]) == (0, 0), answer.stderr
    upgrade()
    assert fake_farm("lab", "collect").status == 3
    fake_lab.logs, fake_lab.jobs[0] = [log_of(records(*PASSING))], fake_lab.jobs[0] | JOB
    (run,) = fake_farm("lab", "collect", "--json").json["runs"]
    assert (run["run"], run["verdict"], len(fake_lab.jobs)) == (answer.json["run"], "pass", 1)
    assert fake_farm("lab", "list", "--json").json == {"runs": []}


def test_a_bisection_that_the_release_left_is_resumed(fake_farm, upgrade, tree, tmp_path):
    git(tree, "tag", "start")
    culprit = commit(tree, "Break it", "fails")
    before_each_boot(fake_farm, f"[ $boot != 3 ] || {{ touch {tmp_path}/third; sleep 300; }}")
    command = ("bisect", "--json", *fake_farm.defaults, "--good", "start", "--bad", "main")
    command += ("--case", "tiny/victim", "--confidence", "60")
    process = fake_farm.start(*command)
    wait_for((tmp_path / "third").exists)
    process.kill()
    finished(process)
    upgrade()
    answer = fake_farm(*command)
    assert answer.json["culprit"] == culprit
    assert "resuming after 3" in answer.stderr


def test_the_released_words_become_causes(tmp_path):
    said = {
        "skip": "known failure: upstream too",
        "pass": "unexpected pass of the case",
        "missing": "did not build: no header",
        "fail": "failed: 3 mmap and 2 more\nthen more",
    }
    results = [{"id": o, "arch": "arm64", "outcome": o, "reason": said[o]} for o in said]
    run = {"format": 1, "started": "2026-01-01T00:00:00Z", "command": "", "results": results}
    (tmp_path / "runs/old").mkdir(parents=True)
    (tmp_path / "runs/old/run.json").write_text(json.dumps(run))
    found = [(r.cause, r.failed_subtest) for r in Archive(tmp_path).runs.load("old").results]
    causes = (Cause.KNOWN_FAILURE, Cause.UNEXPECTED_PASS, Cause.NOT_BUILT)
    assert found == [*((cause, None) for cause in causes), (None, "3 mmap")]
