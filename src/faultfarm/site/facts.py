"""What two runs are compared by. The page that compares any two reads these in the browser."""

import json
from collections.abc import Mapping

from faultfarm.archive.folders import Archive
from faultfarm.archive.index.metrics import metrics_in, work_in
from faultfarm.archive.index.run_summary import RunSummary, by_case
from faultfarm.errors import InputError
from faultfarm.model.comparison import FLOOR_EVENTS, FLOOR_PER_OPERATION
from faultfarm.model.run import Run
from faultfarm.site import paths
from faultfarm.site.render import Page
from faultfarm.system.formatting import unit_after

Facts = dict[str, str]


def kernel_facts(run: Run) -> Facts:
    """What a comparison is usually about."""
    if not run.source or not run.request:
        return {}
    source, kernel = run.source, run.request.kernel
    return {
        "Version": source.version,
        "Branch": source.branch or "",
        "Commit": f"{(source.commit or '')[:12]} {source.subject or ''}".strip(),
        "Series": ", ".join(kernel.series),
        "Patches": "\n".join(patch.subject for patch in source.patches if not patch.series),
        "Tree": source.tree[:12],
        "Boot arguments": kernel.append,
    }


def conditions(run: Run, arch: str) -> Facts:
    """What must be the same for two runs' numbers to be comparable."""
    found = {}
    if request := run.request:
        found = {"flavour": request.kernel.flavor, "target": request.target}
        found["user space"] = request.rootfs
    for build in run.builds:
        if build.arch == arch:
            found["compiler"] = build.compiler
    if boot := next((b for b in run.boots if b.arch == arch and b.guest), None):
        found |= {"machine": boot.machine, "timing": boot.timing}
        found |= {name: boot.guest.get(name, "") for name in ("cpus", "nodes", "page_size")}
    return found


def differences(before: Mapping[str, str], after: Mapping[str, str]) -> list[tuple[str, str, str]]:
    rows = ((name, before.get(name, ""), after.get(name, "")) for name in {**before, **after})
    return [row for row in rows if row[1] != row[2]]


def config_of(archive: Archive, run: Run, arch: str) -> Facts | None:
    from faultfarm.kernel.build.kconfig import read_config

    try:
        name = next(build.config for build in run.builds if build.arch == arch)
        return dict(sorted(read_config(archive.runs.file(run.id, name)).items()))
    except (StopIteration, InputError, OSError, ValueError):
        return None


def script(path: str, data: object) -> Page:
    """A script, since a page that is opened from a folder may not fetch JSON."""
    text = json.dumps(data, separators=(",", ":"))
    return Page(path, f"faultfarm.data[{json.dumps(path)}] = {text};\n")


def run_data(summary: RunSummary, run: Run) -> Page:
    outcomes: dict[str, Facts] = {arch: {} for arch in run.arches}
    metrics: dict[str, dict[str, list[object]]] = {arch: {} for arch in outcomes}
    for (arch, case), result in by_case(run).items():
        outcomes[arch][case] = result.outcome
        for m, value in metrics_in(result):
            kind = [unit_after(m.unit, m.name), m.better, m.timing, m.is_counter]
            is_share = m.name not in result.metric_info
            total = [result.metrics[m.name], work_in(result)] if is_share else []
            metrics[arch][f"{case}:{m.name}"] = [value, *kind, *total]
    arches = {
        arch: {
            "conditions": conditions(run, arch),
            "outcomes": outcomes[arch],
            "metrics": metrics[arch],
            "config": arch in summary.configs and paths.config_data(summary.configs[arch]),
        }
        for arch in outcomes
    }
    about = {"id": run.id, "title": summary.title, "verdict": run.verdict}
    floors = {"events": FLOOR_EVENTS, "share": FLOOR_PER_OPERATION}
    data = {**about, "kernel": kernel_facts(run), "arches": arches, "floors": floors}
    return script(paths.entry("runs", run.id, "facts.js"), data)


def config_data(archive: Archive, summary: RunSummary, arch: str) -> Page:
    config = config_of(archive, archive.runs.load(summary.id), arch)
    return script(paths.config_data(summary.configs[arch]), config or {})
