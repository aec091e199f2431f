"""Suite files as pytest tests: `pytest tests/suites --arch arm64 -k hugetlb`.

The selected cases go through the engine together, as one archived run, when the first of
them is due. Each test then only looks up its outcome.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from faultfarm.archive import Archive
from faultfarm.cli import requests
from faultfarm.engine import run as engine
from faultfarm.errors import FaultfarmError, InputError
from faultfarm.model import BOOT, BUILD, EXIT_STATUS, Outcome, Result, Run
from faultfarm.progress import Progress
from faultfarm.report.common import crash_text, crashes_in
from faultfarm.suites.load import read_suite
from faultfarm.suites.plan import plan_suite

_RUN = pytest.StashKey[Run]()
_REPEATABLE = {
    "--arch": "arches",
    "--series": "series",
    "--patch": "patches",
    "--kconfig": "kconfig",
    "--append": "append",
    "--buildroot-config": "buildroot_config",
}
_SINGLE = ("source", "rev", "flavor", "rootfs", "buildroot", "accel", "cpus", "nodes", "seed")


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("faultfarm", "faultfarm (as for `faultfarm run`)")
    for flag, name in _REPEATABLE.items():
        group.addoption(flag, dest=f"faultfarm_{name}", action="append", metavar="VALUE")
    for name in _SINGLE:
        group.addoption(f"--{name}", dest=f"faultfarm_{name}", metavar="VALUE")
    group.addoption("--allow-unbuilt", dest="faultfarm_allow_unbuilt", action="store_true")
    group.addoption("--results", dest="faultfarm_results", default="results", metavar="DIR")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    is_suite = file_path.parent.name == "suites" or parent.session.isinitpath(file_path)
    if is_suite and file_path.suffix in (".yaml", ".yml"):
        return SuiteFile.from_parent(parent, path=file_path)
    return None


def pytest_sessionfinish(session: pytest.Session) -> None:
    """To pytest, a run of nothing but skips is a success."""
    if (run := session.config.stash.get(_RUN, None)) and not session.exitstatus:
        session.exitstatus = EXIT_STATUS[run.verdict]


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    if run := config.stash.get(_RUN, None):
        page = _archive(config).runs.folder(run.id) / "index.html"
        terminalreporter.write_line(f"faultfarm run {run.id}: {page.as_uri()}")


class SuiteFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        try:
            request = requests.request(_given(self.config))
            plan = plan_suite(read_suite(self.path), request)
        except (InputError, ValueError) as error:
            raise self.CollectError(str(error)) from None
        for arch in request.arches:
            for planned in plan:
                name = f"{planned.case.name}[{arch}]"
                yield CaseItem.from_parent(self, name=name, case_id=planned.id, arch=arch)


class CaseItem(pytest.Item):
    def __init__(self, *, case_id: str, arch: str, **node: Any) -> None:
        super().__init__(**node)
        self.case_id, self.arch = case_id, arch

    def runtest(self) -> None:
        if _RUN not in self.config.stash:
            self.config.stash[_RUN] = _run_selected(self.session)
        run = self.config.stash[_RUN]
        results = {result.id: result for result in run.results_on(self.arch)}
        # A case has not passed on a kernel that warned while it booted.
        for result in filter(None, map(results.get, (BUILD, BOOT, self.case_id))):
            if not result.outcome.is_good:
                pytest.fail(_explain(run, result), pytrace=False)
        result = results[self.case_id]
        self.user_properties += result.metrics.items()
        if result.outcome is Outcome.SKIP:
            pytest.skip(result.reason)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.case_id} on {self.arch}"


def _archive(config: pytest.Config) -> Archive:
    return Archive(Path(config.getoption("faultfarm_results")))


def _given(config: pytest.Config) -> dict[str, Any]:
    names = (*_REPEATABLE.values(), *_SINGLE, "allow_unbuilt")
    return {name: config.getoption(f"faultfarm_{name}") for name in names}


def _run_selected(session: pytest.Session) -> Run:
    items = [item for item in session.items if isinstance(item, CaseItem)]
    given = _given(session.config)
    given["arches"] = tuple(dict.fromkeys(item.arch for item in items))
    given["suites"] = tuple(dict.fromkeys(str(item.path) for item in items))
    wanted = {item.case_id for item in items}
    try:
        request, archive = requests.request(given), _archive(session.config)
        return engine.run(request, archive, Progress(), is_wanted=wanted.__contains__)
    except (FaultfarmError, ValueError) as error:
        pytest.exit(f"faultfarm: {error}", getattr(error, "exit_status", InputError.exit_status))


def _explain(run: Run, result: Result) -> str:
    traces = map(crash_text, crashes_in(run, result))
    return "\n".join([f"{result.id}: {result.outcome}: {result.reason}", *traces])
