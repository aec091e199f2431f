"""The catalog of an archive that is changing."""

import threading
import time
from contextlib import suppress

from faultfarm.archive.folders import Archive
from faultfarm.archive.index.catalog import Catalog
from faultfarm.archive.index.database import IndexDatabase, stamp_of
from faultfarm.errors import FaultfarmError
from faultfarm.site.context import Site
from faultfarm.site.home import broken_branches, slower_branches

WATCH_SECONDS = 1
RESCAN_SECONDS = 30  # only this finds a file that was changed in its folder


class LiveSite:
    def __init__(self, archive: Archive) -> None:
        self._store, self._lock = IndexDatabase(archive), threading.Lock()
        self._site = Site(Catalog(self._store))
        self._seen: list[str] = []
        self.current()

    def current(self, *, rescan: bool = False) -> Site:
        """Unless something has come or gone, this costs a few system calls."""
        if rescan or self._signs() != self._seen:
            with self._lock:
                signs = self._signs()
                if (rescan or signs != self._seen) and self._store.refresh():
                    self._site = Site(Catalog(self._store))
                self._seen = signs
        return self._site

    def _signs(self) -> list[str]:
        collections = self._store.archive.collections
        changing = [
            collections[entry_summary.collection].document(entry_summary.id)
            for entry_summary in self._site.catalog.unsettled
        ]
        return list(
            map(stamp_of, [*(collection.path for collection in collections.values()), *changing])
        )

    def warm_up(self, *, rescan: bool = False) -> None:
        """Do now what the next visitor would have to wait for."""
        catalog = self.current(rescan=rescan).catalog
        broken_branches(catalog)
        slower_branches(catalog)

    def watch(self) -> None:
        scanned = time.monotonic()
        while True:
            time.sleep(WATCH_SECONDS)
            if is_due := time.monotonic() - scanned > RESCAN_SECONDS:
                scanned = time.monotonic()
            with suppress(OSError, FaultfarmError):  # a request will meet it too, and report it
                self.warm_up(rescan=is_due)
