"""What went into a build, from the records that kbuild and the compiler leave beside each output.

A build tree also holds the outputs of other configs, so make is asked which ones it wanted.
"""

import os
import re
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path

_TARGETS = ".faultfarm-targets"
# Every make reads this first, and brings it up to date once it has read all the other makefiles.
_HOOK = """\
.PHONY: faultfarm-targets
{folder}/hook.mk: faultfarm-targets
faultfarm-targets:
\t@$(file >$(shell mktemp {folder}/list.XXXXXXXX),$(CURDIR) $(abspath $(targets) $(obj-y)))
"""
_PLACE = re.compile(r"([^\s:]+):\d+(?::\d+)?[:,](?: (warning|note): )?", re.IGNORECASE)


def start_listing_targets(tree: Path) -> dict[str, str]:
    """The environment under which each make lists its targets."""
    folder = tree / _TARGETS
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    (folder / "hook.mk").write_text(_HOOK.format(folder=folder))
    return {"MAKEFILES": str(folder / "hook.mk")}


def outputs(tree: Path) -> Iterator[Path]:
    for folder, folders, names in os.walk(tree):
        folders[:] = [name for name in folders if name != _TARGETS]
        yield from (Path(folder, name) for name in names if not name.startswith(".faultfarm-"))


def inputs_of(tree: Path, checkout: Path) -> set[str]:
    """The source files that the last build's outputs were made from."""
    lines: dict[str, set[bytes]] = {}  # by the folder that make ran in
    for record, folder in _wanted(tree, checkout, (".cmd", ".d")):
        lines.setdefault(folder, set()).update(record.read_bytes().splitlines())
    return {name for f, found in lines.items() for name in named_in(found, Path(f), checkout)}


def named_in(lines: Collection[bytes], folder: Path, top: Path) -> set[str]:
    """The files under `top` that a dependency list names, and those that they are links to."""
    words = {word for line in lines if b" := " not in line for word in line.split()}
    words |= {line.split()[-1] for line in lines if line.startswith(b"source_")}
    paths = {
        os.path.normpath(folder / os.fsdecode(w)) for w in words if b"include/config/" not in w
    }
    paths |= {os.path.realpath(path) for path in paths}
    return {path.removeprefix(f"{top}/") for path in paths if path.startswith(f"{top}/")}


def warnings_of(tree: Path, checkout: Path) -> dict[str, list[str]]:
    """Each warning, with the files that it is about, even if its object was up to date."""
    found: dict[str, set[str]] = {}
    for record, _ in _wanted(tree, checkout, (".warnings",)):
        files: set[str] = set()  # of the warning that is being read
        inliners: set[str] = set()  # named before the warning that they belong to
        for line in record.read_text(errors="replace").replace(f"{checkout}/", "").splitlines():
            if (place := _PLACE.match(line)) and place[2]:
                if place[2] != "note":
                    files = found.setdefault(line, set())
                files |= {os.path.normpath(place[1]), *inliners}
                inliners = set()
            elif "inlined from" in line and (place := _PLACE.search(line)):
                inliners.add(os.path.normpath(place[1]))
    return {text: sorted(found[text]) for text in sorted(found)}


def remove_users(tree: Path, gone: set[Path]) -> None:
    """Remove the outputs that were made from these files."""
    names, paths = {os.fsencode(path.name) for path in gone}, set(map(str, gone))
    is_gone: dict[bytes, bool] = {}
    for record in (p for p in list(outputs(tree)) if gone and p.name.endswith((".cmd", ".d"))):
        words = set(record.read_bytes().split())
        for word in words - is_gone.keys():
            may_be = word.rpartition(b"/")[2] in names
            is_gone[word] = may_be and os.path.normpath(tree / os.fsdecode(word)) in paths
        if any(map(is_gone.get, words)):
            _target_of(record).unlink(missing_ok=True)


def _wanted(tree: Path, checkout: Path, suffixes: tuple[str, ...]) -> Iterator[tuple[Path, str]]:
    """Each record of the last build, and the folder that its file names start from."""
    folders: dict[str, str] = {}
    for listing in (tree / _TARGETS).glob("list.*"):
        folder, *targets = os.fsdecode(listing.read_bytes()).split() or [""]
        folders |= dict.fromkeys(targets, folder)
    for record in (path for path in outputs(tree) if path.name.endswith(suffixes)):
        if not folders:  # a makefile that keeps no list builds all that it has rules for
            yield record, str(checkout)
        elif (target := _target_of(record)).exists() and str(target) in folders:
            yield record, folders[str(target)]
        elif record.parent == tree / "scripts/kconfig":  # which has made the config
            yield record, str(tree)


def _target_of(record: Path) -> Path:
    return record.with_name(record.stem.removeprefix("." * (record.suffix == ".cmd")) or "_")
