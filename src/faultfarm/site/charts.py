"""Charts as inline SVG. They need no script, and the style sheet gives them their colours."""

import functools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

import leather
from markupsafe import Markup

from faultfarm.system.formatting import amount
from faultfarm.system.text import strip_control_chars

WIDTH, HEIGHT = 380, 200
# Round, square and crossed, so that colour is never the only difference. The ends of a line
# with no length are the dot.
MARKERS = ("h0", "h.01", "m-3-3l6 6m0-6l-6 6")

_ENDS = (1.25, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10)  # of an axis, before its power of ten

Point = tuple[float, float]


class Curve(NamedTuple):
    dots: Sequence[Point]
    line: Sequence[Point]
    labels: Sequence[tuple[float, str]] = ()  # each on an upright rule


class _Shape(leather.Shape):  # type: ignore[misc]
    def __init__(self, curve: Curve, style: int, scale: float) -> None:
        self._curve, self._style, self._scale = curve, style, scale

    def validate_series(self, series: Any) -> None:
        """All are numbers."""

    def legend_to_svg(self, series: Any, palette: Any) -> list[Element]:
        return []  # the page has one legend for all its charts

    def to_svg(self, width: float, height: float, x_scale: Any, y_scale: Any, *_: Any) -> Element:
        # Both scales are linear, and exact decimals for every point would be slow.
        x0, x1 = (float(x_scale.project(x, 0, width)) for x in (0, 1))
        y0, y1 = (float(y_scale.project(y, height, 0)) for y in (0, 1))
        dx, dy = x1 - x0, (y1 - y0) / self._scale

        def placed(points: Sequence[Point]) -> Iterator[str]:
            return (f"{x0 + x * dx:.1f} {y0 + y * dy:.1f}" for x, y in points)

        group, marker = Element("g", {"class": f"curve s{self._style}"}), MARKERS[self._style]
        dots = "".join(f"M{point}{marker}" for point in placed(self._curve.dots))
        SubElement(group, "path", {"class": "dots", "d": dots})
        SubElement(group, "path", {"class": "line", "d": "M" + "L".join(placed(self._curve.line))})
        for x, label in self._curve.labels:
            left = f"{x0 + x * dx:.1f}"
            SubElement(group, "path", {"class": "rule", "d": f"M{left} -2V{height}"})
            SubElement(group, "text", x=left, y="-6").text = label
        return group


@functools.lru_cache(64)
def _from_zero(end: float) -> Any:
    """Choosing its ticks is most of the work of a chart."""
    return leather.Linear(0, end)


def chart(curves: Sequence[Curve], x_ticks: Mapping[float, str], says: str) -> Markup:
    """From zero, so that no change looks larger than it is. `says` is for those who cannot see."""
    top = max(y for curve in curves for _, y in curve.dots)
    scale = 10.0 ** math.floor(math.log10(top)) if top > 0 else 1  # the ticker likes small numbers
    drawing = leather.Chart()
    drawing.set_x_scale(_from_zero(max(*x_ticks, 1)))
    drawing.set_y_scale(_from_zero(next(end for end in _ENDS if end >= min(top / scale, 10))))
    drawing.add_x_axis(list(x_ticks), lambda value, *_: x_ticks[value])
    drawing.add_y_axis(tick_formatter=lambda value, *_: amount(float(value) * scale))
    for number, curve in enumerate(curves):
        drawing.add_series(leather.Series([(0, 0)]), _Shape(curve, number % len(MARKERS), scale))
    root = Element("svg", {"class": "chart", "viewBox": f"0 0 {WIDTH} {HEIGHT}", "role": "img"})
    root.set("aria-label", strip_control_chars(says))
    root.append(drawing.to_svg_group(WIDTH, HEIGHT))
    return Markup(tostring(root, "unicode"))


def sparkline(places: Sequence[int], values: Sequence[float], count: int) -> str:
    """The points of a line in a box of 100 by 20, from zero."""
    dx, dy = 100 / max(1, count - 1), 18 / (max(values) or 1)
    return " ".join(f"{x * dx:.0f},{19 - y * dy:.1f}" for x, y in zip(places, values, strict=True))


def on_ratio_scale(ratio: float, reach: float) -> float:
    """From 0 to 100, logarithmic, with no change in the middle and `reach` at the ends."""
    return round(50 + 48 * max(-1, min(1, math.log(ratio) / math.log(reach))), 1)
