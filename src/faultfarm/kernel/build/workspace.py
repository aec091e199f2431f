"""The lasting checkout and build trees of one kernel release line."""

import os
import re
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from faultfarm.errors import FarmError
from faultfarm.kernel.build import stale
from faultfarm.kernel.build.dependencies import start_listing_targets
from faultfarm.kernel.build.diagnose import diagnose
from faultfarm.kernel.source.prepare import Source
from faultfarm.kernel.source.store import Store
from faultfarm.kernel.toolchains import GCC, Toolchain, fingerprint
from faultfarm.kernel.variants import Variant
from faultfarm.system import host, process
from faultfarm.system.cache import digest
from faultfarm.system.locks import locked
from faultfarm.system.paths import cache_dir
from faultfarm.system.refcounted import RefCounted

# -g1 gives traces their files and lines for about 3% more compile time.
KBUILD_FLAGS = ("KCFLAGS=-g1",)
# Linux has no switch that turns lockdep off, and `lockdep.prove_locking=0` leaves most of its cost.
# Compiled into lib/debug_locks.c, this gives any tree the boot argument `debug_locks.enabled=0`.
LOCKDEP_SWITCH = """\
#ifdef CONFIG_LOCKDEP
#include <linux/moduleparam.h>
extern int debug_locks;
module_param_named(enabled, debug_locks, int, 0444);
#endif
"""

_SWITCH_FILE = "lockdep-switch.h"
_SHIMS = Path(__file__).with_name("shims")
_NAMESAKES = "namesakes"
_ENVIRONMENT = {
    # The same input gives the same bytes, so ccache can answer.
    "KBUILD_BUILD_TIMESTAMP": "@0",
    "KBUILD_BUILD_USER": "faultfarm",
    "KBUILD_BUILD_HOST": "faultfarm",
    "KBUILD_BUILD_VERSION": "1",
    # A miss then costs no second run of the preprocessor: a fifth of a cold build.
    "CCACHE_DEPEND": "1",
    # Or files that were just checked out are not cached. Nothing edits them under our lock.
    "CCACHE_SLOPPINESS": "include_file_mtime,include_file_ctime,locale",
}
# Kbuild puts its paths into rules and shell commands unquoted.
_AWKWARD = re.compile(r"""[\s,:=$#%&;|<>()*?[\]'"`\\]""")

_checkout = RefCounted[Path]()


class BuildTree:
    def __init__(
        self,
        checkout: Path,
        path: Path,
        arch: Variant,
        jobs: host.Jobserver,
        toolchain: Toolchain = GCC,
    ) -> None:
        self.toolchain = toolchain
        self.checkout, self.path, self.arch, self._jobs = checkout, path, arch, jobs
        self.regenerated: set[str] = set()  # the names of the files that `regenerate` removed
        self._listing: dict[str, str] = {}

    def list_targets(self) -> None:
        """From now on, for `dependencies.inputs_of`."""
        self._listing = start_listing_targets(self.path)

    def regenerate(self) -> str:
        """Make's output. After a change of config or makefiles, no generated source is trusted."""
        was_prepared = (self.path / "include/config/kernel.release").exists()
        with stale.generating_anew(self.path) as self.regenerated:
            return self.make("prepare") if was_prepared and self.regenerated else ""

    def empty(self) -> None:
        stale.empty(self.path)
        self.regenerated, self._listing = set(), {}

    def make(self, *arguments: str, on_line: Callable[[str], None] = lambda _: None) -> str:
        """Make's output, or the error that it shows."""
        switch = self.path / _SWITCH_FILE
        if not switch.exists() or switch.read_text() != LOCKDEP_SWITCH:
            switch.write_text(LOCKDEP_SWITCH)
        command = [
            "make",
            f"-C{self.checkout}",
            f"O={self.path}",
            f"ARCH={self.arch.kbuild}",
            f"CROSS_COMPILE={self.arch.tool('')}",
            f"CC=ccache {self.toolchain.programs(self.arch)[0]}",
            *self.toolchain.variables(),
            *KBUILD_FLAGS,
            f"CFLAGS_debug_locks.o=-include {_SWITCH_FILE}",
            *arguments,
        ]
        env = {
            **_ENVIRONMENT,
            **self._jobs.environment,
            **self._listing,
            "CCACHE_EXTRAFILES": str(self.checkout.with_name(_NAMESAKES)),
            "PATH": f"{_SHIMS}:{os.environ['PATH']}",
            "FAULTFARM_CCACHE": shutil.which("ccache") or "",
            "CCACHE_DIR": str(cache_dir("ccache")),
            # Or a cache inside someone's repository would take its version from there.
            "GIT_CEILING_DIRECTORIES": str(self.checkout.parent),
        }
        lines = []
        pipe = self._jobs.pipe
        with process.spawn(command, env=env, stderr=subprocess.STDOUT, pass_fds=pipe) as make:
            assert make.stdout
            for line in make.stdout:
                lines.append(line.decode(errors="replace"))
                on_line(lines[-1].strip())
            status = make.wait()
        process.pause()
        if status < 0:
            raise FarmError(f"make was killed by signal {-status}")
        if status:
            raise diagnose("".join(lines), self.checkout)
        return "".join(lines)


def tree_path(source: Source, arch: Variant, name: str, toolchain: Toolchain = GCC) -> Path:
    suffix = f"-{toolchain.name}" * (toolchain is not GCC)
    return cache_dir("trees", source.release_line) / f"{arch.name}-{name}{suffix}"


@contextmanager
def build_tree(
    source: Source, arch: Variant, name: str, toolchain: Toolchain = GCC
) -> Iterator[BuildTree]:
    """A build tree with `source` checked out. Other architectures may build it at the same time."""
    home = cache_dir("trees", source.release_line)
    if awkward := _AWKWARD.search(str(home)):
        raise FarmError(
            f"kbuild cannot work in {home}, because of the {awkward[0]!r}; "
            "set FAULTFARM_CACHE to a path without that character"
        )
    path = tree_path(source, arch, name, toolchain)
    with (
        _checkout.joined(lambda: _checked_out(source.tree, home), (home, source.tree)) as checkout,
        locked(home / f"{path.name}.lock", "the build tree"),
        host.building() as jobs,
        stale.without_stale_outputs(
            path, checkout, source.tree, digest(fingerprint(arch, toolchain), home / _NAMESAKES)
        ),
    ):
        yield BuildTree(checkout, path, arch, jobs, toolchain)


@contextmanager
def _checked_out(tree: str, home: Path) -> Iterator[Path]:
    with locked(home / "lock", "the kernel's checkout"):
        with host.building():  # or it would disturb a guest that is being timed
            _check_out(tree, home)
        yield home / "src"


def _check_out(tree: str, home: Path) -> None:
    stamp, checkout = home / "checked-out", home / "src"
    # With sources from the future, make would configure the kernel again and again, for ever.
    if any(
        p.exists() and stale.is_in_the_future(p.stat().st_mtime_ns)
        for p in (stamp, checkout / "Makefile")
    ):
        stamp.unlink(missing_ok=True)
        shutil.rmtree(checkout, ignore_errors=True)
    # Even if it has this tree already: git then mends a file that was damaged.
    was_whole = stamp.exists() and checkout.exists()
    stamp.unlink(missing_ok=True)
    checkout.mkdir(exist_ok=True)
    (home / "index.lock").unlink(missing_ok=True)
    store = Store(index=home / "index", work_tree=checkout)
    command = ("-c", f"checkout.workers={host.cores()}", "read-tree", "--reset", "-u", tree)
    if store.attempt(*command).returncode:  # the index may be damaged
        (home / "index").unlink(missing_ok=True)
        was_whole = False
        store.git(*command)
    if not was_whole:  # a checkout that was cut short may have left files that git does not know
        store.git("clean", "-fdxq")
    (home / _NAMESAKES).write_text(stale.namesakes(tree))
    stamp.write_text(tree)
