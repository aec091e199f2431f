"""Where each page lives, from the top of the site. Links depend on these, so they never change."""

import hashlib
import re
from functools import lru_cache

HOME = "index.html"
BRANCHES = "branches/index.html"
CRASHES = "crashes.html"
CLAIMS = "claims.html"
DIFF = "diff.html"
SEARCH_DATA = "search.js"
RUN_IDS = "ids.js"

LOG_PAGE_LINES = 1000

_PLAIN = re.compile(r"[a-z0-9_][a-z0-9_/-]{0,99}")


@lru_cache(4096)
def slug(*names: str) -> str:
    """A file name that no other names have, even where letter case is ignored."""
    if all(map(_PLAIN.fullmatch, names)) and not any("/" in name for name in names[:-1]):
        return ".".join(names).replace("/", ".")
    readable = re.sub(r"[^a-z0-9_]+", "-", " ".join(names).lower())[:60].strip("-")
    return f"{readable}~{hashlib.sha256(ascii(names).encode()).hexdigest()[:10]}"


def entry(collection: str, entry_id: str, name: str = "index.html") -> str:
    return f"{collection}/{entry_id}/{name}"


def listing(collection: str, page: int | None = None) -> str:
    return f"{collection}/page-{page}.html" if page else f"{collection}/index.html"


def case(run_id: str, arch: str, case_id: str) -> str:
    return entry("runs", run_id, f"cases/{slug(arch, case_id)}.html")


def log_name(file: str) -> str:
    return slug(file.removesuffix(".log.gz"))


def log_page_of(line: int) -> int:
    return (max(1, line) - 1) // LOG_PAGE_LINES + 1


def log(run_id: str, file: str, page: int) -> str:
    return entry("runs", run_id, f"logs/{log_name(file)}.{page}.html")


def file(collection: str, entry_id: str, name: str) -> str:
    return entry(collection, entry_id, f"files/{name}")


def branch(name: str, setup: str) -> str:
    return entry("branches", slug(name, setup))


def trend(name: str, setup: str, case_id: str) -> str:
    return entry("branches", slug(name, setup), f"trends/{slug(case_id)}.html")


def crash(title: str) -> str:
    return entry("crashes", slug(title))


def config_data(digest: str) -> str:
    return f"configs/{digest}.js"
