"""Give a run its verdict and its place in the archive."""

from faultfarm.archive.folders import Archive, StagingDir
from faultfarm.model.run import Run, verdict_of
from faultfarm.run_files import run_files


def finish(run: Run, staging: StagingDir, archive: Archive) -> Run:
    run.seconds = run.seconds or staging.age()
    run.verdict = verdict_of(run.results)
    if run.verdict == "pass" and run.coverage and run.coverage.shortfall:
        run.verdict = "error"
    archive.store(archive.runs, staging, run, run_files(run, staging.folder))
    return run
