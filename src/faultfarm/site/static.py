"""Write the site into a folder. Only what has changed since the last time is written again."""

import json
import multiprocessing
import os
import shutil
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from faultfarm.archive.folders import Archive
from faultfarm.archive.index.catalog import Catalog
from faultfarm.archive.index.database import IndexDatabase
from faultfarm.errors import FarmError, InputError
from faultfarm.site import entries, paths
from faultfarm.site.context import Site
from faultfarm.site.render import Page
from faultfarm.site.units import Copy, Unit, units
from faultfarm.system import host
from faultfarm.system.cache import digest
from faultfarm.system.files import replace_file
from faultfarm.system.locks import locked

MANIFEST = ".faultfarm-site.json"
MAX_WORKERS = 2  # a new run's pages, and its branch's


class _Done(NamedTuple):
    pages: int
    problem: str | None = None


@dataclass
class Written:
    runs: int
    pages: int
    unreadable: list[str]


def write_site(archive: Archive, out: Path, newest_in_full: int) -> Written:
    _check(archive, out)
    with locked(out / f"{MANIFEST}.lock"):
        store = IndexDatabase(archive)
        store.refresh()
        catalog, manifest = Catalog(store), _read_manifest(out)
        # Pages that a run has once had stay, so that links to them keep working.
        newest = list(catalog.summaries)[::-1][:newest_in_full]
        in_full = {*manifest["in_full"], *newest} & catalog.summaries.keys()
        writer = _Writer(Site(catalog, in_full), out, manifest["units"])
        if manifest["code"] != (code := _code_stamp()):
            writer.stamps.update(dict.fromkeys(writer.stamps))
        manifest |= {"code": code, "in_full": sorted(in_full)}
        try:
            writer.write_all()
        finally:
            replace_file(out / MANIFEST, json.dumps(manifest))
    return Written(len(catalog.summaries), writer.pages, writer.problems)


def _check(archive: Archive, out: Path) -> None:
    collections = [collection.path.resolve() for collection in archive.collections.values()]
    if out.resolve() == archive.root.resolve() or any(
        map(out.resolve().is_relative_to, collections)
    ):
        raise InputError(f"{out} is part of the archive; give another folder as --out")
    ours = [paths.HOME, "assets", "branches", "configs", "crashes", *archive.collections]
    if not (out / MANIFEST).exists() and (taken := [n for n in ours if (out / n).exists()]):
        raise InputError(
            f"{out} already contains {taken[0]}, and is not a site that faultfarm wrote; "
            "give another folder as --out"
        )
    try:
        out.mkdir(parents=True, exist_ok=True)
        (out / MANIFEST).touch()
    except OSError as error:
        raise InputError(f"cannot write a site in {out}: {error.strerror}") from None


def _read_manifest(out: Path) -> dict[str, Any]:
    with suppress(ValueError, KeyError, TypeError):
        kept = json.loads((out / MANIFEST).read_bytes())
        # Units that have gone are removed, so none may lie outside.
        if all(name and name[0] not in "/." and "/.." not in name for name in kept["units"]):
            return {"code": kept["code"], "in_full": kept["in_full"], "units": dict(kept["units"])}
    return {"code": "", "in_full": [], "units": {}}


def _code_stamp() -> str:
    package = Path(__file__).parents[1]
    folders = ("site", "site/templates", "site/assets", "archive/index", "report", "model")
    return digest(*sorted(path for name in folders for path in package.glob(f"{name}/*.*")))


_worker: tuple["_Writer", Iterator[Unit]]


def _start_worker(writer: "_Writer", site: Site) -> None:
    global _worker
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent shuts the pool down
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    site.catalog.store.reconnect()
    _worker = writer, units(site)


def _exit_with_parent() -> None:
    """After a kill, an idle worker would otherwise keep the site's lock for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run_job(path: str) -> _Done:
    """A unit cannot be pickled, so the worker finds it again. Jobs come in the order of `units`."""
    writer, remaining = _worker
    return writer.write(next(unit for unit in remaining if unit.path == path))


class _Writer:
    def __init__(self, site: Site, out: Path, stamps: dict[str, str | None]) -> None:
        self.stamps, self.pages = stamps, 0
        self.problems = [entry_summary.title for entry_summary in site.catalog.unreadable]
        self._site, self._out = site, out

    def write_all(self) -> None:
        gone = set(self.stamps)
        count, fork = min(host.cores(), MAX_WORKERS), multiprocessing.get_context("fork")
        pool = ProcessPoolExecutor(count, fork, partial(_start_worker, self, self._site))
        jobs: list[tuple[Unit, Future[_Done]]] = []
        try:
            for unit in units(self._site):
                gone.discard(unit.path)
                if unit.path == paths.HOME:  # after what it links to
                    for other, job in jobs:
                        self._note(other, job.result())
                if self._is_current(unit):
                    continue
                self.stamps[unit.path] = None
                # Forked workers have the whole catalog, and write while the rest is checked.
                if unit.is_large and self._site.catalog.store.is_shared:
                    jobs.append((unit, pool.submit(_run_job, unit.path)))
                else:
                    self._note(unit, self.write(unit))
        except BrokenProcessPool:
            raise FarmError("a process that was writing pages has died") from None
        finally:
            pool.shutdown(cancel_futures=True)
        for name in gone:
            path = self._out / name
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
            del self.stamps[name]

    def _is_current(self, unit: Unit) -> bool:
        is_same = unit.stamp and self.stamps.get(unit.path) == unit.stamp
        return bool(is_same) and os.access(f"{self._out}/{unit.path}", os.F_OK)

    def _note(self, unit: Unit, done: _Done) -> None:
        self.pages += done.pages
        if done.problem is None:
            self.stamps[unit.path] = unit.stamp
        else:
            self.problems.append(f"{unit.path}: {done.problem}")

    def write(self, unit: Unit) -> _Done:
        folder, pages = self._out / unit.path, 0
        # A run's own page is a unit of its own, which another process may be writing.
        stale = {p for p in folder.rglob("*") if not p.is_dir() and "index.html" not in p.name}
        try:
            for item in unit.contents():
                stale.discard(self._put(item))
                pages += isinstance(item, Page)
        except (InputError, ArithmeticError, ValueError) as error:
            page = unit.path if unit.path.endswith(".html") else f"{unit.path}/index.html"
            if not unit.path.endswith(".js"):
                self._put(entries.problem_page(self._site, page, str(error)))
            return _Done(pages, str(error))
        for path in stale:
            path.unlink()
        return _Done(pages)

    def _put(self, item: Page | Copy) -> Path:
        path = self._out / item.path
        if not path.parent.is_dir():
            path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(item, Page):
            replace_file(path, item.text, durable=False)
            return path
        path.unlink(missing_ok=True)
        try:
            os.link(item.source, path)  # the archive's files never change
        except OSError:
            shutil.copyfile(item.source, path)
        return path
