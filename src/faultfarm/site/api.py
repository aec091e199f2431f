"""The JSON API. docs/reference/http-api.md describes it."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar, cast

import flask
from werkzeug.exceptions import BadRequest, NotFound

from faultfarm.archive.index.history import failing_on
from faultfarm.archive.index.run_summary import RunSummary
from faultfarm.archive.index.trends import steps_on
from faultfarm.archive.running import running
from faultfarm.report.exports import FORMATS, export
from faultfarm.site.context import Site
from faultfarm.site.crashes import crash_groups

T = TypeVar("T")
Json = dict[str, Any]

DEFAULT_LIMIT, MAX_LIMIT = 50, 1000
_OF_A_RUN = ("seconds", "verdict", "verdicts", "title", "branch", "setup", "commit", "subject")

api = flask.Blueprint("api", __name__)


def site() -> Site:
    """As it was when the request came."""
    return cast(Site, flask.g.site)


def first(found: Iterable[T]) -> T:
    for item in found:
        return item
    raise NotFound


def _window(items: Sequence[T], default_limit: int = DEFAULT_LIMIT) -> Sequence[T]:
    offset, limit = _number("offset", 0), _number("limit", default_limit)
    if limit > MAX_LIMIT:
        raise BadRequest(f"limit must be at most {MAX_LIMIT}")
    return items[offset : offset + limit]


def _number(name: str, default: int) -> int:
    text = flask.request.args.get(name, str(default))
    if not (text.isdecimal() and len(text) < 10):
        raise BadRequest(f"{name} must be a whole number")
    return int(text)


def _time(moment: str) -> str:
    return f"{moment.replace(' ', 'T')}Z"


def _row(summary: RunSummary) -> Json:
    fields = {name: getattr(summary, name) for name in _OF_A_RUN}
    return {"id": summary.id, "started": _time(summary.started), **fields}


def _unreadable(collection: str) -> list[Json]:
    notes = site().catalog.unreadable
    return [
        {"id": entry_summary.id, "error": entry_summary.title}
        for entry_summary in notes
        if entry_summary.collection == collection
    ]


@api.get("/runs")
def runs() -> Json:
    text, verdict, arch = (flask.request.args.get(name, "") for name in ("q", "verdict", "arch"))
    found = site().catalog.search(text, verdict, arch)
    rows = list(map(_row, _window(found)))
    return {"runs": rows, "total": len(found), "unreadable": _unreadable("runs")}


@api.get("/<collection>")
def listing(collection: str) -> Json:
    if collection not in site().archive.collections:
        raise NotFound
    notes = [
        entry_summary
        for entry_summary in reversed(site().catalog.entry_summaries)
        if entry_summary.collection == collection and entry_summary.started
    ]
    rows = [
        {"id": n.id, "started": _time(n.started), "state": n.state, "title": n.title}
        for n in _window(notes)
    ]
    return {collection: rows, "total": len(notes), "unreadable": _unreadable(collection)}


def _entry(collection: str, entry_id: str) -> Any:
    if entry_id == "latest":
        entry_id = first(reversed(site().catalog.collection(collection))).id
    if (collection, entry_id) not in site().catalog.entries:
        raise NotFound
    return site().archive.collections[collection].load(entry_id)


@api.get("/<collection>/<entry_id>")
def entry(collection: str, entry_id: str) -> flask.Response:
    return flask.Response(
        _entry(collection, entry_id).model_dump_json(), mimetype="application/json"
    )


@api.get("/<collection>/<entry_id>/<form>")
def exported(collection: str, entry_id: str, form: str) -> flask.Response:
    if form not in FORMATS:
        raise NotFound
    text = export(_entry(collection, entry_id), form, site().archive)
    return flask.Response(text, mimetype="text/plain")


@api.get("/branches")
def branches() -> Json:
    catalog = site().catalog
    rows = [
        {
            "name": branch.name,
            "setup": branch.setup,
            "runs": len(branch.summaries),
            "latest": {
                arch: {"run": summary.id, "verdict": summary.verdicts[arch]}
                for arch, summary in branch.latest.items()
            },
            "failing": [
                {"id": f.case, "arch": f.arch, "run": f.summary.id, "flaky": bool(f.history.flaky)}
                | {"since": (f.history.first_bad or f.summary).id}
                for f in failing_on(catalog, branch)
            ],
            "steps": [
                {"metric": f"{s.metric.case}:{s.metric.name}", "arch": s.metric.arch}
                | {"ratio": s.ratio if s.before else None, "before": s.before, "after": s.after}
                | {"verdict": s.verdict, "since": s.first.id}
                | {"timing": s.metric.timing or None}
                for s in steps_on(catalog, branch)
            ],
        }
        for branch in _window(catalog.branches, default_limit=10)
    ]
    return {"branches": rows, "total": len(catalog.branches)}


@api.get("/crashes")
def crashes() -> Json:
    groups = crash_groups(site().catalog)
    rows = [
        {"title": group.title, "runs": group.runs, "arches": group.arches}
        | {"first": group.sightings[-1][0].id, "last": group.sightings[0][0].id}
        for group in _window(groups)
    ]
    return {"crashes": rows, "total": len(groups)}


@api.get("/queue")
def queue() -> Json:
    under_way = [
        {"id": run.id, "command": run.title, "activities": run.activities}
        | {"results": [r.model_dump(exclude_defaults=True) for r in run.results.values()]}
        for run in running(site().archive)
    ]
    notes = [
        entry_summary for entry_summary in site().catalog.entry_summaries if entry_summary.is_open
    ]
    pushes = [
        {"id": entry_summary.id, "state": entry_summary.state, "title": entry_summary.title}
        for entry_summary in notes
    ]
    return {"running": under_way, "pushes": pushes}
