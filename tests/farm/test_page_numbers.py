"""Every number on the two-runs and trend pages is one that a run.json holds."""

import json
import re

import pytest
from archives import Maker
from hypothesis import HealthCheck, Phase, example, given, settings
from hypothesis import strategies as st

COUNTS = st.integers(0, 45) | st.integers(0, 10**7)
READINGS = st.fixed_dictionaries({"rate": COUNTS, "faults": COUNTS, "work": st.integers(1, 10**6)})
FEW = settings(
    max_examples=12,
    phases=[Phase.explicit, Phase.generate],
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
FACTORS = {"": 1, "k": 1e3, "K": 1e3, "M": 1e6, "B": 1e9, "G": 1e9}


def around(faults):
    return {"rate": 100, "faults": faults, "work": 100}


def numbers(text):
    found = re.findall(r"(\d[\d.,]*(?:e[-+]\d+)?)([kKMBG]?)", text)
    return [float(digits.replace(",", "")) * FACTORS[suffix] for digits, suffix in found]


def rounded(*values):
    """The pages give three digits, and trends only one below 0.01."""
    return [pytest.approx(v, rel=0.006 if v >= 0.01 else 0.34, abs=0) for v in values]


def recorded(made, run):
    metrics = json.loads(made.archive.runs.document(run).read_text())["results"][1]["metrics"]
    faults, work = metrics["pgfault"], metrics["operations"]
    return {"rate": [metrics["rate"]], "pgfault": [faults / work, faults, work]}


def is_the_change(text, old, new):
    if old != new and 0 in (old, new):
        return text == ("from 0" if new else "to 0")
    ratio, (shown,) = new / old if old else 1, numbers(text)
    if text.startswith(">"):
        return ratio > shown
    if text.endswith("x"):
        return shown == pytest.approx(ratio, rel=0.03)
    return float(text.removesuffix("%")) == pytest.approx(100 * (ratio - 1), abs=0.51)


@FEW
@example(around(41), around(19))
@example(around(19), around(20))
@given(READINGS, READINGS)
def test_two_runs(made, page, before, after):
    runs = made.run(**before), made.run(**after)
    made.report()
    page.goto(f"{(made.site / 'diff.html').as_uri()}?a={runs[0]}&b={runs[1]}")
    page.get_by_text("Source and config").wait_for()
    old, new = (recorded(made, run) for run in runs)
    for name in old:
        _, *sides, change = (
            page.locator("tr", has_text=f"victim:{name}").locator("td").all_text_contents()
        )
        assert list(map(numbers, sides)) == [rounded(*old[name]), rounded(*new[name])]
        assert is_the_change(change, old[name][0], new[name][0]), change


@FEW
@example([around(41), around(19)])
@given(st.lists(READINGS, min_size=2, max_size=3))
def test_trends(made, page, tmp_path_factory, levels):
    made = Maker(tmp_path_factory.mktemp("trend") / "results")
    runs = [made.run(**level) for level in levels for _ in range(4)]
    page.set_content(
        re.sub(
            r"<(link|meta)[^>]*>",
            "",
            made.client().get("/branches/main.debug/trends/victim.html").text,
        )
    )
    values = {run: {name: n[0] for name, n in recorded(made, run).items()} for run in runs}
    names = [text.removesuffix("x86_64") for text in page.locator("th.number").all_text_contents()]
    assert "rate" in names
    for run in runs:
        cells = page.locator("tr", has_text=run).locator(".number").all_text_contents()
        assert numbers(" ".join(cells)) == rounded(*(values[run][name] for name in names))
    for name, figure in zip(names, page.locator("figure").all(), strict=True):
        for step in figure.locator("p").all():
            # A level is the median of some runs, and so the value of one.
            shown, had = (
                numbers(step.locator(".levels").inner_text()),
                [v[name] for v in values.values()],
            )
            pairs = [(old, new) for old in had for new in had if shown == rounded(old, new)]
            assert any(is_the_change(step.locator("b").inner_text(), *pair) for pair in pairs)
