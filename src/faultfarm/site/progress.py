"""What is under way or waiting: its rows on the home page, and its own pages."""

import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from faultfarm.archive.index.run_summary import RunSummary, place_in
from faultfarm.archive.running import Running, unfinished
from faultfarm.archive.standing import is_stopped, standing
from faultfarm.errors import InputError
from faultfarm.model.describe import tally
from faultfarm.model.push import Finding, Push
from faultfarm.site import paths
from faultfarm.site.context import Site
from faultfarm.site.render import Page, duration
from faultfarm.system.formatting import counted

Place = tuple[str, str]  # collection and id


class QueueRow(NamedTuple):
    collection: str
    id: str
    state: str
    title: str
    detail: str = ""
    when: str = ""
    culprits: Iterable[tuple[Finding, Place | None]] = ()


def is_step(work: Running) -> bool:
    """Most steps of a bisection are never archived, so they have no page of their own."""
    return bool(work.part_of and work.part_of.collection == "bisections")


def queue_rows(site: Site, works: list[Running], seen: Iterable[str]) -> list[QueueRow]:
    """`seen` is what an open page has listed, as COLLECTION/ID. It stays, with its verdict."""
    rows = [*_push_rows(site, works)]
    rows += [_work_row(work, works) for work in works if work.is_alive and not is_step(work)]
    listed = {f"{row.collection}/{row.id}" for row in rows}
    for collection, _, name in (each.partition("/") for each in seen if each not in listed):
        entry = site.catalog.entries.get((collection, name))
        if isinstance(entry, RunSummary):
            rows.append(QueueRow(collection, name, entry.verdict, entry.title, entry.tally))
        elif entry:
            rows.append(QueueRow(collection, name, entry.state, entry.title, entry.detail))
        elif collection in site.archive.collections:
            rows.append(QueueRow(collection, name, "stopped", "It ended without a result."))
    return rows


def _push_rows(site: Site, works: list[Running]) -> Iterator[QueueRow]:
    for entry in site.catalog.unsettled:
        try:
            push = site.archive.pushes.load(entry.id) if entry.is_open else None
        except InputError:  # it has just been pruned
            continue
        if push:
            culprits = [(f, evidence_of(site, push, f, works)) for f in push.findings if f.culprit]
            about = (entry.title, standing(push), f"pushed {entry.started[:16]}", culprits)
            yield QueueRow("pushes", push.id, state_of(push), *about)


def _work_row(work: Running, works: list[Running]) -> QueueRow:
    title, detail = work.kernel, _activities(work, works)
    if work.collection == "comparisons":
        title = " and ".join(p.part_of.role for p in parts_under_way(work.id, works) if p.part_of)
        detail = []
    elif bisection := work.bisection:
        title = f"{bisection.subject}: {counted(work.suspects, 'commit', 'commits')} left"
    else:
        title += f" ({work.part_of.role})" if work.part_of else ""
        detail.append(tally(work.results.values()))
    age = duration(time.time() - work.started)
    return QueueRow(work.collection, work.id, "running", title, " · ".join(detail), age)


def _activities(work: Running, works: list[Running]) -> list[str]:
    runs = [work] if work.collection == "runs" else parts_under_way(work.id, works)
    return [
        f"{run.kernel} on " * (run is not work) + f"{subject}: {text}"
        for run in runs
        for subject, text in run.activities.items()
    ]


def parts_under_way(owner: str, works: list[Running]) -> list[Running]:
    return [work for work in works if work.is_alive and work.part_of and work.part_of.id == owner]


def state_of(push: Push) -> str:
    return "stopped" if is_stopped(push) else push.verdict or push.state


def evidence_of(site: Site, push: Push, finding: Finding, works: list[Running]) -> Place | None:
    """The finding's latest bisection. If that was killed, the run of the culprit."""
    if finding.bisection:
        return "bisections", finding.bisection
    place, catalog = ["pushes", push.id, finding.label], site.catalog
    ids = [e.id for e in catalog.parts.get(("pushes", push.id), []) if e.part_of == place]
    ids += [work.id for work in works if place_in(work.part_of) == place and site.is_live]
    if ids:
        return "bisections", max(ids)
    culprit = finding.culprit.id if finding.culprit and push.is_open else None
    runs = (run for run in reversed(catalog.summaries.values()) if run.commit == culprit)
    return next((("runs", run.id) for run in runs), None) if culprit else None


def running_page(site: Site, work: Running) -> Page:
    key, works = (work.collection, work.id), unfinished(site.archive)
    owner = work.part_of and site.catalog.entries.get((work.part_of.collection, work.part_of.id))
    return site.render(
        "bisection.html" if work.bisection else "running.html",
        paths.entry(*key),
        work=work,
        bisection=work.bisection,
        state="running" if work.is_alive else "stopped",
        age=time.time() - work.started,
        activities=_activities(work, works) if work.is_alive else [],
        users=[owner] if owner else [],
        part_of=place_in(work.part_of),
        parts=site.catalog.parts.get(key, []),
        under_way=[part for part in parts_under_way(work.id, works) if not is_step(part)],
    )
