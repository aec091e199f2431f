"""The commands that keep the archive and the cache in order."""

import re
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path

import click

from faultfarm.cli import options
from faultfarm.cli.output import print_json, warn
from faultfarm.errors import InputError
from faultfarm.system.text import strip_control_chars


@click.command()
@click.argument(
    "sources", metavar="ARCHIVE...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@click.option("--missing-ok", is_flag=True, help="Skip an ARCHIVE that does not exist.")
@options.always
def merge(sources: tuple[Path, ...], missing_ok: bool, results: Path, as_json: bool) -> int:
    """Copy other archives into the --results archive."""
    from faultfarm.archive.folders import Archive
    from faultfarm.archive.maintenance import merge as merging

    absent = [source for source in sources if missing_ok and not source.exists()]
    merged = merging.merge([s for s in sources if s not in absent], Archive(results))
    for complaint in [
        *(f"skipped {source}: it does not exist" for source in absent),
        *merged.refused,
    ]:
        warn(complaint)
    if as_json:
        print_json(vars(merged))
    else:
        added = ", ".join(f"{name}: {count}" for name, count in merged.added.items())
        click.echo(f"added {added or 'nothing'}; {merged.present} were already in the archive")
    return InputError.exit_status if merged.refused else 0


@click.command()
@click.argument("name", metavar="[ID]", required=False)
@click.option("--reason", default="", help="Why the entry is kept; shown in the list of pins.")
@click.option("--remove", is_flag=True, help="Remove the pin.")
@options.always
def pin(name: str | None, reason: str, remove: bool, results: Path, as_json: bool) -> None:
    """Protect a run, comparison or bisection from pruning.

    With or without an ID, the command then lists all pins.
    """
    from faultfarm.archive.folders import Archive
    from faultfarm.archive.maintenance import pins

    archive = Archive.existing(results)
    if name:
        entry_id = name if name in pins.pins(archive) else archive.find(name)[1]
        pins.unpin(archive, entry_id) if remove else pins.pin(archive, entry_id, reason)
    elif remove or reason:
        raise click.UsageError("give the ID of a run")
    pinned = dict(sorted(pins.pins(archive).items()))
    if as_json:
        print_json({"pins": pinned})
    else:
        lines = (f"{entry_id}  {why}".rstrip() for entry_id, why in pinned.items())
        click.echo(strip_control_chars("\n".join(lines)) or "nothing is pinned")


def _amount(units: dict[str, int], suffix: str, example: str) -> Callable[..., float | None]:
    """A number without its unit is refused: a wrong guess would delete results."""

    def parse(_context: click.Context, _option: click.Parameter, text: str | None) -> float | None:
        if text is None:
            return None
        pattern = rf"(\d{{1,9}}(?:\.\d+)?) *([{''.join(units)}])(?:{suffix})?"
        if not (match := re.fullmatch(pattern, text.strip().lower())):
            raise click.BadParameter(f"{text!r} is not a number with a unit, such as {example}")
        return float(match[1]) * units[match[2]]

    return parse


def _size(size: float) -> str:
    return f"{size / (1 << 30):.1f} GiB" if size >= 1 << 30 else f"{size / (1 << 20):.1f} MiB"


@click.command()
@click.option(
    "--older-than",
    metavar="AGE",
    callback=_amount({"h": 3600, "d": 86400, "w": 7 * 86400}, "ours?|ays?|eeks?", "12h, 90d or 4w"),
    help="Remove entries older than AGE, such as 12h, 90d or 4w.",
)
@click.option(
    "--max-size",
    metavar="SIZE",
    callback=_amount({u: 1 << 10 * n for n, u in enumerate("kmgt", 1)}, "i?b", "500M or 20G"),
    help="Remove the oldest entries until the rest fit in SIZE, such as 500M or 20G.",
)
@click.option("--cache", is_flag=True, help="Prune the build cache instead of the archive.")
@click.option("--dry-run", is_flag=True, help="List what would be removed, but remove nothing.")
@options.always
def prune(
    older_than: float | None,
    max_size: float | None,
    cache: bool,
    dry_run: bool,
    results: Path,
    as_json: bool,
) -> None:
    """Remove old results or builds. Pinned runs and baselines are kept."""
    from faultfarm.archive.folders import Archive
    from faultfarm.archive.maintenance.prune import PruneLimits, plan_archive, remove
    from faultfarm.archive.maintenance.prune_cache import cache_to_itself, plan_cache
    from faultfarm.system.paths import cache_dir

    if older_than is None and max_size is None:
        raise click.UsageError("give --older-than, --max-size or both")
    limits, root = PruneLimits(older_than, max_size), cache_dir() if cache else results.absolute()
    with cache_to_itself() if cache and not dry_run else nullcontext():
        plan = plan_cache(limits) if cache else plan_archive(Archive.existing(results), limits)
        if not dry_run:
            remove(plan)
    names, freed = [str(path.relative_to(root)) for path in plan.doomed], sum(plan.doomed.values())
    if max_size is not None and plan.size > max_size:
        warn(f"cannot prune below {_size(plan.size)}; these are always kept: {plan.spared}")
    if as_json:
        print_json({"removed": names, "freed": freed, "size": plan.size, "dry_run": dry_run})
    else:
        done = "would remove" if dry_run else "removed"
        total = f"{done} {len(names)}, {_size(freed)}, leaving {_size(plan.size)}"
        click.echo("\n".join([*names, total]))


COMMANDS = (merge, pin, prune)
