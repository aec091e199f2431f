"""The names of release 989d1a5, and where each is now. No code of faultfarm's own uses them."""

import importlib
import sys
from collections.abc import Sequence
from functools import partial
from importlib.machinery import ModuleSpec, PathFinder
from operator import attrgetter
from types import ModuleType
from typing import Any

# All are under faultfarm. A key is in the package, module or class that is there today.
ALIASES = {
    # Packages and modules
    "addresses": "system.addresses",
    "arch": "kernel.variants",
    "archive": "archive.folders",
    "archive.index.cards": "archive.index.run_summary",
    "archive.index.notes": "archive.index.entry_summary",
    "archive.index.store": "archive.index.database",
    "bisect.journal": "archive.bisect_journal",
    "bisect.model": "model.bisection",
    "bisect.probe": "model.probe",
    "bisect.report": "bisect.text",
    "build": "kernel.build",
    "cache": "system.cache",
    "cli.requests": "engine.requests",
    "cli.upkeep": "cli.maintenance",
    "cli.variants": "cli.compare_variants",
    "compare.answers": "model.reproduction",
    "compare.model": "model.comparison",
    "console.tapmend": "console.line_joiner",
    "data_model": "model.base",
    "debian": "system.debian",
    "engine.bisect": "bisect.driver",
    "engine.chain": "engine.multi_run",
    "engine.check": "push.check",
    "engine.compare": "compare.driver",
    "engine.lane": "engine.arch_run",
    "engine.prober": "bisect.tester",
    "engine.reproduce": "compare.reproduce",
    "engine.rig": "engine.boot_setup",
    "engine.session": "engine.plan_runner",
    "engine.tickets": "targets.lava.pending",
    "engine.worker": "push.worker",
    "files": "system.files",
    "harmless": "system.text",
    "host": "system.host",
    "index": "archive.index",
    "interrupts": "system.interrupts",
    "kernel.build.toolchain": "kernel.toolchains",
    "lava": "targets.lava",
    "locks": "system.locks",
    "model": "model.run",
    "paths": "system.paths",
    "process": "system.process",
    "progress": "model.progress",
    "push.report": "push.text",
    "push_model": "model.push",
    "report.claims": "compare.claims_text",
    "report.common": "model.describe",
    "report.comparison": "compare.text",
    "request": "model.request",
    "requirements": "cli.requirements",
    "running": "archive.running",
    "sharing": "system.refcounted",
    "shelving": "archive.ids",
    "source": "kernel.source",
    "targets.kvm": "targets.qemu.kvm",
    "targets.monitor": "targets.qemu.monitor",
    "targets.qemu": "targets.qemu.guest",
    "unarchived": "archive.unarchived",
    "upkeep": "archive.maintenance",
    "verdicts.foreign": "verdicts.imported_log",
    "wording": "system.formatting",
    # Names in a module; a value with no module is in the same one
    "archive.bisect_journal:Journal": "BisectJournal",
    "archive.folders:Draft": "StagingDir",
    "archive.folders:Shelf": "Collection",
    "archive.index.database:Store": "IndexDatabase",
    "archive.index.entry_summary:Note": "EntrySummary",
    "archive.index.entry_summary:note_of": "summarize_entry",
    "archive.index.history:History": "CaseHistory",
    "archive.index.run_summary:Card": "RunSummary",
    "archive.index.run_summary:card_of": "summarize_run",
    "archive.index.trends:Step": "TrendStep",
    "archive.maintenance.prune:Limits": "PruneLimits",
    "bisect.tester:FarmProber": "RunTester",
    "compare.analysis:Finding": "SeriesVerdict",
    "compare.claims:Evidence": "ClaimEvidence",
    "compare:DEFAULT_BUDGET": "model.defaults:DEFAULT_BUDGET",
    "compare:DEFAULT_MIN_EFFECT": "model.defaults:DEFAULT_MIN_EFFECT",
    "console.line_joiner:Mender": "LineJoiner",
    "console.tapline:Statement": "TapStatement",
    "engine.arch_run:Repeat": "engine.context:Repeat",
    "engine.boot_setup:MAX_COMMAND_LINE": "targets.base:MAX_COMMAND_LINE",
    "engine.boot_setup:command_line": "aliases:released_command_line",
    "engine.each_commit:Stop": "SeriesStep",
    "engine.multi_run:passing_on_interrupts": "system.interrupts:passing_on_interrupts",
    "engine.preflight:MAX_GUEST_CPUS": "targets.qemu.target:MAX_GUEST_CPUS",
    "cli.requirements:Check": "HostCheck",
    "errors:StillInLabError": "PendingError",
    "kernel.source.patches:Stack": "PatchStack",
    "kernel.variants:Arch": "Variant",
    "model.describe:is_bystander": "never_started",
    "model.describe:worth_a_look": "results_to_show",
    "model.probe:Prober": "bisect.judge:CommitTester",
    "model.probe:Splat": "CrashSummary",
    "model.request:Accel": "model.options:Accel",
    "model.request:DEFAULT_SUITES": "model.options:DEFAULT_SUITES",
    "model.request:Flavor": "model.options:Flavor",
    "push.check:Check": "BranchCheck",
    "push.settings:Settings": "RemoteSettings",
    "pytest_plugin:SuiteFile": "SuiteCollector",
    "site.logs:Line": "LogLine",
    "site.overview:CrashGroup": "site.crashes:CrashGroup",
    "site.overview:crash_groups": "site.crashes:crash_groups",
    "site.overview:crashes_page": "site.crashes:crashes_page",
    "site.overview:home_page": "site.home:home_page",
    "site.overview:running_page": "site.progress:running_page",
    "suites.plan:shape_for": "guest_spec_for",
    "suites.schema:Shape": "GuestSpec",
    "system.refcounted:Shared": "RefCounted",
    "system.text:harmless": "strip_control_chars",
    "targets.base:LabJob": "targets.guest:LabJob",
    "targets.lava.artifacts:Depot": "ArtifactStore",
    "targets.lava.client:Job": "LavaJob",
    "targets.lava.definition:Order": "JobDefinition",
    "targets.lava.journal:Entry": "JobEntry",
    "targets.lava.journal:Journal": "JobJournal",
    "targets.lava.pending:Ticket": "PendingRun",
    "targets.lava.pending:Tickets": "PendingRuns",
    "targets.lava.settings:Settings": "LabSettings",
    "targets.qemu.guest:machine_options": "targets.qemu.command:machine_options",
    "verdicts.imported_log:ForeignLog": "ImportedLog",
    "verdicts.watch:Patience": "targets.guest:Timeouts",
    # Attributes of a class
    "archive.folders:Archive.draft": "staging",
    "archive.folders:Archive.shelves": "collections",
    "archive.index.catalog:Branch.cards": "summaries",
    "archive.index.catalog:Catalog.cards": "summaries",
    "archive.index.catalog:Catalog.notes": "entry_summaries",
    "archive.index.catalog:Catalog.shelf": "collection",
    "archive.index.entry_summary:EntrySummary.shelf": "collection",
    "archive.index.history:Failure.card": "summary",
    "model.run:Outcome.gravity": "severity",
    "push.check:BranchCheck.walk": "run",
    "suites.plan:Planned.settled": "preset_outcome",
    "suites.plan:Planned.shape": "guest",
    "targets.guest:BootSpec.shape": "guest",
    "targets.lava.boards:Board.shaped": "fit",
    "targets.lava.definition:JobDefinition.shape": "guest",
    "verdicts.transcript:Transcript.is_spoiled": "has_crashed",
}

_PREFIX = "faultfarm."
_WITH_OLD_NAMES = {key.partition(":")[0] for key in ALIASES}


def released_command_line(
    arch: Any, board: Any, shape: Any, append: str, *, emulated: bool = False
) -> str:
    """engine.rig.command_line, which is a method of each machine now."""
    from faultfarm.model.request import Request
    from faultfarm.targets.qemu.target import QemuMachine

    if not board:
        return QemuMachine(arch, "tcg" if emulated else "kvm").command_line(shape, append)
    from faultfarm.targets.lava.machine import LavaMachine

    request = Request(arches=(arch.name,))
    return LavaMachine(arch, board, request, NotImplemented).command_line(shape, append)


def install() -> None:
    sys.meta_path.insert(0, _Finder())


class _Finder:
    """An old path gives the very module that replaced it, so the two cannot drift apart."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not name.startswith(_PREFIX):
            return None
        short = name.removeprefix(_PREFIX)
        package, _, rest = short.partition(".")
        if short in _WITH_OLD_NAMES:
            spec = PathFinder.find_spec(name, path)
            if spec and spec.loader:  # a folder that holds only old bytecode has no loader
                loader: Any = spec.loader
                loader.exec_module = partial(_load_with_old_names, loader.exec_module, short)
                return spec
        new = ALIASES.get(short)
        if (
            not new
            and package in ALIASES
            and sys.modules[_PREFIX + package].__name__ != _PREFIX + package
        ):
            new = f"{ALIASES[package]}.{rest}"
        return ModuleSpec(name, _Redirect(new)) if new else None  # type: ignore[arg-type]


class _Redirect:
    def __init__(self, new: str) -> None:
        self._new = new

    def create_module(self, _spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(_PREFIX + self._new)


def _load_with_old_names(load: Any, short: str, module: ModuleType) -> None:
    load(module)
    vars(module)["__getattr__"] = partial(_old_name, short)
    for key, new in ALIASES.items():
        if key.startswith(f"{short}:") and "." in (attribute := key.partition(":")[2]):
            owner, _, old = attribute.partition(".")
            setattr(getattr(module, owner), old, property(attrgetter(new)))


def _old_name(short: str, name: str) -> object:
    new = ALIASES.get(f"{short}:{name}")
    if not new and short in ALIASES and not name.startswith("_"):  # a module became a package
        folders = sys.modules[_PREFIX + short].__path__
        new = None if PathFinder.find_spec(name, folders) else f"{ALIASES[short]}:{name}"
    if not new:
        raise AttributeError(f"module {_PREFIX + short!r} has no attribute {name!r}")
    home, _, attribute = new.rpartition(":")
    return getattr(importlib.import_module(_PREFIX + (home or short)), attribute)
