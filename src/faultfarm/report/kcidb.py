"""KernelCI's KCIDB, schema 5.3: one checkout, a build for each architecture, and the tests."""

import hashlib
import json
import math
import re
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Any

from faultfarm.archive.folders import file_in
from faultfarm.model.describe import crashes_in, describe_source
from faultfarm.model.run import BUILD, Outcome, Result, Run
from faultfarm.report.kcidb_paths import unique_paths
from faultfarm.system.text import strip_control_chars

Json = dict[str, Any]

_STATUS = {
    Outcome.PASS: "PASS",
    Outcome.SKIP: "SKIP",
    Outcome.FAIL: "FAIL",
    Outcome.TIMEOUT: "FAIL",
    Outcome.ERROR: "ERROR",
    Outcome.MISSING: "MISS",
}
_MAX_EXCERPT = 16384


def kcidb_json(run: Run, folder: Path, origin: str) -> str:
    checkout, builds, tests = f"{origin}:{run.id}", [], []
    for place, arch in enumerate(run.arches):
        build = f"{checkout}:{place}"
        builds.append({"id": build, "checkout_id": checkout, **_build(run, arch)})
        tests += [
            {"id": f"{build}:{number}", "build_id": build, **test}
            for number, test in enumerate(_tests(run, arch))
        ]
    objects = {
        "checkouts": [{"id": checkout, **_checkout(run, folder)}],
        "builds": builds,
        "tests": tests,
    }
    report: Json = {"version": {"major": 5, "minor": 3}}
    common = {"origin": origin, "start_time": run.started.isoformat()}
    for kind, items in objects.items():
        report[kind] = [_tidy(common | item) for item in items]
    return json.dumps(report, indent=1) + "\n"


def _tidy(item: Json) -> Json:
    """The schema has no nulls, and forbids NUL."""
    return {
        key: _tidy(v)
        if isinstance(v, dict)
        else strip_control_chars(v)
        if isinstance(v, str)
        else v
        for key, v in item.items()
        if v is not None
    }


def _checkout(run: Run, folder: Path) -> Json:
    found: Json = {"comment": describe_source(run)}
    if not run.source or not run.request:
        return found
    source, url = run.source, run.request.kernel.source
    patches = (file_in(folder, patch.file).read_bytes() for patch in source.patches)
    hashes = "".join(f"{hashlib.sha256(text).hexdigest()}\n" for text in patches)
    # With uncommitted edits, what was tested is not that commit.
    is_commit = re.fullmatch(r"[0-9a-f]{40}", source.commit or "") and not source.uncommitted
    return found | {
        "tree_name": PurePath(url).name.removesuffix(".git") or None,
        "git_repository_url": url if re.fullmatch(r"https://[\w./~:%+-]+", url, re.ASCII) else None,
        "git_repository_branch": source.branch,
        "git_commit_hash": source.commit if is_commit else None,
        "patchset_hash": hashes and hashlib.sha256(hashes.encode()).hexdigest(),
        "valid": True,
        "misc": {"version": source.version, "tree": source.tree, "command": run.command},
    }


def _build(run: Run, arch: str) -> Json:
    result = next((r for r in run.results_on(arch) if run.request and r.id == BUILD), None)
    return {
        "architecture": re.sub(r"[^a-z0-9_]", "_", arch.lower()),
        "compiler": next((build.compiler for build in run.builds if build.arch == arch), None),
        "config_name": run.request and f"faultfarm-{run.request.kernel.flavor}",
        "status": result and _STATUS[result.outcome],
        "duration": result and result.seconds,
        "log_excerpt": (result and result.reason[:_MAX_EXCERPT]) or None,
    }


def _environment(run: Run, arch: str) -> Json | None:
    if not (boot := next((boot for boot in run.boots if boot.arch == arch), None)):
        return None
    target = run.request.target if run.request else None
    platform = boot.device_type or (f"qemu-{arch}" if target == "qemu" else target)
    return {"comment": f"{boot.machine}, {boot.timing}", "misc": {"platform": platform}}


def _tests(run: Run, arch: str) -> Iterator[Json]:
    environment = _environment(run, arch)
    results = [result for result in run.results_on(arch) if result.id != BUILD or not run.request]
    tests = [test for result in results for test in _tests_of(run, result)]
    for test, path in zip(tests, unique_paths([test["path"] for test in tests]), strict=True):
        yield test | {"path": path, "environment": environment}


def _tests_of(run: Run, result: Result) -> Iterator[Json]:
    """The case, its subtests, and its own metrics, each with its own name as its path."""
    path, status = result.id, _STATUS[result.outcome]
    reports = "\n\n".join(crash.report for crash in crashes_in(run, result))
    yield {
        "path": path,
        "status": status,
        "comment": result.reason or None,
        "duration": result.seconds,
        "log_excerpt": reports[:_MAX_EXCERPT] or None,
    }
    for test in result.subtests:
        yield {"path": f"{path}/{test.id}", "status": _STATUS[test.outcome]}
    for name, info in result.metric_info.items():
        value = result.metrics.get(name, math.nan)
        if info.better and result.outcome is Outcome.PASS and math.isfinite(value):
            yield {
                "path": f"{path}/{name}",
                "status": "DONE",
                "number": {"value": value, "unit": info.unit},
                "misc": {"timing": result.timing if info.kind == "time" else None},
            }
