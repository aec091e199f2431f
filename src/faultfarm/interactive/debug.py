"""Repeat a failure under gdb."""

import json
import shutil
import signal
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from faultfarm.errors import FarmError, InputError
from faultfarm.interactive.prepared import Prepared
from faultfarm.kernel.build.debuginfo import debug_info
from faultfarm.kernel.build.recipe import KernelRecipe
from faultfarm.kernel.variants import Variant
from faultfarm.model.describe import crashes_in
from faultfarm.model.progress import Progress
from faultfarm.model.run import BOOT, BUILD, BootInfo, Result, Run
from faultfarm.suites.plan import Planned
from faultfarm.suites.select import matcher
from faultfarm.system.cache import scratch
from faultfarm.system.paths import NATIVE
from faultfarm.targets.qemu.command import command_for
from faultfarm.targets.qemu.deterministic import deterministic_command
from faultfarm.targets.qemu.guest import running


@dataclass(frozen=True)
class ChosenFailure:
    run: Run
    result: Result
    boot: BootInfo


def find_failure(run: Run, arches: Sequence[str], keyword: str | None) -> ChosenFailure:
    """The first that matches."""
    is_wanted = matcher(keyword)
    failed = [r for r in run.results if r.outcome.blames_kernel and r.id != BUILD and r.log]
    chosen = [r for r in failed if is_wanted(r.id) and r.arch in (arches or [r.arch])]
    if not chosen:
        others = ", ".join(f"{result.id} on {result.arch}" for result in failed[:5])
        advice = f"its failures are {others}" if failed else f"try `faultfarm shell {run.id}`"
        raise InputError(f"run {run.id} has no such failure to debug; {advice}")
    result = next((r for r in chosen if r.id == keyword), chosen[0])
    boots = [boot for boot in run.boots if result.log and boot.log == result.log.file]
    if not boots:
        raise InputError(f"run {run.id} did not keep the boot in which {result.id} failed")
    return ChosenFailure(run, result, boots[0])


def find_gdb(arch: Variant, host: str) -> str:
    names = ["gdb-multiarch", *["gdb"] * arch.is_native(host)]
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        raise FarmError("gdb-multiarch is not installed; Debian's package has the same name")
    return path


def symbols_for(guest: Prepared, failure: ChosenFailure, progress: Progress) -> Path:
    context, kernel = guest.arch_run.context, guest.setup.kernel
    if built := context.request.kernel.build_dir:
        return Path(built)
    stacks = (stack for crash in crashes_in(failure.run, failure.result) for stack in crash.stacks)
    traced = [(frame.location or "").partition(":")[0] for s in stacks for frame in s.frames[:8]]
    recipe = KernelRecipe(context.source, context.request.kernel, kernel.arch)
    try:
        return debug_info(recipe, kernel, [*context.source.latest, *traced], progress)
    finally:
        progress.doing(kernel.arch.name, None)


def debug(guest: Prepared, failure: ChosenFailure, symbols: Path, gdb: Sequence[str]) -> int:
    """gdb's exit status."""
    plan, boot = _plan(guest, failure), failure.boot
    setup = guest.setup if boot.seed is None else replace(guest.setup, seed=boot.seed)
    with scratch() as folder:
        console, socket = folder / "console", folder / "gdb"
        stub = ["-S", "-chardev", f"socket,id=gdb,path={socket},server=on,wait=off"]
        with setup.boot_spec(plan, [*stub, "-gdb", "chardev:gdb"]) as spec:
            spec = guest.machine.with_arguments(spec)
            command, env = command_for(spec, kvm=False, serial=f"file:{console}"), None
            if boot.deterministic:
                command, env = deterministic_command(spec, console)
            settings = {
                "symbols": str(symbols),
                "socket": str(socket),
                "console": str(console),
                "case": failure.result.id if failure.result.id != BOOT else None,
                "reason": failure.result.reason.partition("\n")[0][:200],
                "is_crash": bool(crashes_in(failure.run, failure.result)),
            }
            (folder / "settings.json").write_text(json.dumps(settings))
            with running(spec, command, env):
                return _run_gdb(gdb, symbols, folder)


def _plan(guest: Prepared, failure: ChosenFailure) -> list[Planned]:
    """A deterministic guest gets its whole plan. Another runs the case alone, or its replay."""
    known = guest.arch_run.every_case
    is_whole = failure.boot.deterministic or failure.result.id == BOOT
    names = failure.boot.cases if is_whole else [failure.result.id]
    if absent := [name for name in names if name not in known]:
        raise InputError(f"the suites no longer have the case {absent[0]}")
    return [known[name] for name in names]


def _run_gdb(gdb: Sequence[str], symbols: Path, folder: Path) -> int:
    program, *arguments = gdb
    command = [program, "-q", "-iex", "set auto-load python-scripts off", str(symbols / "vmlinux")]
    command += ["-ex", f"python SETTINGS = {str(folder / 'settings.json')!r}"]
    command += ["-x", str(NATIVE / "stop_at_failure.py"), *arguments]
    # gdb has the terminal, and Ctrl-C is its way to stop the guest.
    saved = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        return subprocess.run(command, check=False).returncode
    finally:
        signal.signal(signal.SIGINT, saved)
