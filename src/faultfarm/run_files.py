"""The files that are stored beside each run.json, and the functions that write them.

The functions are named here and not imported: the engine knows neither the pages nor the exports,
and no guest waits for them to load. Each takes the run and the folder of its logs.
"""

from pathlib import Path
from pkgutil import resolve_name

WRITERS = {
    "junit.xml": "faultfarm.report.junit:junit_file",
    "index.html": "faultfarm.site.standalone:run_page",
    "listing.json": "faultfarm.report.listing:row_file",
}


def run_files(run: object, folder: Path) -> dict[str, str]:
    return {name: resolve_name(writer)(run, folder) for name, writer in WRITERS.items()}
