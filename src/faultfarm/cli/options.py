"""The groups of options that several commands share."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from faultfarm import unarchived
from faultfarm.arch import ARCHES
from faultfarm.cli import completion
from faultfarm.cli.output import warn

F = TypeVar("F", bound=Callable[..., Any])


def _group(*options: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _mib(_context: click.Context, _option: click.Parameter, text: str | None) -> int | None:
    if text is None:
        return None
    match = re.fullmatch(r"\s*([1-9]\d{0,8})\s*(?:([MG])i?B?)?\s*", text, re.IGNORECASE)
    if not match:
        raise click.BadParameter(f"{text!r} is not like 2048 (MiB) or 2G")
    return int(match[1]) * (1024 if match[2] in ("g", "G") else 1)


def _priority(_context: click.Context, _option: click.Parameter, text: str | None) -> int | None:
    if text is None:
        return None
    number = {"low": "0", "medium": "50", "high": "100"}.get(text.strip().lower(), text.strip())
    if not re.fullmatch(r"[0-9]{1,2}|100", number):
        raise click.BadParameter(f"{text!r} is not low, medium, high or a number from 0 to 100")
    return int(number)


def _recovered(context: click.Context, _option: click.Parameter, results: Path) -> Path:
    """Every command first archives what a killed one left behind."""
    if not context.resilient_parsing and unarchived.has_any(results):
        from faultfarm.archive import Archive
        from faultfarm.engine.recover import recover

        for remark in recover(Archive(results)):
            warn(remark)
    return results


arch = click.option(
    "--arch",
    "arches",
    multiple=True,
    metavar="|".join(ARCHES),
    shell_complete=completion.arches,
    help="Repeatable.  [default: all]",
)
keyword = click.option(
    "-k", "keyword", metavar="EXPR", help="Only the cases that match, as in pytest."
)
seed = click.option(
    "--seed",
    type=click.IntRange(0, 2**63 - 1),
    metavar="N",
    help="For the workloads' random choices.",
)
in_full = click.option(
    "--all", "in_full", is_flag=True, help="In a comparison, list the unchanged metrics too."
)

allow_unbuilt = click.option(
    "--allow-unbuilt",
    is_flag=True,
    default=None,
    help="Give a verdict even if none of the changed files is compiled.",
)

archive = click.option(
    "--results",
    callback=_recovered,
    type=click.Path(path_type=Path),
    default="results",
    envvar="FAULTFARM_RESULTS",
    metavar="DIR",
    help="The archive.  [default: $FAULTFARM_RESULTS or ./results]",
)
always = _group(
    archive, click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
)

kernel = _group(
    click.option(
        "--source",
        metavar="TREE|URL|TARBALL|debian:6.12",
        shell_complete=completion.files,
        help="A git tree is taken as it stands, edits included.  [default: debian:6.12]",
    ),
    click.option("--rev", metavar="REV", help="Build this revision of the tree or URL instead."),
    click.option(
        "--series",
        multiple=True,
        metavar="NAME|none",
        shell_complete=completion.series,
        help="The farm's patches; repeatable.  [default: controls delays spf; none with --source]",
    ),
    click.option(
        "--patch",
        "patches",
        multiple=True,
        metavar="FILE|DIR|MBOX|MSGID",
        shell_complete=completion.files,
        help="A diff, series, mailbox or message-id; repeatable.",
    ),
    click.option(
        "--flavor",
        type=click.Choice(["perf", "debug", "kasan"], case_sensitive=False),
        help="The kind of config.  [default: debug]",
    ),
    click.option(
        "--kconfig",
        multiple=True,
        metavar="FILE|CONFIG_X=y",
        shell_complete=completion.files,
        help="More config; repeatable.",
    ),
    click.option("--append", multiple=True, metavar="'BOOT ARGS'", help="More boot arguments."),
    allow_unbuilt,
)

where = _group(
    arch,
    click.option(
        "--target",
        metavar="qemu|lava:DEVICE_TYPE,...",
        shell_complete=completion.targets,
        help="Where to boot: here, or on a lab's boards, one type for each architecture.",
    ),
    click.option(
        "--tag", "tags", multiple=True, metavar="TAG", help="Only boards with it; repeatable."
    ),
    click.option(
        "--priority",
        callback=_priority,
        metavar="low|medium|high|0-100",
        help="In the lab's queue.",
    ),
    click.option(
        "--rootfs",
        metavar="debian|buildroot|FILE",
        shell_complete=completion.files,
        help="The guest's user space, or a cpio.  [default: debian]",
    ),
    click.option(
        "--buildroot",
        metavar="DIR",
        help="Your Buildroot tree, for --rootfs buildroot.  [default: $FAULTFARM_BUILDROOT]",
    ),
    click.option(
        "--buildroot-config",
        multiple=True,
        metavar="FILE|BR2_X=y",
        help="More config for Buildroot; repeatable.",
    ),
    click.option(
        "--accel",
        type=click.Choice(["auto", "kvm", "tcg"], case_sensitive=False),
        help="auto uses KVM where a probe boot has worked.",
    ),
    click.option(
        "--cpus", type=click.IntRange(1, 1024), metavar="N", help="Guest CPUs.  [default: 4]"
    ),
    click.option(
        "--nodes", type=click.IntRange(1, 16), metavar="N", help="NUMA nodes.  [default: 2]"
    ),
    click.option(
        "--memory", "memory_mib", callback=_mib, metavar="MIB", help="Guest memory.  [default: 1G]"
    ),
)

submission = _group(
    click.option("--detach", is_flag=True, help="Leave the jobs in the lab; see `faultfarm lab`."),
    click.option("--dry-run", is_flag=True, help="Print the lab's jobs; build and submit nothing."),
)

cases = _group(
    click.option(
        "--suite",
        "suites",
        multiple=True,
        metavar="NAME|FILE",
        shell_complete=completion.suites,
        help="Repeatable; `faultfarm suites` lists them.  [default: smoke stress hugetlb numa]",
    ),
    keyword,
    seed,
)
