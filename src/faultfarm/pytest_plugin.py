"""Suite files as pytest tests: `pytest tests/suites --arch arm64 -k hugetlb`.

The selected cases go through the engine together, as one archived run, when the first of
them is due. Each test then only looks up its outcome.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import pytest

from faultfarm.archive.folders import Archive
from faultfarm.cli import options
from faultfarm.engine import requests
from faultfarm.engine import run as engine
from faultfarm.engine.context import Selection
from faultfarm.errors import FaultfarmError, InputError
from faultfarm.kernel.variants import find_arch
from faultfarm.model.describe import crash_text, crashes_in
from faultfarm.model.describe_coverage import with_caveat
from faultfarm.model.options import OPTIONS
from faultfarm.model.progress import Progress
from faultfarm.model.run import BOOT, BUILD, EXIT_STATUS, Outcome, Result, Run
from faultfarm.report.text import coverage_lines
from faultfarm.suites.load import read_suite
from faultfarm.suites.select import matcher
from faultfarm.system.text import strip_control_chars
from faultfarm.targets.base import target_for

_RUN = pytest.StashKey[Run]()
# pytest itself chooses the cases, and has its own -k and -x.
_OPTIONS = {k: v for k, v in OPTIONS.items() if k not in ("suites", "keyword", "fail_fast")}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("faultfarm", "faultfarm (as for `faultfarm run`)")
    for name, option in _OPTIONS.items():
        how: dict[str, Any] = {"action": "append", "metavar": "VALUE"}
        how = {"action": "store_true"} if option.is_flag else how
        group.addoption(
            option.flag, dest=f"faultfarm_{name}", help=option.help.replace("%", "%%"), **how
        )
    group.addoption("--results", dest="faultfarm_results", default="results", metavar="DIR")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    is_suite = file_path.parent.name == "suites" or parent.session.isinitpath(file_path)
    if is_suite and file_path.suffix in (".yaml", ".yml"):
        return SuiteCollector.from_parent(parent, path=file_path)
    return None


def pytest_sessionfinish(session: pytest.Session) -> None:
    """To pytest, a run of nothing but skips is a success."""
    if (run := session.config.stash.get(_RUN, None)) and not session.exitstatus:
        session.exitstatus = EXIT_STATUS[run.verdict]


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    if run := config.stash.get(_RUN, None):
        page = _archive(config).runs.folder(run.id) / "index.html"
        for line in (*(f"note: {note}" for note in run.notes), *coverage_lines(run.coverage)):
            terminalreporter.write_line(strip_control_chars(line))
        name = with_caveat(f"faultfarm run {run.id}", run.coverage)
        terminalreporter.write_line(f"{name}: {page.as_uri()}")


class SuiteCollector(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        try:
            request = requests.request(_given(self.config))
            selection, target = (
                Selection([read_suite(self.path)], matcher(None)),
                target_for(request),
            )
            machines = [target.machine(find_arch(name)) for name in request.arches]
            plans = {machine.arch.name: selection.plan(request, machine) for machine in machines}
        except (InputError, ValueError) as error:
            raise self.CollectError(str(error)) from None
        for arch, plan in plans.items():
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
    """Parsed as the command line does."""
    words = []
    for name, option in _OPTIONS.items():
        if given := config.getoption(f"faultfarm_{name}"):
            words += [option.flag] if option.is_flag else [f"{option.flag}={v}" for v in given]
    try:
        return options.parse(_OPTIONS, words)
    except click.ClickException as error:
        raise InputError(error.format_message()) from None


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
