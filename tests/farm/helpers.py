"""What several test files share."""

import json
import os
import subprocess
import sys
import zlib
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).parent
CHECKOUT = HERE.parents[1]
FAKES = HERE / "fakes"
PATCHES = HERE / "patches"
ARCHES = ["x86_64", "arm64", "ppc64le"]
# Under nohup it would inherit an ignored SIGHUP, and rightly run on.
FAULTFARM = ["/usr/bin/env", "--default-signal=HUP", sys.executable, "-m", "faultfarm"]


@dataclass
class Answer:
    status: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)

    @property
    def results(self):
        return {result["id"]: result for result in self.json["results"]}

    @property
    def outcomes(self):
        return {name: result["outcome"] for name, result in self.results.items()}

    @property
    def titles(self):
        return [crash["title"] for crash in self.json["crashes"]]

    def refuses(self, cause):
        assert self.status == 2, self.stderr
        assert cause in self.stderr
        assert "Traceback" not in self.stderr
        return True


@dataclass
class Farm:
    """The command line, with an archive of its own."""

    results: Path
    env: dict = field(default_factory=dict)
    defaults: tuple = ()  # options of every `run`
    prefix: tuple = ()  # a command that runs every other

    def start(self, *arguments, through=(), **popen):
        return subprocess.Popen(
            [*self.prefix, *through, *FAULTFARM, *map(str, arguments)],
            env={**os.environ, "FAULTFARM_RESULTS": str(self.results), **self.env},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            **popen,
        )

    def __call__(self, *arguments):
        return finished(self.start(*arguments))

    def run(self, *arguments):
        return self("run", "--json", *self.defaults, *arguments)


def finished(process):
    stdout, stderr = process.communicate()
    return Answer(process.returncode, stdout, stderr)


def git(folder, *arguments):
    identity = ["-c", "user.name=faultfarm tests", "-c", "user.email=tests@example.invalid"]
    command = ["git", "-C", folder, *identity, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def behave(tree, behaviour):
    """Edit a fake kernel; fakes/qemu-system-x86_64 knows the behaviours."""
    (tree / "include/mm.h").write_text(f'#define BEHAVIOUR "{behaviour}"\n')


def records(*texts, first=0):
    """A runner's console. A text that starts with a space is the kernel's own line."""
    lines, number = [], first
    for text in texts:
        if not text.startswith(" "):
            body, number = f"{number} {text}", number + 1
            text = f" @ff {body} #{zlib.crc32(body.encode()):08x}"
        lines.append(f"[    1.000000]{text}\r\n")
    return "".join(lines)
