"""Numbers and paragraphs, fit for a mail."""

import textwrap

WIDTH = 72
_LARGEST_FACTOR = 999


def wrapped(text: str, indent: int = 0) -> list[str]:
    margin = " " * indent
    return textwrap.wrap(
        text, WIDTH, initial_indent=margin, subsequent_indent=margin + "  ", break_on_hyphens=False
    )


def amount(value: float) -> str:
    """At most seven characters."""
    for factor, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if factor * 0.9995 <= abs(value) < factor * 999.5:
            return f"{value / factor:.3g}{suffix}"
    return f"{value:.3g}" if 0.01 <= abs(value) < 1000 else f"{value:.1g}"


def change(ratio: float) -> str:
    """A percentage where that reads well, else a factor."""
    if ratio > _LARGEST_FACTOR:
        return f">{_LARGEST_FACTOR}x"
    if ratio >= 2:
        return f"{ratio:.3g}x" if ratio >= 10 else f"{ratio:.1f}x"
    percent = max(100 * (ratio - 1), -99.9)
    return f"{percent:+.0f}%" if 10 <= abs(percent) < 95 else f"{percent:+.1f}%"


def counted(count: int, one: str, many: str) -> str:
    return f"{count} {one if count == 1 else many}"
