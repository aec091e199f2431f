"""Merging and pruning."""

import os
import subprocess
import sys
import time

import pytest
from archives import FORMAT_1, OLD_BASE, OLD_COMPARISON, OLD_NEW, OLD_PASS, Maker

from faultfarm.archive.maintenance.prune import size_of


def ids(made):
    return {
        entry_id
        for collection in made.archive.collections.values()
        for entry_id in collection.ids()
    }


def test_merge_takes_everything_once(made, tmp_path):
    agent = Maker(tmp_path / "agent", count=100)
    run, _waiting = agent.run(), agent.push()
    agent.farm("pin", run, "--reason", "the release")
    (tmp_path / "empty").mkdir()
    sources = [FORMAT_1, agent.root, tmp_path / "empty", tmp_path / "absent"]
    assert made.farm("merge", *sources).refuses("absent is not a folder")
    assert ids(made) == set()
    merged = made.farm("merge", "--missing-ok", "--json", *sources)
    assert (merged.status, merged.json["added"]) == (0, {"runs": 6, "comparisons": 1})
    assert made.farm("merge", "--json", *sources[:2]).json["present"] == 7
    assert made.farm("pin", "--json").json == {"pins": {run: "the release"}}
    assert made.farm("merge", tmp_path).refuses("is not an archive")


def test_merge_names_what_it_cannot_take_and_takes_the_rest(made, tmp_path):
    agent = Maker(tmp_path / "agent")
    clashing, damaged, linking, sound = (agent.run() for _ in range(4))
    made.keep("runs", agent.archive.runs.load(clashing).model_copy(update={"command": "ours"}))
    agent.archive.runs.document(damaged).write_text("{")
    (agent.archive.runs.folder(linking) / "link.txt").symlink_to(tmp_path)
    answer = made.farm("merge", agent.root)
    for cause in ("with the same id in this archive", "is damaged", "link.txt is not a plain file"):
        assert answer.refuses(cause)
    assert ids(made) == {clashing, sound}
    assert made.archive.runs.load(clashing).command == "ours"


def test_pruning_by_age_keeps_pins_baselines_and_parts(made):
    old, pinned, step, baseline = (made.run() for _ in range(4))
    other_arch, bisection = made.run(arch="arm64"), made.bisection([step])
    doomed = {old, made.run("fail"), made.run(patch="a try"), made.bisection([])}
    young, waiting, newer = made.run("fail", days_ago=29), made.push(), made.run("fail")
    made.archive.runs.document(newer).write_text('{"format": 2}')
    for name in (pinned, bisection, old):
        made.farm("pin", name)
    made.farm("pin", old, "--remove")
    before = ids(made)
    planned = made.farm("prune", "--older-than", "30 days", "--dry-run", "--json").json["removed"]
    assert ({name.partition("/")[2] for name in planned}, ids(made)) == (doomed, before)
    assert made.farm("prune", "--older-than", "30d").status == 0
    assert ids(made) == {pinned, step, baseline, other_arch, bisection, young, waiting, newer}


def test_pruning_by_size_takes_the_oldest_and_no_more(made):
    runs = [made.run("fail") for _ in range(5)]
    room = size_of(made.archive.runs.folder(runs[0])) * 2.5
    assert made.farm("prune", "--max-size", f"{room / 1024}KiB").status == 0
    assert ids(made) == set(runs[3:])


def test_a_comparison_and_its_runs_go_together_or_not_at_all(made):
    made.add_format_1()
    made.farm("pin", OLD_COMPARISON)
    assert "cannot prune below" in made.farm("prune", "--max-size", "0k").stderr
    assert ids(made) == {OLD_COMPARISON, OLD_BASE, OLD_NEW}
    made.farm("pin", OLD_COMPARISON, "--remove")
    made.farm("prune", "--max-size", "0k")
    assert ids(made) == {OLD_BASE}  # the last pass of main, since it came after this one:
    assert OLD_PASS < OLD_BASE


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "give --older-than"),
        (["--older-than", "6m"], "not a number with a unit"),
        (["--max-size", "5"], "not a number with a unit"),
    ],
)
def test_pruning_guesses_nothing(made, arguments, cause):
    run = made.run("fail")
    assert made.farm("prune", *arguments).refuses(cause)
    assert ids(made) == {run}


def test_the_cache_is_pruned_by_last_use_and_never_under_a_run(made, tmp_path, monkeypatch):
    cache, long_ago = tmp_path / "cache", (time.time() - 40 * 86400,) * 2
    monkeypatch.setenv("FAULTFARM_CACHE", str(cache))
    names = ["kernels/stale", "kernels/used", "sources/objects.git", "trees/6.1"]
    for name in names:
        (cache / name).mkdir(parents=True)
        os.utime(cache / name, long_ago)
    use = "from faultfarm.cache import cached; print(cached('kernels', 'used', None)); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-uc", use], **pipes) as user:
        user.stdout.readline()
        refused = made.farm("prune", "--cache", "--older-than", "30d")
        user.communicate(b"\n")
    assert (refused.status, "a run or another prune is using" in refused.stderr) == (3, True)
    assert made.farm("prune", "--cache", "--older-than", "30d").status == 0
    assert [name for name in names if (cache / name).exists()] == names[1:3]
