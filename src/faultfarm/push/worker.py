"""Work through a remote's queue, one push at a time."""

import os
import traceback
from pathlib import Path

from faultfarm.archive.folders import Archive
from faultfarm.bisect.text import bisection_text
from faultfarm.model.progress import Progress
from faultfarm.model.push import Push
from faultfarm.push.check import BranchCheck
from faultfarm.push.notify import notify
from faultfarm.push.queue import Queue
from faultfarm.push.settings import load_settings, own_file
from faultfarm.push.text import headline
from faultfarm.system.locks import locked, try_lock

MAX_ATTEMPTS = 3  # a push that takes the machine down must not do so for ever


def work(remote: Path, progress: Progress) -> None:
    """One worker works and one more may wait, so no push slips in as the first is leaving."""
    load_settings(remote)
    if not (place_in_line := try_lock(own_file(remote, "next.lock"))):
        return
    with place_in_line, locked(own_file(remote, "worker.lock")):
        place_in_line.close()
        own_file(remote, "worker.pid").write_text(f"{os.getpid()}\n")
        try:
            for remark in Queue(remote).take_in():
                progress.doing("queue", remark)
            # The settings are read anew for each push.
            while push := (queue := Queue(remote)).claim():
                _see_through(push, queue, progress)
        finally:
            own_file(remote, "worker.pid").unlink()


def _see_through(push: Push, queue: Queue, progress: Progress) -> None:
    archive, reports = Archive(queue.settings.results), []
    progress.doing("queue", f"{push.id}: {headline(push)}")
    try:
        if push.attempts > MAX_ATTEMPTS:
            push.notes.append(
                f"given up: the worker died {MAX_ATTEMPTS} times while testing this push"
            )
        else:
            BranchCheck(push, queue.settings.checklist, archive, progress, queue.save).run()
        ids = [finding.bisection for finding in push.findings if finding.bisection]
        reports = [bisection_text(archive.bisections.load(each)) for each in ids]
    except KeyboardInterrupt:
        push.state, push.activity, push.attempts = "waiting", "", push.attempts - 1
        queue.save(push)
        raise
    except Exception as error:  # the pushes behind this one must still get their turn
        traceback.print_exc()
        push.notes.append(f"faultfarm failed: {error}")
    push.close("done")
    push.verdict = push.verdict or ("fail" if push.findings else "error")
    # Before it is closed: a crash here sends a notice twice, rather than never.
    push.notes += notify(push, queue.settings, reports)
    queue.save(push)
    progress.doing("queue", f"{push.id}: {headline(push)}")
