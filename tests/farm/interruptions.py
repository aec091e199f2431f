"""Interrupt a failing run at random moments, and count the failures that the archive lacks.

As a program, this does so 50 times by each means, with a real kernel or the options given.
"""

import argparse
import gzip
import os
import pty
import random
import re
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from helpers import FAULTFARM, Farm

FAILURE = re.compile(rb"fail +\S* ([\w-]+/[\w-]+)")


class Terminal:
    """A command on a terminal of its own, as its only job."""

    def __init__(self, farm, options, through=()):
        command = [*through, *FAULTFARM, "run", *map(str, options)]
        env = {**os.environ, "FAULTFARM_RESULTS": str(farm.results), "TERM": "xterm", **farm.env}
        self.end, theirs = pty.openpty()
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
        self.process = subprocess.Popen(
            [*farm.prefix, "setsid", "--ctty", *command], env=env, **streams
        )
        os.close(theirs)
        self.said, self.is_open = b"", True

    def read(self):
        """False at the end."""
        with suppress(OSError):
            self.said += (more := os.read(self.end, 1 << 16))
            return bool(more)
        return False

    def first_failure(self):
        while not (found := FAILURE.search(self.said[: self.said.rfind(b"\n")])):
            assert self.read(), self.said.decode()
        return found[1].decode()

    def close(self):
        if self.is_open:
            self.is_open = False
            os.close(self.end)

    def finish(self):
        while self.is_open and self.read():
            pass
        self.close()
        self.process.wait(300)


def ctrl_c_twice(terminal, _farm):
    for _ in range(2):
        with suppress(OSError):
            os.write(terminal.end, b"\x03")
        time.sleep(0.1)


def closed_terminal(terminal, _farm):
    terminal.close()
    terminal.process.send_signal(signal.SIGHUP)  # as the shell passes it on


def timeout(terminal, _farm):
    terminal.process.send_signal(signal.SIGALRM)  # the time of timeout(1) is up


def kill_9(terminal, _farm):
    terminal.process.kill()


def full_archive(_terminal, farm):
    with suppress(OSError), (farm.results.parent / "filler").open("wb", buffering=0) as filler:
        while filler.write(bytes(4096)):
            pass


MEANS = [ctrl_c_twice, closed_terminal, timeout, kill_9, full_archive]


@contextmanager
def on_a_small_disk(farm):
    """The farm with its archive on a tmpfs, which we reach through a process that has it."""
    with tempfile.TemporaryDirectory() as folder:
        script = f"mount -t tmpfs -o size=4m none {folder} && echo && read -r _"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(["unshare", "-rm", "sh", "-c", script], **pipes) as holder:
            assert holder.stdout.readline(), "a small file system needs user namespaces"
            yield replace(
                farm,
                results=Path(f"/proc/{holder.pid}/root{folder}/results"),
                env=farm.env | {"FAULTFARM_RESULTS": f"{folder}/results"},
                prefix=("nsenter", f"-t{holder.pid}", "-U", "-m", "--preserve-credentials"),
            )


def interrupt(farm, options, means, delay):
    """The failing case, what the terminal showed, and the archive's only run afterwards."""
    terminal = Terminal(farm, options, ["timeout", "1h"] * (means is timeout))
    case = terminal.first_failure()
    time.sleep(delay)
    means(terminal, farm)
    terminal.finish()
    (farm.results.parent / "filler").unlink(missing_ok=True)
    runs = farm("list", "--json").json["runs"]
    return case, terminal.said.decode(), farm("show", runs[0]["run"], "--json") if runs else None


def is_kept(farm, case, shown):
    """The failure, and the part of the log that shows it."""
    if not shown or (shown.json["verdict"], shown.outcomes.get(case)) != ("fail", "fail"):
        return False
    span = shown.results[case]["log"]
    log = gzip.decompress((farm.results / "runs" / shown.json["run"] / span["file"]).read_bytes())
    return log.count(b"\n") >= span["last"] and f"begin {case}".encode() in log


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--times", type=int, default=50)
    parser.add_argument("--within", type=float, default=1.5, help="seconds after the failure")
    parser.add_argument("--seed", type=int, default=1)
    given, options = parser.parse_known_args()
    dice, lost = random.Random(given.seed), 0
    with tempfile.TemporaryDirectory() as folder:
        (suite := Path(folder, "failing.yaml")).write_text(
            "cases: [{name: fails, command: 'false'}, {name: waits, command: sleep 0.5}]"
        )
        for means in MEANS:
            kept = 0
            for _ in range(given.times):
                with on_a_small_disk(Farm(Path())) as farm:
                    what = options or ["--arch", "arm64", "--suite", suite]
                    case, _, shown = interrupt(farm, what, means, dice.uniform(0, given.within))
                    kept += is_kept(farm, case, shown)
            print(f"{means.__name__}: {kept} of {given.times} failures are archived", flush=True)
            lost += given.times - kept
    sys.exit(bool(lost))


if __name__ == "__main__":
    main()
