"""An archived entry in another tool's format."""

from typing import TYPE_CHECKING

from faultfarm.errors import InputError
from faultfarm.system.text import strip_control_chars

if TYPE_CHECKING:
    from faultfarm.archive.folders import AnyEntry, Archive
    from faultfarm.model.run import Run

FORMATS = ("junit", "ktap", "csv", "kcidb", "lcov", "mail")
DEFAULT_ORIGIN = "faultfarm"


def export(entry: "AnyEntry", form: str, archive: "Archive", origin: str = DEFAULT_ORIGIN) -> str:
    from faultfarm.compare import text
    from faultfarm.model.bisection import Bisection
    from faultfarm.model.comparison import Comparison
    from faultfarm.model.push import Push
    from faultfarm.model.run import Run
    from faultfarm.report import spreadsheet
    from faultfarm.system.files import read_text

    match entry:
        case Run():
            return _run(entry, form, archive, origin)
        case Comparison() if form == "csv":
            return spreadsheet.comparison_csv(entry)
        case Comparison() if form == "mail":
            return text.comparison_text(entry, in_full=False) + "\n"
        case Bisection() | Push() if form == "mail":
            collection = archive.pushes if isinstance(entry, Push) else archive.bisections
            return strip_control_chars(read_text(collection.file(entry.id, "report.txt")))
    kind = type(entry).__name__.lower()
    raise InputError(f"{entry.id} is a {kind}, which cannot be written as {form}; try --json")


def _run(run: "Run", form: str, archive: "Archive", origin: str) -> str:
    from faultfarm.report import junit, kcidb, ktap, lcov, mail, spreadsheet

    if form == "kcidb":
        return kcidb.kcidb_json(run, archive.runs.folder(run.id), origin)
    if form == "lcov":
        return lcov.lcov_text(run, archive.runs.folder(run.id))
    writers = {
        "junit": junit.junit_xml,
        "ktap": ktap.ktap_text,
        "csv": spreadsheet.run_csv,
        "mail": mail.mail_text,
    }
    return writers[form](run)
