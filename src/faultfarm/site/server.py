"""The site, served live. It only reads, and gives out only what the archive's entries hold."""

import functools
import threading
from collections.abc import Callable, Collection
from typing import Any
from urllib.parse import urlsplit

import flask
from waitress.server import create_server
from werkzeug.exceptions import HTTPException, NotFound
from werkzeug.wrappers import Response

from faultfarm.archive.folders import Archive
from faultfarm.archive.index.catalog import Branch
from faultfarm.archive.index.run_summary import RunSummary
from faultfarm.archive.running import unfinished
from faultfarm.errors import InputError
from faultfarm.site import crashes, entries, facts, home, overview, paths, progress
from faultfarm.site.api import api, first, site
from faultfarm.site.branches import BranchPages
from faultfarm.site.context import Site, is_published
from faultfarm.site.live import LiveSite
from faultfarm.site.render import ASSETS, Page, quoted
from faultfarm.site.runs import RunPages
from faultfarm.system.addresses import is_loopback

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; "
    "img-src 'self'; connect-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
_TOP_PAGES: dict[str, Callable[[Site], Page]] = {
    paths.HOME: lambda site: home.home_page(site, flask.request.args.getlist("seen")),
    paths.BRANCHES: overview.branches_page,
    paths.CRASHES: crashes.crashes_page,
    paths.CLAIMS: entries.claims_page,
    paths.DIFF: overview.diff_page,
    paths.SEARCH_DATA: overview.search_data,
    paths.RUN_IDS: overview.run_ids,
}

pages = flask.Blueprint("pages", __name__)


def _sent(page: Page, status: int = 200) -> Response:
    kind = "text/javascript" if page.path.endswith(".js") else "text/html"
    return flask.Response(page.text.encode(errors="replace"), status, mimetype=kind)


def _top_page(name: str) -> Response:
    return _sent(_TOP_PAGES[name](site()))


pages.add_url_rule("/", "home", functools.partial(_top_page, paths.HOME))
for _number, _name in enumerate(_TOP_PAGES):
    pages.add_url_rule(f"/{_name}", f"top-{_number}", functools.partial(_top_page, _name))


@pages.get("/<collection>/")
@pages.get("/<collection>/index.html")
@pages.get("/<collection>/page-<int(min=1):page>.html")
def listing(collection: str, page: int | None = None) -> Response:
    count = overview.page_count(site().catalog.collection(collection))
    if collection not in site().archive.collections or (page or 0) > count:
        raise NotFound
    return _sent(overview.listing_page(site(), collection, page))


@pages.get("/<collection>/<entry_id>/")
@pages.get("/<collection>/<entry_id>/index.html")
def entry(collection: str, entry_id: str) -> Response:
    works = [] if (collection, entry_id) in site().catalog.entries else unfinished(site().archive)
    flask.g.site = flask.g.live.current()  # what has ended by now is in the archive
    catalog = site().catalog
    found = catalog.entries.get((collection, entry_id))
    if isinstance(found, RunSummary):
        return _sent(_run(entry_id).run_page())
    if found:
        return _sent(entries.entry_page(site(), found))
    if entry_id == "latest":
        latest = first(reversed(catalog.collection(collection)))
        return flask.redirect(f"../{latest.id}/index.html")
    work = first(work for work in works if (work.collection, work.id) == (collection, entry_id))
    if work.part_of and progress.is_step(work):
        return flask.redirect(f"../../{quoted(paths.entry('bisections', work.part_of.id))}")
    return _sent(progress.running_page(site(), work))


@pages.get("/crashes/<name>/")
@pages.get("/crashes/<name>/index.html")
def crash(name: str) -> Response:
    groups = crashes.crash_groups(site().catalog)
    return _sent(
        crashes.crash_page(site(), first(g for g in groups if paths.slug(g.title) == name))
    )


@pages.get("/<collection>/<entry_id>/files/<path:name>")
def file(collection: str, entry_id: str, name: str) -> Response:
    if (collection, entry_id) not in site().catalog.entries or not is_published(name):
        raise NotFound
    try:
        path = site().archive.collections[collection].file(entry_id, name)
    except InputError:
        raise NotFound from None
    return flask.send_file(path, "application/gzip" if name.endswith(".gz") else "text/plain")


def _run(run_id: str) -> RunPages:
    if ("runs", run_id) not in site().catalog.entries:
        raise NotFound
    if run_id not in site().catalog.summaries:
        site().archive.runs.load(run_id)  # which says what is wrong with it
        raise NotFound
    return RunPages(site(), site().catalog.summaries[run_id])


@pages.get("/runs/<run_id>/facts.js")
def run_data(run_id: str) -> Response:
    run = _run(run_id)
    return _sent(facts.run_data(run.summary, run.run))


@pages.get("/runs/<run_id>/cases/<name>.html")
def case(run_id: str, name: str) -> Response:
    run = _run(run_id)
    return _sent(run.case_page(first(r for k, r in run.results.items() if paths.slug(*k) == name)))


@pages.get("/runs/<run_id>/logs/<name>.<int(min=1):page>.html")
def log(run_id: str, name: str, page: int) -> Response:
    run = _run(run_id)
    return _sent(run.log_page(first(f for f in run.log_files if paths.log_name(f) == name), page))


@pages.get("/configs/<digest>.js")
def config(digest: str) -> Response:
    summaries = reversed(site().catalog.summaries.values())
    summary, arch = first(
        (c, arch) for c in summaries for arch, d in c.configs.items() if d == digest
    )
    return _sent(facts.config_data(site().archive, summary, arch))


def _branch(name: str) -> Branch:
    return first(b for b in site().catalog.branches if paths.slug(b.name, b.setup) == name)


@pages.get("/branches/<name>/")
@pages.get("/branches/<name>/index.html")
def branch(name: str) -> Response:
    return _sent(BranchPages(site(), _branch(name)).branch_page())


@pages.get("/branches/<name>/trends/<case>.html")
def trend(name: str, case: str) -> Response:
    found = BranchPages(site(), _branch(name))
    return _sent(found.trend_page(first(c for c in found.trends if paths.slug(c) == case)))


def make_app(live: LiveSite, hosts: Collection[str] | None) -> flask.Flask:
    """It answers to `hosts` alone, if given: a page elsewhere can aim its own name at loopback."""
    app = flask.Flask(__name__, static_folder=ASSETS, static_url_path="/assets")
    app.register_blueprint(pages)
    app.register_blueprint(api, url_prefix="/api")

    @app.before_request
    def prepare() -> Response | None:
        flask.g.live, flask.g.site = live, live.current()
        if hosts is None or urlsplit(f"//{flask.request.host}").hostname in hosts:
            return None
        return flask.Response("unknown host name; see --allow-host\n", 403, mimetype="text/plain")

    @app.after_request
    def restrict(response: flask.Response) -> flask.Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(HTTPException)
    @app.errorhandler(InputError)
    def explain(error: HTTPException | InputError) -> Any:
        if isinstance(error, InputError):
            status, title, cause = 422, "This page cannot be shown", str(error)
        else:
            status, title, cause = error.code or 500, error.name, error.description or ""
        if status == 404:
            cause = "The archive has no such page. It may have been pruned, or its command killed."
        if flask.request.path.startswith("/api/") or "site" not in flask.g:
            return {"error": cause}, status
        return _sent(entries.problem_page(site(), flask.request.path[1:], cause, title), status)

    return app


def serve(
    archive: Archive, host: str, port: int, names: Collection[str], ready: Callable[[str], None]
) -> None:
    """Until it is interrupted. `ready` gets the address."""
    live = LiveSite(archive)
    live.warm_up()
    hosts = {*_LOOPBACK_NAMES, host, *map(str.lower, names)}
    app = make_app(live, hosts if names or is_loopback(host) else None)
    address = "127.0.0.1" if host == "localhost" else host
    try:
        server: Any = create_server(app, host=address, port=port, ident="faultfarm")
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot listen on {host}, port {port}: {cause}") from None
    threading.Thread(target=live.watch, daemon=True).start()
    port = getattr(server, "effective_port", port)
    ready(f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/")
    server.run()
