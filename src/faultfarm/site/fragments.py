"""Markup that a site repeats by the thousand. In a template it would take most of the time."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from html import escape
from typing import TYPE_CHECKING

from markupsafe import Markup

if TYPE_CHECKING:
    from faultfarm.archive.index.run_summary import RunSummary
    from faultfarm.model.run import Outcome
    from faultfarm.site.logs import LogLine

# A state has a sign and a word as well as a colour.
SIGNS = {
    word: sign
    for sign, words in {
        "\N{CHECK MARK}": "pass good reproduced done",
        "\N{BALLOT X}": "fail timeout bad contradicted culprit",
        "\N{BLACK UP-POINTING TRIANGLE}": "better",
        "\N{BLACK DOWN-POINTING TRIANGLE}": "worse",
        "!": "error unreadable stopped",
        "?": "missing inconclusive undecided",
        "\N{EN DASH}": "skip",
        "=": "same",
        "\N{BLACK CIRCLE}": "running",
        "\N{WHITE CIRCLE}": "waiting",
    }.items()
    for word in words.split()
}


def strip(
    link: Callable[["RunSummary", str, str], str],
    sightings: Iterable[tuple["RunSummary", "Outcome | None"]],
    arch: str,
    case: str,
) -> Markup:
    """A case's outcomes, run by run. Links are quoted as URLs, which leaves no markup in them."""
    cells = (
        f'<a href="{link(summary, arch, case)}" {_cell(outcome, summary.kernel_name)}</a>'
        if outcome
        else "<i></i>"
        for summary, outcome in sightings
    )
    return Markup(f'<span class="strip">{"".join(cells)}</span>')


@lru_cache(256)
def _cell(outcome: str, kernel: str) -> str:
    return f'class="{outcome}" title="{outcome}: {escape(kernel)}">{SIGNS[outcome]}'


def numbered(lines: Iterable["LogLine"]) -> Markup:
    """Each line of a log, with a link to itself."""
    return Markup(
        "".join(
            f'<span id="L{number}" class="{kind}"><a href="#L{number}">{number}</a>'
            f"{escape(text, quote=False)}\n</span>"
            for number, text, kind in lines
        )
    )


def number_cells(texts: Sequence[str]) -> Markup:
    return Markup("".join(f'<td class="number">{escape(text)}</td>' for text in texts))
