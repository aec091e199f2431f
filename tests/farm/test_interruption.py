"""However a run ends, nothing is left running and nothing is left damaged."""

import os
import shlex
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
from helpers import behave, finished, git


def processes_naming(text):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            found += [int(path.parent.name)] * (text.encode() in path.read_bytes())
    return found


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def start_until(farm, line, *arguments):
    process = farm.start("run", "--json", *farm.defaults, *arguments)
    assert any(line in said for said in process.stderr)
    return process


def guests(farm):
    return processes_naming(f"{farm.env['FAULTFARM_CACHE']}/kernels")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_stops_the_guest_and_archives_what_was_found(fake_farm, tree, number):
    behave(tree, "slow")
    process = start_until(fake_farm, "tiny/first")
    assert guests(fake_farm)
    process.send_signal(number)
    answer = finished(process)
    assert answer.status == 3
    assert (answer.outcomes["tiny/first"], answer.outcomes["tiny/last"]) == ("pass", "missing")
    assert not guests(fake_farm)
    assert fake_farm("show", "latest", "--json").json["run"] == answer.json["run"]


def test_kill_9_takes_the_guest_along_and_leaves_no_half_run(fake_farm, tree):
    behave(tree, "slow")
    process = start_until(fake_farm, "tiny/first")
    process.kill()
    finished(process)
    assert eventually(lambda: not guests(fake_farm))
    kept = fake_farm("show", "latest", "--json")
    assert (kept.json["verdict"], kept.outcomes["tiny/first"]) == ("error", "pass")
    assert fake_farm("list", "--json").json["total"] == 1
    behave(tree, "sound")
    assert fake_farm.run().status == 0
    assert not list(fake_farm.results.glob(".drafts/tmp*"))


def test_a_killed_qemu_is_not_the_kernels_fault(fake_farm, tree):
    behave(tree, "slow")
    process = start_until(fake_farm, "tiny/first")
    time.sleep(0.5)  # for the next case to begin
    os.kill(*guests(fake_farm), signal.SIGKILL)
    answer = finished(process)
    assert (answer.status, answer.outcomes["tiny/victim"]) == (3, "error")


def test_half_an_object_file_is_not_trusted(fake_farm, tree, tmp_path):
    hold, half_written = tmp_path / "hold", tmp_path / "half-written"
    stall = f"\tif [ -e {hold} ]; then echo half > $@; touch {half_written}; sleep 600; fi\n"
    with (tree / "Makefile").open("a") as makefile:
        makefile.write(stall)
    behave(tree, "fails")
    hold.touch()
    process = start_until(fake_farm, "building the")
    assert eventually(half_written.exists)
    process.kill()
    finished(process)
    assert eventually(lambda: not processes_naming(str(half_written)))
    hold.unlink()
    assert fake_farm.run().results["tiny/victim"]["reason"] == "ran true"


def test_runs_at_once_each_get_their_own_kernel(fake_farm, tree):
    for behaviour in ("fails", "panics"):
        behave(tree, behaviour)
        git(tree, "commit", "-qam", behaviour)
    start = ["run", "--json", *fake_farm.defaults, "--rev"]
    runs = [fake_farm.start(*start, rev) for rev in ("main~2", "main~1", "main", "main~2")]
    verdicts = [(answer.status, len(answer.titles)) for answer in map(finished, runs)]
    assert verdicts == [(0, 0), (1, 0), (1, 1), (0, 0)]
    assert fake_farm("list", "--json").json["total"] == 4


@pytest.mark.parametrize("full", ["FAULTFARM_RESULTS", "FAULTFARM_CACHE"])
def test_a_full_disk_gives_no_verdict_and_the_next_run_works(fake_farm, tmp_path, full):
    if subprocess.run(["unshare", "-rm", "true"], check=False).returncode:
        pytest.skip("a small file system needs user namespaces")
    (disk := tmp_path / "disk").mkdir()
    run = shlex.join([sys.executable, "-m", "faultfarm", "run", *map(str, fake_farm.defaults)])
    sizes = ["8k", "1g"] if full == "FAULTFARM_RESULTS" else ["40k", "300k", "1m", "4m", "1g"]
    script = f"mount -t tmpfs none {disk}"
    for size in sizes:
        script += f"; mount -o remount,size={size} {disk}; {run} >&2; echo $?"
    env = {**os.environ, **fake_farm.env, "FAULTFARM_RESULTS": fake_farm.results, full: disk}
    done = subprocess.run(
        ["unshare", "-rm", "sh", "-c", script], env=env, capture_output=True, text=True, check=True
    )
    assert done.stdout.split() == ["3"] * (len(sizes) - 1) + ["0"], done.stderr
    assert "Traceback" not in done.stderr
