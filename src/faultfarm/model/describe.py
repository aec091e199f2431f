"""Wording that the terminal, the page and the exports share."""

import shlex
from collections import Counter
from collections.abc import Iterable
from pathlib import PurePath

from faultfarm.model.run import BOOT, BUILD, Cause, Crash, Outcome, Result, Run

MAX_TROUBLES = 50  # of a run, on its page
MAX_TRACE_LINES = 24  # in a terminal or a mail


def tally(results: Iterable[Result]) -> str:
    counts = Counter(result.outcome for result in results)
    return ", ".join(f"{counts[o]} {o}" for o in reversed(Outcome) if counts[o]) or "no results"


def describe_source(run: Run) -> str:
    if not run.source or not run.request:
        return "logs made elsewhere"
    source, kernel = run.source, run.request.kernel
    if kernel.build_dir:
        return f"Linux {source.version}, built in {kernel.build_dir}"
    parts = [f"Linux {source.version}"]
    if source.commit:
        parts[0] += f" {source.branch or ''} {source.commit[:12]}".replace("  ", " ")
    parts += ["uncommitted edits"] * source.uncommitted + list(kernel.series)
    own = [patch.subject for patch in source.patches if not patch.series]
    parts += own if len(own) < 2 else [f"{len(own)} patches"]
    config = [PurePath(kernel.base_config).name] if kernel.base_config else []
    config += [kernel.flavor] * (kernel.flavor != "none" or not config)
    return f"{' + '.join(parts)} ({', '.join(config)})"


def trace_text(crash: Crash) -> str:
    lines = []
    for stack in crash.stacks:
        lines.append(f"{stack.label}:" + ("" if stack.frames else " in user space"))
        lines += [
            f"  {frame.function} {frame.location or ''}{' (inlined)' * frame.inlined}".rstrip()
            for frame in stack.frames
        ]
    return "\n".join(lines)


def crash_text(crash: Crash) -> str:
    """Why the kernel complained, and where."""
    return "\n".join(filter(None, [crash.details, trace_text(crash)]))


def details_in(run: Run, result: Result) -> list[str]:
    return [line for crash in crashes_in(run, result) for line in crash.details.splitlines()]


def crashes_in(run: Run, result: Result) -> list[Crash]:
    return [c for c in run.crashes if (c.arch, c.case) == (result.arch, result.id)]


def troubles(run: Run) -> list[Result]:
    """The results that need a look, worst first."""
    bad = [result for result in run.results if not result.outcome.is_good]
    return sorted(bad, key=lambda result: -result.outcome.severity)


def results_to_show(run: Run) -> list[Result]:
    return [result for result in troubles(run) if not never_started(result)][:MAX_TROUBLES]


def results_left_out(run: Run) -> int:
    """Of those that `results_to_show` would give but for its limit."""
    return max(0, sum(not never_started(result) for result in troubles(run)) - MAX_TROUBLES)


def never_started(result: Result) -> bool:
    """A case that never got its turn."""
    return (
        result.outcome is Outcome.MISSING and not result.log and result.cause is not Cause.NOT_BUILT
    )


def commands_for(run: Run, result: Result) -> list[tuple[str, str]]:
    """What can be done about a failure, and the command that does it."""
    if not run.request or not result.outcome.blames_kernel:
        return []
    is_case = result.id not in (BUILD, BOOT)
    where = shlex.join([run.id, "--arch", result.arch, *["-k", result.id] * is_case])
    boots = [boot for boot in run.boots if result.log and boot.log == result.log.file]
    is_exact = is_case and any(boot.deterministic or boot.seed is not None for boot in boots)
    commands = [("replay" if result.replay or is_exact else "repeat", f"faultfarm rerun {where}")]
    can_debug = result.id != BUILD and run.request.target == "qemu"
    return commands + [("debug", f"faultfarm debug {where}")] * can_debug
