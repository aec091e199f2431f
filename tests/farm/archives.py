"""Archives that are made up on the spot, and ways to look at their pages."""

import gzip
import shutil
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit

from helpers import HERE, Farm

from faultfarm.archive.folders import Archive
from faultfarm.archive.index.catalog import Catalog
from faultfarm.archive.index.database import IndexDatabase
from faultfarm.model.bisection import Bisection, Commit, Step
from faultfarm.model.comparison import Levels
from faultfarm.model.push import Finding, Push
from faultfarm.model.reproduction import Answer, Reproduction, Statement
from faultfarm.model.run import Run, verdict_of
from faultfarm.site.live import LiveSite
from faultfarm.site.server import make_app
from faultfarm.site.static import write_site

FORMAT_1 = HERE / "archive-1"
OLD_PASS, OLD_PANIC, OLD_LOG = (
    "20261225-123337-34e9",
    "20261225-123402-f15f",
    "20261225-123404-d59f",
)
OLD_COMPARISON, OLD_BASE, OLD_NEW = (
    f"20261225-{end}" for end in ("123353-2284", "123353-f9d9", "123354-aad7")
)
MARKUP = """<img src=x onerror="document.title='run'"></script></title>'"""
LOG = "x86_64/boot-1.log.gz"


@dataclass
class Maker:
    """Each entry is an hour later than the one before, starting a year ago."""

    root: Path
    count: int = 0

    def __post_init__(self):
        self.archive = Archive(self.root)
        self.farm = Farm(self.root)
        self.site = self.root.parent / "site"

    def _header(self, days_ago=None):
        self.count += 1
        started = datetime.now(UTC) - timedelta(days=365 if days_ago is None else days_ago)
        started += timedelta(hours=self.count if days_ago is None else 0)
        return {"id": f"{started:%Y%m%d-%H%M%S}-{self.count:04x}", "started": started}

    def keep(self, collection, entry, files=()):
        with self.archive.staging() as staging:
            for name, data in dict(files).items():
                staging.path(name).write_bytes(data)
            self.archive.collections[collection].add(staging, entry)
        return entry.id

    def run(self, outcome="pass", *, crash=None, rate=100, faults=1000, days_ago=None, **more):
        """Of the cases `steady` and `victim`; the arguments are about the second."""
        arch, case = more.get("arch", "x86_64"), more.get("case", "victim")
        header, span = self._header(days_ago), {"file": LOG, "first": 2, "last": 4}
        commit = more.get("commit", f"{self.count:02x}" * 20)
        victim = {"id": case, "arch": arch, "outcome": outcome, "log": span, "timing": "emulated"}
        victim |= {"reason": more.get("reason", crash or ""), "per": "operations"}
        victim["metrics"] = {"rate": rate, "operations": more.get("work", 1000), "pgfault": faults}
        victim["metric_info"] = {"rate": {"unit": "ops/s", "kind": "time", "better": "higher"}}
        patches = [{"subject": more["patch"], "file": "patches/1.patch"}] if "patch" in more else []
        patches += [{"subject": s, "file": "patches/1.patch"} for s in more.get("more_patches", [])]
        frames = [{"function": name, "location": "mm/f.c:7"} for name in more.get("frames", "f")]
        stacks = [{"label": "call trace", "frames": frames}]
        crashed = {"title": crash, "kind": "warning", "report": crash, "stacks": stacks}
        kernel = {"source": "/linux", "series": more.get("series", [])}
        run = Run(
            **header,
            command="faultfarm run",
            request={"arches": [arch], "kernel": kernel, **more.get("request", {})},
            rerun_of=more.get("rerun_of"),
            part_of=more.get("part_of"),
            hunt=more.get("hunt"),
            source={"version": "6.12", "commit": commit, "base_tree": commit, "patches": patches}
            | {"tree": commit + more.get("patch", ""), "subject": more.get("subject", "mm: change")}
            | {"branch": more.get("branch", "main")},
            builds=[{"arch": arch, "compiler": more.get("compiler", "gcc 12"), "config": "config"}],
            boots=[
                {"arch": arch, "machine": "QEMU", "timing": "emulated", "command_line": ""}
                | {"log": LOG, "guest": {"cpus": "4"}}
            ],
            results=[{"id": "steady", "arch": arch, "outcome": "pass"}, victim],
            crashes=[{"arch": arch, "case": case, "log": span, **crashed}] if crash else [],
        )
        run.verdict = verdict_of(run.results)
        console = more.get("console", "booting\nbegins\ngoes on\nends\npowers off\n")
        files = {LOG: gzip.compress(console.encode()), "patches/1.patch": b"a patch\n"}
        files |= more.get("files", {})
        return self.keep("runs", run, files | {"config": more.get("config", b"CONFIG_MMU=y\n")})

    def bisection(self, runs, subject="mm: the culprit"):
        good, bad = Commit(id="a" * 40, subject="Start"), Commit(id="b" * 40, subject=subject)
        steps = [Step(commit=bad, mark="bad", detail="failed", boots=1, run=run) for run in runs]
        found = {"culprit": bad.id, "candidates": [bad], "confidence": 0.99, "steps": steps}
        about = {
            "seconds": 1,
            "verdict": "fail",
            "command": "faultfarm bisect",
            "subject": "victim",
        }
        bisection = Bisection(**self._header(), **about, **found, good=good, bad=bad)
        return self.keep("bisections", bisection, {"report.txt": b"the culprit's report\n"})

    def push(self, branch="topic", **fields):
        commit = Commit(id="c" * 40, subject="mm: pushed")
        findings = [Finding(id="victim", arch="x86_64", reason="broke", is_new=True)]
        push = Push(**self._header() | fields, ref=branch, commit=commit, findings=findings)
        return self.keep("pushes", push)

    def reproduction(self, comparison):
        texts = dict.fromkeys(["posting", "says", "hardware", "holds_if"], "as it was worded")
        claim = Statement(id="numa-tlb", figure="98% fewer", **texts)
        levels = Levels(name="tlb_shootdowns", unit="", before=1, after=0.03, is_near_zero=False)
        answer = Answer(id=claim.id, arch="x86_64", verdict="reproduced", posting=claim.figure)
        answer.levels, answer.comparison = levels, comparison
        answer.ratio, answer.interval = 0.03, (0.02, 0.04)
        share = answer.model_copy(update={"arch": "arm64", "share_of": "pgfault"})
        done = Reproduction(
            **self._header(), seconds=1, command="", claims=[claim], answers=[answer, share]
        )
        return self.keep("reproductions", done)

    def add_format_1(self):
        shutil.copytree(FORMAT_1, self.root, dirs_exist_ok=True)

    def some_of_everything(self):
        self.add_format_1()
        runs = [self.run(rate=100 if n < 4 else 50) for n in range(8)]
        failed = self.run("fail", crash="WARNING in f()")
        self.bisection([self.run("fail", crash="WARNING in f()", branch=None)])
        self.push(state="done", verdict="fail", run=failed, base_run=runs[-1])
        self.push()
        self.reproduction(OLD_COMPARISON)
        return failed

    def hostile(self):
        """Markup in every text that a branch or a log can choose."""
        texts = dict.fromkeys(["branch", "subject", "case", "patch", "compiler"], MARKUP)
        texts |= {"console": f"{MARKUP}\n" * 5, "config": f"CONFIG_X={MARKUP}\n".encode()}
        passed = [self.run(rate=100 if n < 4 else 50, **texts) for n in range(8)]
        failed = self.run("fail", crash=MARKUP, **texts)
        self.bisection([], MARKUP)
        self.push(MARKUP)
        return passed[0], failed

    def catalog(self):
        store = IndexDatabase(self.archive)
        store.refresh()
        return Catalog(store)

    def report(self, in_full=30):
        return write_site(self.archive, self.site, in_full)

    def client(self):
        return make_app(LiveSite(self.archive), ["localhost"]).test_client()

    @contextmanager
    def served(self):
        server = self.farm.start("serve", "--port", "0")
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()
            server.communicate()


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.links, self.tags, self.ids, self._texts = [], set(), set(), []
        self.feed(html)
        self.text = " ".join("".join(self._texts).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]
        self.ids |= {value for name, value in attributes if name == "id"}
        self._texts.append(" " * (tag in ("td", "th", "dd", "div")))

    def handle_data(self, data):
        self._texts.append(data)


def crawl(read):
    """Every page that links lead to from the home page. `read` fails for one that is not there."""
    pages, queue, anchors = {}, ["index.html"], set()
    while queue:
        if (path := queue.pop()) not in pages:
            contents = read(path)
            pages[path] = Parsed(contents.decode() if path.endswith(".html") else "")
            for link in pages[path].links:
                target = urlsplit(urljoin(f"http://site.invalid/top/{path}", link))
                assert target.geturl().startswith("http://site.invalid/top/"), f"{path}: {link}"
                queue.append(unquote(target.path).removeprefix("/top/"))
                anchors |= {(queue[-1], target.fragment)} if target.fragment else set()
    assert [(path, name) for path, name in anchors if name not in pages[path].ids] == []
    return pages


def crawl_folder(site):
    return crawl(lambda path: (site / path).read_bytes())
