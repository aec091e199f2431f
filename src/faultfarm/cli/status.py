"""`faultfarm status`."""

import time
from pathlib import Path
from typing import Any

import click

from faultfarm.cli import options
from faultfarm.cli.output import print_json
from faultfarm.system.text import strip_control_chars


@click.command()
@options.always
def status(results: Path, as_json: bool) -> int:
    """List what runs and what waits."""
    found = _gather(results)
    if as_json:
        print_json(found)
        return 0
    lines = []
    for run in found["runs"]:
        lines.append(f"run  {run['run']}  {run['seconds'] / 60:.0f} min  {run['command']}")
        lines += [f"  {subject:8} {text}" for subject, text in run["activities"].items()]
    lines += [f"push {p['push']}  {p['name']}: {p['activity']}" for p in found["pushes"]]
    lines += [f"lab  {name}  not collected; see `faultfarm lab list`" for name in found["lab_runs"]]
    lines += [f"The host's cores are in use by {user}." for user in found["core_users"]]
    click.echo(strip_control_chars("\n".join(lines)) or "Nothing is running or waiting.")
    return 0


def _gather(results: Path) -> dict[str, Any]:
    from faultfarm.archive.folders import Archive
    from faultfarm.archive.running import running
    from faultfarm.archive.standing import standing
    from faultfarm.push.records import read_pushes
    from faultfarm.system import host, waits
    from faultfarm.targets.lava.pending import PendingRuns

    archive = Archive(results)
    runs = running(archive)
    pending = [each.id for each in PendingRuns(archive).all()]
    return {
        "runs": [
            {
                "run": run.id,
                "command": run.title,
                "seconds": round(time.time() - run.started),
                "activities": run.activities,
                "results": len(run.results),
            }
            for run in runs
        ],
        "pushes": [
            {"push": push.id, "name": push.name, "state": push.state, "activity": standing(push)}
            for push in reversed(read_pushes(archive.root))
            if push.is_open
        ],
        "lab_runs": [name for name in pending if all(run.id != name for run in runs)],
        "core_users": [waits.describe(pid) for pid in host.users()],
    }
