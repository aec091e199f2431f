"""KCIDB's test paths. They allow few characters, and two tests must not share one."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence


def unique_paths(names: Sequence[str]) -> Iterator[str]:
    """For names like `suite/case`. Where two would be spelt alike, a hash tells them apart."""
    spellings: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for name in names:
        for parent, part in _parts(name):
            spellings[parent, _plain(part)].add(part)
    seen: Counter[str] = Counter()
    for name in names:
        path = ".".join(
            _plain(part) if len(spellings[parent, _plain(part)]) == 1 else _hashed(part)
            for parent, part in _parts(name)
        )
        seen[path] += 1
        while seen[path] > 1:  # such as a subtest and a metric of one name
            path = f"{path}-{seen[path]}"
            seen[path] += 1
        yield path


def _parts(name: str) -> Iterator[tuple[str, str]]:
    parent = ""
    for part in name.split("/"):
        yield parent, part
        parent += f"{part}/"


def _plain(part: str) -> str:
    return re.sub(r"[^a-zA-Z0-9_-]+", "_", part) or "_"


def _hashed(part: str) -> str:
    """A hash, unlike a count, stays with its test when the order of the tests changes."""
    digest = hashlib.sha256(part.encode(errors="replace")).hexdigest()[:8]
    return part if part == _plain(part) else f"{_plain(part)}-{digest}"
