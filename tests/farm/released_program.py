"""A program written against release 989d1a5, with its paths, names and arguments. Do not update it.

Its arguments are a tree of the fake kernel, a root file system and a folder to work in.
"""

import json
import sys
from pathlib import Path

from faultfarm import host, process
from faultfarm.arch import ARCHES, Arch
from faultfarm.archive import Archive
from faultfarm.bisect.judge import Limits
from faultfarm.bisect.model import Question
from faultfarm.bisect.report import percent
from faultfarm.build import kconfig
from faultfarm.build.kernel import Kernel
from faultfarm.cli import requests
from faultfarm.engine import bisect
from faultfarm.engine.chain import passing_on_interrupts
from faultfarm.engine.ingest import ingest
from faultfarm.engine.rig import command_line
from faultfarm.guest.image import Userland, write_image
from faultfarm.guest.workloads import build_workloads
from faultfarm.harmless import harmless
from faultfarm.lava.boards import load_board
from faultfarm.model import Outcome
from faultfarm.progress import Progress
from faultfarm.report.common import troubles
from faultfarm.request import KernelRequest
from faultfarm.source.origin import commits_of
from faultfarm.source.prepare import prepare_source
from faultfarm.source.store import Store
from faultfarm.suites.load import load_suites
from faultfarm.suites.plan import plan_suite
from faultfarm.suites.schema import Shape
from faultfarm.targets.base import BootSpec
from faultfarm.targets.qemu import command_for

HERE = Path(__file__).parent
tree, rootfs, work = sys.argv[1], sys.argv[2], Path(sys.argv[3])
arch, shape, archive = ARCHES["x86_64"], Shape(cpus=2), Archive(work / "results")

write_image(work / "image", Userland(Path(rootfs), build_workloads(arch, [])), [], seed=0)
arguments = command_line(arch, None, shape, "quiet", emulated=True)
spec = BootSpec(Kernel(arch, work), work / "image", shape, arguments, {})

where = {"arches": ("amd64",), "accel": "tcg", "rootfs": rootfs, "seed": 7}
request = requests.request({**where, "source": tree, "suites": (str(HERE / "fakes/tiny.yaml"),)})
_, (good, bad) = commits_of(tree, ["start", "main"])
with passing_on_interrupts():
    task = bisect.Task(request, good, bad, Question(case="build"), Limits(), "a command")
    bisection = bisect.bisect(task, archive, Progress())
ingested = ingest([HERE / "reports/arm64.log"], archive, "arm64")

answers = {
    "qemu": command_for(spec, kvm=False),
    "board": command_line(arch, load_board("x86-server"), shape, "quiet"),
    "guest": [isinstance(arch, Arch), spec.shape.cpus],
    "config": kconfig.render(kconfig.wanted_options(KernelRequest(kconfig=("CONFIG_A=y",)), arch))[
        -11:
    ],
    "request": [request.command(), repr(request)],
    "plan": [
        (p.id, p.shape.cpus, p.settled) for p in plan_suite(*load_suites(request.suites), request)
    ],
    "source": Store().has(prepare_source(request.kernel).tree),
    "culprit": bisection.candidates[0].subject,
    "confidence": percent(bisection.confidence),
    "ingested": archive.runs.load(archive.runs.find(ingested.id[-4:])).verdict,
    "worst": troubles(ingested)[0].outcome.gravity == Outcome.FAIL.gravity,
    "plumbing": [harmless("a\x1b"), process.run(["echo", str(host.cores())])],
}
print(json.dumps(answers))
