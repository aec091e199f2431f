"""The groups of options that several commands share."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click

from faultfarm.cli import completion
from faultfarm.cli.output import warn
from faultfarm.model.options import OPTIONS

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def _group(*options: Decorator) -> Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _declared(name: str) -> Decorator:
    """The option that model/options.py declares. Unless it is given, its value is None or ()."""
    option = OPTIONS[name]

    def parse(_context: click.Context, _option: click.Parameter, given: Any) -> Any:
        if not option.parse or given is None:
            return given
        try:
            return tuple(map(option.parse, given)) if option.is_repeatable else option.parse(given)
        except ValueError as error:
            raise click.BadParameter(str(error)) from None

    how: dict[str, Any] = {"is_flag": True, "default": None} if option.is_flag else {}
    if option.choices:
        how["type"] = click.Choice(option.choices, case_sensitive=False)
    elif option.limits:
        how["type"] = click.IntRange(*option.limits)
    return click.option(
        option.flag,
        name,
        help=option.help,
        metavar=option.metavar,
        multiple=option.is_repeatable,
        callback=parse,
        shell_complete=getattr(completion, option.completes) if option.completes else None,
        **how,
    )


def _declared_group(group: str) -> Decorator:
    return _group(*(_declared(name) for name, option in OPTIONS.items() if option.group == group))


def parse(names: Iterable[str], words: list[str]) -> dict[str, Any]:
    """The values of these options in `words`. Raises click.ClickException."""
    command = click.command("options", add_help_option=False)(
        _group(*map(_declared, names))(lambda: None)
    )
    return command.make_context("options", words).params


def _recovered(context: click.Context, _option: click.Parameter, results: Path) -> Path:
    """Every command first archives what a killed one left behind."""
    from faultfarm.archive import unarchived

    if not context.resilient_parsing and unarchived.has_any(results):
        from faultfarm.archive.folders import Archive
        from faultfarm.engine.recover import recover

        for remark in recover(Archive(results)):
            warn(remark)
    return results


kernel = _declared_group("kernel")
where = _declared_group("where")
cases = _declared_group("cases")
schedule = _declared_group("schedule")
coverage = _declared_group("coverage")
only_run = _declared_group("run")
arch = _declared("arches")
keyword = _declared("keyword")
seed = _declared("seed")
allow_unbuilt = _declared("allow_unbuilt")

in_full = click.option(
    "--all", "in_full", is_flag=True, help="In a comparison, list the unchanged metrics too."
)

archive = click.option(
    "--results",
    callback=_recovered,
    type=click.Path(path_type=Path),
    default="results",
    envvar="FAULTFARM_RESULTS",
    metavar="DIR",
    help="The archive directory.  [default: $FAULTFARM_RESULTS or ./results]",
)
always = _group(
    archive, click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
)

submission = _group(
    click.option(
        "--detach",
        is_flag=True,
        help="Submit the LAVA jobs and exit. Get the results later with `faultfarm lab`.",
    ),
    click.option(
        "--dry-run",
        is_flag=True,
        help="Print the LAVA job definitions; do not build or submit anything.",
    ),
)
