"""Cross-build one collection of the kernel's own selftests from the tree under test."""

import json
import re
import shutil
import subprocess
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from faultfarm.errors import FarmError, InputError
from faultfarm.kernel import toolchains
from faultfarm.kernel.build.dependencies import named_in
from faultfarm.kernel.build.diagnose import diagnose
from faultfarm.kernel.build.uapi import headers_key, install_headers
from faultfarm.kernel.source.prepare import Source
from faultfarm.kernel.source.store import Store
from faultfarm.kernel.variants import Variant
from faultfarm.model.progress import Progress
from faultfarm.system import debian, host, process
from faultfarm.system.cache import checked, digest, scratch

_SELFTESTS = "tools/testing/selftests/"
_COMPLAINT = re.compile(r"^(?:\S*/)?([^\s/:]+):\d+:\d+: (?:warning|(?:fatal )?error): .*", re.M)
_LIBRARIES = ("libnuma-dev", "libcap-dev", "liburing-dev")
_FORMER_NAMES = {"mm": "vm"}  # until Linux 6.3
_LIST_TARGETS = (
    "faultfarm-list:\n"
    "\t@echo tests: $(notdir $(TEST_GEN_PROGS) $(TEST_CUSTOM_PROGS) $(TEST_PROGS))\n"
    "\t@echo generated: $(notdir $(TEST_GEN_FILES))\n"
    "\t@echo others: $(TEST_GEN_PROGS_EXTENDED) $(TEST_PROGS_EXTENDED) $(TEST_FILES)\n"
)


@dataclass(frozen=True)
class Selftests:
    collection: str
    folder: Path  # its contents go to the guest
    tests: list[str]  # what kselftest's own runner would start
    generated: list[str]  # further programs, which the collection's scripts would start
    errors: dict[str, str]  # why a program did not build
    log: Path
    inputs: Sequence[str] = ()  # the source files that were compiled

    def complaints_about(self, files: Collection[str]) -> list[str]:
        """The compiler's warnings and errors. It names a collection's files from their folder."""
        ends = {name.rpartition("/")[2] for name in files if name.startswith(_SELFTESTS)}
        said = _COMPLAINT.finditer(self.log.read_text(errors="replace")) if ends else ()
        return list(dict.fromkeys(line[0] for line in said if line[1] in ends))


def collection_path(source: Source, collection: str) -> str:
    for name in (collection, _FORMER_NAMES.get(collection, collection)):
        path = _SELFTESTS + name
        if Store().listing(source.tree, [f"{path}/Makefile"]):
            return path
    raise InputError(f"this kernel has no selftest collection {collection!r}")


def build_selftests(
    source: Source, collection: str, arch: Variant, progress: Progress
) -> Selftests:
    path = collection_path(source, collection)
    # The build sees these and nothing else, so a change elsewhere cannot make it stale.
    visible = Store().listing(
        source.tree,
        ["tools", "scripts", "include/uapi", "include/vdso", "mm/gup_test.h", "Makefile"],
    )

    def fill(entry: Path) -> None:
        libraries = debian.unpacked(arch.debian, _LIBRARIES)
        with scratch() as top:
            progress.doing(arch.name, f"building the {collection} selftests")
            shutil.copytree(install_headers(source, arch), top / "usr/include")
            with host.reserve(host.cores()):
                Store().export(source.tree, list(visible), top)
                _build(top, top / path, _compiler(arch, libraries, top), arch, entry)

    headers = headers_key(source, arch)
    key = digest(path, arch.name, visible, headers, toolchains.fingerprint(arch), Path(__file__))
    entry = checked("selftests", key, fill)
    listed = json.loads((entry / "programs.json").read_text())
    return Selftests(collection, entry / "files", **listed, log=entry / "build.log")


def _compiler(arch: Variant, libraries: Path, top: Path) -> Path:
    """A wrapper, because many of the Makefiles overwrite CFLAGS and LDFLAGS."""
    search = top / "libraries"
    search.mkdir()
    for name in ("numa", "cap", "uring"):
        shutil.copy(next(libraries.rglob(f"lib{name}.a")), search)
    wrapper = top / "cc"
    wrapper.write_text(
        f"#!/bin/sh\nexport DEPENDENCIES_OUTPUT={top}/read.$$\n"
        f'{arch.tool("gcc")} "$@" -static -s -L{search} -idirafter {libraries}/usr/include '
        '|| { rm -f "$DEPENDENCIES_OUTPUT"; exit 1; }\n'
    )
    wrapper.chmod(0o755)
    return wrapper


def _build(top: Path, folder: Path, compiler: Path, arch: Variant, entry: Path) -> None:
    make: list[str | Path] = [
        "make",
        "-C",
        folder,
        f"ARCH={arch.kbuild}",
        f"CROSS_COMPILE={arch.tool('')}",
        f"CC={compiler}",
        f"MACHINE={arch.base.removesuffix('le')}",  # as Linux 6.1 spells ARCH here
        f"KHDR_INCLUDES=-isystem {top}/usr/include",
    ]
    done = process.attempt([*make, "-k", "-Otarget", f"-j{host.cores()}"], stderr=subprocess.STDOUT)
    log = done.stdout.decode(errors="replace").replace(f"{top}/", "")
    if done.returncode and isinstance(trouble := diagnose(log, top), FarmError):
        raise trouble
    (top / "list.mk").write_text(_LIST_TARGETS)
    output = process.run([*make, "-s", "-f", "Makefile", "-f", top / "list.mk", "faultfarm-list"])
    names = {
        kind: words.split()
        for kind, words in re.findall(r"^(tests|generated|others):(.*)", output, re.MULTILINE)
    }
    programs = names["tests"] + names["generated"]
    (entry / "files").mkdir()
    for name in programs + names.pop("others"):
        if (folder / name).is_file():
            shutil.copy(folder / name, entry / "files")
    errors = {name: _why_not(name, log, top) for name in programs if not (folder / name).exists()}
    read = [line for record in top.glob("read.*") for line in record.read_bytes().splitlines()]
    inputs = sorted(named_in(read, folder, top))
    (entry / "programs.json").write_text(json.dumps({**names, "errors": errors, "inputs": inputs}))
    (entry / "build.log").write_text(log)


def _why_not(program: str, log: str, top: Path) -> str:
    """The first error after the command that was to build the program."""
    start = re.search(rf"^ *CC +{re.escape(program)}$|-o \S*/{re.escape(program)}\b", log, re.M)
    return str(diagnose(log[start.end() if start else 0 :], top)).splitlines()[0]
