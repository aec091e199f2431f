"""What a run can say about the user's change: what was compiled, and what ran."""

from collections.abc import Sequence

from faultfarm.engine.arch_run import ArchRun
from faultfarm.engine.coverage.summary import ArchLines, add_lines
from faultfarm.errors import FarmError
from faultfarm.kernel.build.needs import options_to_build
from faultfarm.model.coverage import ChangeCoverage, Coverage
from faultfarm.model.run import BUILD, Outcome, Run

MAX_NAMED = 10

_UNBUILT = "none of the changed files was compiled; add --allow-unbuilt to get a verdict anyway"


def is_unbuilt(arch_runs: Sequence[ArchRun]) -> bool:
    """Whether every kernel has been built, none with any of the change, and that is refused."""
    context = arch_runs[0].context
    return not context.request.kernel.allow_unbuilt and all(
        arch_run.compiled is not None and arch_run.compiled.issubset(context.source.earlier)
        for arch_run in arch_runs
    )


def judge_change(run: Run, arch_runs: Sequence[ArchRun]) -> None:
    if all(arch_run.compiled is not None for arch_run in arch_runs):
        source = arch_runs[0].context.source
        compiled = {name for arch_run in arch_runs for name in arch_run.compiled or ()}
        left = [name for name in source.changed if name not in compiled]
        configs = {
            arch_run.arch.name: arch_run.setup.kernel.config
            for arch_run in arch_runs
            if arch_run.setup
        }
        needs = {name: options_to_build(source.tree, name, configs) for name in left[:MAX_NAMED]}
        run.coverage = Coverage(changed=ChangeCoverage(not_built=left, needs=needs))
    _add_coverage(run, arch_runs)
    if is_unbuilt(arch_runs):
        for result in (result for result in run.results if result.id == BUILD):
            result.outcome, result.reason = Outcome.ERROR, _UNBUILT
    run.notes += change_notes(run)


def _add_coverage(run: Run, arch_runs: Sequence[ArchRun]) -> None:
    context = arch_runs[0].context
    recorders = [(a, a.boots, a.boots.recorder) for a in arch_runs if a.boots and a.boots.recorder]
    if not recorders:
        return
    coverage = run.coverage = run.coverage or Coverage(changed=ChangeCoverage())
    coverage.required = context.request.require_coverage if context.source.changed else None
    measured = {}
    for arch_run, boots, recorder in recorders:
        if why := recorder.why_not_measured:
            coverage.not_measured[arch_run.arch.name] = why
            continue
        passed = [r.id for r in arch_run.results() if r.outcome is Outcome.PASS and "/" in r.id]
        measured[arch_run.arch.name] = ArchLines(
            recorder.lines, recorder.compiled, passed, boots.repeated
        )
    try:
        if measured:
            add_lines(coverage, context, measured)
    except (FarmError, OSError) as error:  # a full disk must not cost the run its results
        run.notes.append(f"the coverage is not whole: {error}")


def change_notes(run: Run) -> list[str]:
    changed = run.coverage.changed if run.coverage else ChangeCoverage()
    notes = [
        f"{name} was not compiled: "
        + (f"add {' '.join(options)}" if options else "no option was found that would build it")
        for name, options in changed.needs.items()
    ]
    if more := len(changed.not_built) - len(changed.needs):
        notes.append(f"{more} more changed files were not compiled; --json lists them")
    if run.request and run.request.require_coverage and run.source and not run.source.changed:
        notes.append("--require-coverage has no effect: no change to the kernel's code was found")
    arches: dict[str, list[str]] = {}
    for build in run.builds:
        for warning in build.warnings:
            arches.setdefault(warning, []).append(build.arch)
    notes += [f"{warning} ({', '.join(names)})" for warning, names in arches.items()][:MAX_NAMED]
    if len(arches) > MAX_NAMED:
        notes.append(f"{len(arches) - MAX_NAMED} more compiler warnings; --json lists them")
    return notes
