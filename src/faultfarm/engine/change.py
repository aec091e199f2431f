"""A run says nothing about a change that it did not compile."""

from collections.abc import Sequence

from faultfarm.build.needs import options_to_build
from faultfarm.engine.lane import Lane
from faultfarm.model import BUILD, ChangeCoverage, Coverage, Outcome, Run

MAX_NAMED = 10

_UNBUILT = "none of the changed files was compiled; --allow-unbuilt accepts that"


def is_unbuilt(lanes: Sequence[Lane]) -> bool:
    """Whether every kernel has been built, none with any of the change, and that is refused."""
    job = lanes[0].job
    return not job.request.kernel.allow_unbuilt and all(
        lane.compiled is not None and lane.compiled.issubset(job.source.earlier) for lane in lanes
    )


def judge_change(run: Run, lanes: Sequence[Lane]) -> None:
    if all(lane.compiled is not None for lane in lanes):
        source = lanes[0].job.source
        compiled = {name for lane in lanes for name in lane.compiled or ()}
        left = [name for name in source.changed if name not in compiled]
        configs = {lane.arch.name: lane.rig.kernel.config for lane in lanes if lane.rig}
        needs = {name: options_to_build(source.tree, name, configs) for name in left[:MAX_NAMED]}
        run.coverage = Coverage(changed=ChangeCoverage(not_built=left, needs=needs))
    if is_unbuilt(lanes):
        for result in (result for result in run.results if result.id == BUILD):
            result.outcome, result.reason = Outcome.ERROR, _UNBUILT
    run.notes += change_notes(run)


def change_notes(run: Run) -> list[str]:
    changed = run.coverage.changed if run.coverage else ChangeCoverage()
    notes = [
        f"{name} was not compiled: "
        + (f"add {' '.join(options)}" if options else "no option was found that would build it")
        for name, options in changed.needs.items()
    ]
    if more := len(changed.not_built) - len(changed.needs):
        notes.append(f"{more} more changed files were not compiled; --json lists them")
    arches: dict[str, list[str]] = {}
    for build in run.builds:
        for warning in build.warnings:
            arches.setdefault(warning, []).append(build.arch)
    notes += [f"{warning} ({', '.join(names)})" for warning, names in arches.items()][:MAX_NAMED]
    if len(arches) > MAX_NAMED:
        notes.append(f"{len(arches) - MAX_NAMED} more compiler warnings; --json lists them")
    return notes
