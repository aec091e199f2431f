"""Which functions a change in a cost comes from."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from faultfarm.model.comparison import FunctionCost
from faultfarm.model.costs import Profile

MAX_FUNCTIONS = 10
_DIGITS = 3

Place = tuple[str, str | None]  # a function, and the variable that it writes
Lines = dict[str | None, float]


def function_costs(before: Sequence[Profile], after: Sequence[Profile]) -> list[FunctionCost]:
    """From a profile of each round. The largest change is first, and then the largest cost."""
    called = {site.functions[0] for profile in (*before, *after) for site in profile}
    old, new = _by_place(before, called), _by_place(after, called)
    costs = [_cost_of(place, old.get(place, {}), new.get(place, {})) for place in {*old, *new}]
    costs.sort(
        key=lambda c: (-abs(round(c.after - c.before, 2)), -c.after, c.name, c.variable or "")
    )
    return costs[:MAX_FUNCTIONS]


def _by_place(profiles: Sequence[Profile], called: Collection[str]) -> dict[Place, Lines]:
    """A function that either kernel calls keeps its name where it is inlined.

    So the compiler's choice to inline it moves no cost. Other inlined code goes to its caller.
    """
    places: dict[Place, Lines] = defaultdict(lambda: defaultdict(float))
    for profile in profiles:
        for site, amount in profile.items():
            name = next(name for name in reversed(site.functions) if name in called)
            places[name, site.variable][site.location] += amount / len(profiles)
    return places


def _cost_of(place: Place, old: Lines, new: Lines) -> FunctionCost:
    before, after = (round(sum(lines.values()), _DIGITS) for lines in (old, new))
    return FunctionCost(
        name=place[0],
        before=before,
        after=after,
        location=_own_line(new, old) if after >= before and new else _own_line(old, new),
        variable=place[1],
    )


def _own_line(lines: Lines, others: Lines) -> str | None:
    """A patch shifts line numbers, so of two equal lines the one that is new says more."""
    return max(lines, key=lambda line: (round(lines[line], 1), line not in others), default=None)
