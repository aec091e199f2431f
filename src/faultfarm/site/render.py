"""Templates, and the links that they may make. Every value is escaped."""

import functools
import os
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import jinja2

from faultfarm.console.titles import title_frame
from faultfarm.kernel.variants import ARCHES
from faultfarm.model import describe, describe_coverage
from faultfarm.model.bisection import UNFINISHED
from faultfarm.site import fragments, paths
from faultfarm.system.cache import digest
from faultfarm.system.formatting import amount, change, level, unit_after
from faultfarm.system.paths import cache_dir
from faultfarm.system.text import strip_control_chars

ASSETS = Path(__file__).with_name("assets")
# In the archive's own folders, only runs and pushes have a page.
_IN_FOLDER = {"comparisons": "table.txt", "bisections": "report.txt"}

quoted = functools.lru_cache(8192)(functools.partial(quote, errors="replace"))


class Page(NamedTuple):
    path: str
    text: str


class Links:
    """From a page that stands alone in its folder of the archive."""

    is_site = is_live = False

    def __init__(self, path: str) -> None:
        self.path = path
        self._top = "../" * path.count("/")

    def page(self, path: str) -> str:
        return self._top + quoted(path)

    def entry(self, collection: str, entry_id: str) -> str | None:
        return self.page(
            paths.entry(collection, entry_id, _IN_FOLDER.get(collection, "index.html"))
        )

    def file(self, collection: str, entry_id: str, name: str) -> str | None:
        return f"./{quoted(name)}"


def render(template: str, to: Links, **values: object) -> Page:
    text = _templates().get_template(template).render(to=to, **values)
    return Page(to.path, strip_control_chars(text))


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds < 100:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


class _BytecodeCache(jinja2.FileSystemBytecodeCache):
    def dump_bytecode(self, bucket: jinja2.bccache.Bucket) -> None:
        with suppress(OSError):  # a full disk must not cost a run its summary
            super().dump_bytecode(bucket)


def _compiled() -> jinja2.BytecodeCache | None:
    """Compiling the templates takes longer than most pages."""
    with suppress(OSError):
        folder = cache_dir("templates", digest(Path(__file__), jinja2.__version__))
        if os.access(folder, os.W_OK):
            return _BytecodeCache(str(folder))
    return None


@functools.cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("faultfarm.site", "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        bytecode_cache=_compiled(),
    )
    templates.globals |= {
        "arches": ARCHES,
        "as_of": lambda: f"as of {datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        "title_frame": title_frame,
        "unfinished": UNFINISHED,
        "describe": describe,
        "describe_coverage": describe_coverage,
        "fragments": fragments,
        "paths": paths,
    }
    templates.tests["taken"] = lambda note: note.startswith("took ")
    templates.filters |= {
        "amount": amount,
        "change": change,
        "duration": duration,
        "exact": lambda number: number if isinstance(number, int) else f"{number:.6g}",
        "level": level,
        "unit": unit_after,
        "minute": lambda time: str(time)[:16],
    }
    return templates
