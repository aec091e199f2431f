"""Numbers and paragraphs, fit for a mail."""

import shlex
import textwrap

WIDTH = 72
_LARGEST_FACTOR = 999


def wrapped(text: str, indent: int = 0) -> list[str]:
    margin = " " * indent
    return textwrap.wrap(
        text, WIDTH, initial_indent=margin, subsequent_indent=margin + "  ", break_on_hyphens=False
    )


def wrapped_command(command: str) -> list[str]:
    """Indented lines that a shell still reads as the same command."""
    lines, room = [" "], WIDTH - len(" \\")
    try:
        words = shlex.split(command)
    except ValueError:  # from a program that gave its own text
        return wrapped(command, 2)
    for word in words:
        is_short = len(shlex.quote(word)) <= room - 4
        size = max(len(word), 1) if is_short else (room - 6) // (5 if "'" in word else 1)
        first, *rest = (shlex.quote(word[at : at + size]) for at in range(0, len(word) or 1, size))
        if len(lines[-1]) + 1 + len(first) > room:
            lines[-1:] = [f"{lines[-1]} \\", "   "]
        lines[-1] += f" {first}"
        for piece in rest:  # with no space between them, they are one word
            lines[-1:] = [f"{lines[-1]}\\", piece]
    return lines


def amount(value: float) -> str:
    """At most seven characters."""
    for factor, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if factor * 0.9995 <= abs(value) < factor * 999.5:
            return f"{value / factor:.3g}{suffix}"
    return f"{value:.3g}" if 0.01 <= abs(value) < 1000 else f"{value:.1g}"


def level(value: float) -> str:
    """Like `amount`, but fine enough to show a change of 1%."""
    if 1000 <= abs(value) < 99999.5:
        return f"{value:,.0f}"
    for factor, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if factor * 0.99995 <= abs(value) < factor * 999.95:
            return f"{value / factor:.4g}{suffix}"
    return f"{value:.4g}" if 0.1 <= abs(value) < 1000 else amount(value)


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


def unit_after(unit: str, name: str) -> str:
    """Nothing, if the metric's name already ends with its unit."""
    return "" if unit == name.rpartition("_")[2] else unit
