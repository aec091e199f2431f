"""Read suites by name or from a file."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from faultfarm.errors import InputError
from faultfarm.suites.schema import Case, KnownFailure, SelftestUse, SuiteFile, Words
from faultfarm.suites.yamlfile import read_yaml, validated
from faultfarm.system.paths import SUITES

MAX_CASES = 2000
SELFTEST_PREFIX = "kselftest:"


@dataclass(frozen=True)
class Suite:
    name: str
    cases: list[Case]
    defaults: dict[str, object] = field(default_factory=dict)
    sources: list[Path] = field(default_factory=list)
    selftests: SelftestUse | None = None
    known_failures: list[KnownFailure] = field(default_factory=list)
    cflags: Sequence[str] = field(default=(), repr=False)  # the repr keys waiting work

    def id_of(self, case: Case) -> str:
        return f"{self.name}/{case.name}"

    def new_case(self, fields: dict[str, object]) -> Case:
        return validated(Case, _merged(self.defaults, fields), self.name)


def built_in_names() -> list[str]:
    return sorted(path.stem for path in SUITES.glob("*.yaml"))


def is_file(name: str) -> bool:
    return name.strip().lower() not in built_in_names() and Path(name).is_file()


def load_suites(names: Sequence[str]) -> list[Suite]:
    suites = [load_suite(name) for name in dict.fromkeys(names)]
    _require_unique([suite.name for suite in suites], "two suites are named")
    return suites


def load_suite(name: str) -> Suite:
    if is_file(name):
        return read_suite(Path(name))
    plain = name.strip().lower()
    if plain == f"{SELFTEST_PREFIX}mm":
        plain = "kselftest"
    if plain in built_in_names():
        return read_suite(SUITES / f"{plain}.yaml")
    if plain.startswith(SELFTEST_PREFIX):
        use = validated(SelftestUse, {"collection": plain.removeprefix(SELFTEST_PREFIX)}, name)
        return Suite(plain.replace("/", "-"), [], {"timeout": 300}, selftests=use)
    raise InputError(
        f"no suite or file named {name!r}; the suites are "
        f"{', '.join(built_in_names())} and {SELFTEST_PREFIX}COLLECTION"
    )


def read_suite(path: Path) -> Suite:
    file = validated(SuiteFile, read_yaml(path), str(path))
    cases = []
    for number, fields in enumerate(file.cases, start=1):
        where = f"{path}, case {fields.get('name', number)}"
        cases += [validated(Case, one, where) for one in _expand(file.defaults, fields, where)]
        if len(cases) > MAX_CASES:
            raise InputError(f"{path} has more than {MAX_CASES} cases")
    if not cases and not file.selftests:
        raise InputError(f"{path} has no cases")
    _require_unique([case.name for case in cases], f"{path} has two cases named")
    sources = [path.parent / name for name in file.sources]
    for source in sources:
        if not source.is_file():
            raise InputError(f"{path}: sources: {source} is not a file")
    known: list[KnownFailure] = []
    if file.expectations:
        expectations = path.parent / file.expectations
        known = validated(list[KnownFailure], read_yaml(expectations), str(expectations))
    name = re.sub(r"[^\w.+-]", "_", path.stem[:100], flags=re.ASCII)
    return Suite(name, cases, file.defaults, sources, file.selftests, known, tuple(file.cflags))


def _merged(defaults: dict[str, object], fields: dict[str, object]) -> dict[str, object]:
    """A case's own keys win. Mappings such as `set` are merged one level down."""
    merged = defaults | fields
    for key, own in fields.items():
        if isinstance(own, dict) and isinstance(default := defaults.get(key), dict):
            merged[key] = default | own
    return merged


def _expand(
    defaults: dict[str, object], fields: dict[str, object], where: str
) -> Iterator[dict[str, object]]:
    """One case for each combination of `matrix`, with {key} filled in."""
    fields = _merged(defaults, fields)
    matrix = validated(dict[str, Words], fields.pop("matrix", {}), f"{where}: matrix")
    if not 0 < math.prod(map(len, matrix.values())) <= MAX_CASES:
        raise InputError(f"{where}: a matrix must give from 1 to {MAX_CASES} cases")
    for values in itertools.product(*matrix.values()):
        chosen = dict(zip(matrix, values, strict=True))
        yield {key: _filled(value, chosen) for key, value in fields.items()}


def _filled(value: object, chosen: dict[str, str]) -> object:
    if isinstance(value, list):
        return [_filled(item, chosen) for item in value]
    if isinstance(value, dict):
        return {key: _filled(item, chosen) for key, item in value.items()}
    return re.sub(r"\{(\w+)\}", lambda match: chosen.get(match[1], match[0]), str(value))


def _require_unique(names: list[str], complaint: str) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{complaint} {name!r}")
