"""Give a run its verdict, its page and its place in the archive."""

from faultfarm.archive import Archive, Draft, encoded
from faultfarm.model import Run, verdict_of
from faultfarm.report import listing
from faultfarm.report.junit import junit_xml


def finish(run: Run, draft: Draft, archive: Archive) -> Run:
    from faultfarm.site.standalone import run_page  # no guest should wait for this to load

    run.seconds = run.seconds or draft.age()
    run.verdict = verdict_of(run.results)
    texts = {
        "junit.xml": junit_xml(run),
        "index.html": run_page(run, draft.folder),
        listing.FILE: listing.copy_of(run, encoded(run)),
    }
    archive.store(archive.runs, draft, run, texts)
    return run
