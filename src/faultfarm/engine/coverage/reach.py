"""What is known of the code that each case reaches, from earlier runs and from a shipped table."""

import functools
import json
import re
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from faultfarm.instruments.base import FileLines
from faultfarm.system.cache import digest
from faultfarm.system.files import replace_file
from faultfarm.system.paths import SUITES, cache_dir

TABLE = SUITES / "reach" / "functions.txt"  # scripts/reach.py writes it

_DEFINITION = re.compile(r"(?:(?:COMPAT_)?SYSCALL_DEFINE\d\((\w+)|(?=\w).*?(\w+)\()")


class FileReach:
    """A line is known by its function and its text, which outlast edits above it."""

    def __init__(self, name: str, text: Sequence[str]) -> None:
        self._name, self._keys, self._functions = name, list[int](), list[str]()
        function, seen = "", Counter[tuple[str, str]]()
        for line in text:
            if definition := _DEFINITION.match(line):
                function = f"sys_{definition[1]}" if definition[1] else definition[2]
            seen[function, line.strip()] += 1
            identity = f"{function}\n{line.strip()}\n{seen[function, line.strip()]}"
            self._keys.append(zlib.crc32(identity.encode()))
            self._functions.append(function)
        self._known: dict[str, dict[str, set[int]]] = {}  # by architecture and case

    def cases_reaching(self, arch: str, lines: Iterable[int]) -> Counter[str]:
        """How many of the lines each case ran when it was last measured."""
        keys = {self._keys[line] for line in lines if line < len(self._keys)}
        return +Counter({case: len(keys & ran) for case, ran in self._load(arch).items()})

    def suites_entering(self, lines: Iterable[int]) -> set[str]:
        """The built-in suites that run some part of the functions of these lines."""
        functions = {self._functions[line] for line in lines if line < len(self._functions)}
        return {suite for name in functions for suite in _table().get((self._name, name), ())}

    def learn(self, arch: str, file: FileLines, cases: Collection[str]) -> None:
        """Of the cases that ran to their end."""
        ran: dict[str, set[int]] = {case: set() for case in cases}
        for line in (line for line in file.cases if line < len(self._keys)):
            for case in file.cases[line].intersection(cases):
                ran[case].add(self._keys[line])
        known = self._known[arch] = self._load(arch) | ran
        with suppress(OSError):
            text = json.dumps({case: sorted(keys) for case, keys in known.items() if keys})
            replace_file(self._path(arch), text, durable=False)

    def _path(self, arch: str) -> Path:
        return cache_dir("reach") / f"{digest(arch, self._name)}.json"

    def _load(self, arch: str) -> dict[str, set[int]]:
        if arch not in self._known:
            self._known[arch] = {}
            with suppress(OSError, ValueError, TypeError, AttributeError):  # it is only advice
                stored = json.loads(self._path(arch).read_bytes())
                self._known[arch] = {case: set(keys) for case, keys in stored.items()}
        return self._known[arch]


@functools.cache
def _table() -> Mapping[tuple[str, str], list[str]]:
    rows = (row.split(":") for row in TABLE.read_text().splitlines() if not row.startswith("#"))
    return {
        (name, function): suites.split()
        for name, suites, functions in rows
        for function in functions.split()
    }
