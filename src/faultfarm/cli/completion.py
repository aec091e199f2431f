"""What the shell offers for a value. Click completes the commands and options itself."""

from collections.abc import Callable, Iterable
from pathlib import Path

import click
from click.shell_completion import CompletionItem

from faultfarm.archive.ids import newest_first

Names = Callable[[click.Context], Iterable[str]]
Completer = Callable[[click.Context, click.Parameter, str], list[CompletionItem]]


def _offering(names: Names, *, or_files: bool = False) -> Completer:
    def complete(context: click.Context, _: click.Parameter, start: str) -> list[CompletionItem]:
        found = [CompletionItem(name) for name in names(context) if name.startswith(start)]
        return found or [CompletionItem(start, type="file")] * or_files

    return complete


def _series(_: click.Context) -> list[str]:
    from faultfarm.system.paths import SERIES

    return [*sorted(path.name for path in SERIES.iterdir()), "none"]


def _suites(_: click.Context) -> list[str]:
    from faultfarm.suites.load import built_in_names

    return built_in_names()


def _targets(_: click.Context) -> list[str]:
    from faultfarm.targets.base import TARGETS

    return [name for target in TARGETS.all().values() for name in target.suggestions()]


def _arches(_: click.Context) -> Iterable[str]:
    from faultfarm.kernel.variants import VARIANTS

    return VARIANTS.all()


def _toolchains(_: click.Context) -> Iterable[str]:
    from faultfarm.kernel.toolchains import TOOLCHAINS

    return TOOLCHAINS.all()


def _instruments(_: click.Context) -> Iterable[str]:
    from faultfarm.instruments.base import INSTRUMENTS

    return INSTRUMENTS.all()


def _claims(_: click.Context) -> list[str]:
    from faultfarm.compare.claims import load_claims

    return [claim.id for claim in load_claims([])]


def _runs(context: click.Context) -> list[str]:
    return ["latest", *newest_first(Path(context.params.get("results") or "results", "runs"))]


files = _offering(lambda _: [], or_files=True)
arches = _offering(_arches)
toolchains = _offering(_toolchains)
instruments = _offering(_instruments)
series = _offering(_series)
suites = _offering(_suites, or_files=True)
targets = _offering(_targets)
claims = _offering(_claims)
runs = _offering(_runs)
