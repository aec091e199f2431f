"""Coverage in words, for the terminal, the mail and the pages."""

from collections.abc import Iterator, Sequence

from faultfarm.model.coverage import ChangeCoverage, Coverage
from faultfarm.system.formatting import counted

MAX_RANGES = 20
MAX_LISTED = 5


def caveat(coverage: Coverage | None) -> str:
    """What the verdict's own line must add, if anything."""
    if not coverage:
        return ""
    changed = coverage.changed
    if not coverage.shortfall and not changed.lines and changed.has_uncounted_statements:
        return "none of your change is known to have run"
    return coverage.shortfall or "none of your change ran" * changed.none_ran


def with_caveat(line: str, coverage: Coverage | None) -> str:
    return "; ".join(filter(None, [line, caveat(coverage)]))


def headline(coverage: Coverage | None) -> str:
    if not coverage:
        return ""
    changed = coverage.changed
    if changed.lines:
        return f"Your change: {changed.ran} of {counted(changed.lines, 'line', 'lines')} ran"
    if changed.lines == 0 and not coverage.not_measured:
        return "Your change: no line has code of its own in this kernel"
    if coverage.files:
        return _all_files(coverage)
    causes = "; ".join(dict.fromkeys(coverage.not_measured.values()))
    return causes and f"Coverage was not measured: {causes}"


def details(coverage: Coverage | None) -> Iterator[str]:
    """What follows the headline."""
    if not coverage:
        return
    changed = coverage.changed
    yield from (f"not run: {_range(changed, text)}" for text in changed.not_run[:MAX_RANGES])
    if len(changed.not_run) > MAX_RANGES:
        yield f"not run: {len(changed.not_run) - MAX_RANGES} more ranges; --json lists them"
    if changed.no_code:
        yield f"not counted, for lack of instructions: {_listed(changed.no_code)}"
    for arch, own in changed.arches.items():
        if changed.lines and len(changed.arches) + len(coverage.not_measured) > 1:
            only_here = [text for text in own.not_run if text not in changed.not_run]
            more = f"; not run here: {_listed(only_here)}" * bool(only_here)
            yield f"{arch}: {own.ran} of {own.lines}{more}"
        if own.repeated:
            cases = [f"{case} ({counted(n, 'seed', 'seeds')})" for case, n in own.repeated.items()]
            yield f"{arch} ran again with new seeds: {_listed(cases)}"
    if changed.lines or coverage.files:
        yield from (f"{arch}: not measured: {why}" for arch, why in coverage.not_measured.items())
    if changed.lines is not None and coverage.files:
        yield _all_files(coverage)


def _range(changed: ChangeCoverage, text: str) -> str:
    words = text + (f" in {changed.functions[text]}" if text in changed.functions else "")
    if names := changed.reached_by.get(text):
        return f"{words} (reached by {_options(names)})"
    if names := changed.function_reached_by.get(text):
        return f"{words} (the function is reached by {_options(names)})"
    return words


def _options(names: Sequence[str]) -> str:
    return _listed([f"-k {name}" if "/" in name else f"--suite {name}" for name in names])


def _listed(items: Sequence[str]) -> str:
    more = f" and {len(items) - MAX_LISTED} more" * (len(items) > MAX_LISTED)
    return ", ".join(items[:MAX_LISTED]) + more


def _all_files(coverage: Coverage) -> str:
    files = coverage.files.values()
    ran, lines = sum(file.ran for file in files), sum(file.lines for file in files)
    return f"All {len(files):,} files: {ran:,} of {lines:,} lines ran"
