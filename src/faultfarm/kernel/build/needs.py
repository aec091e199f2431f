"""The options that would get a file compiled, read from the kernel's makefiles."""

import functools
import re
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

from faultfarm.kernel.source.store import Store
from faultfarm.kernel.variants import ARCHES, find_arch

Configs = Mapping[str, Mapping[str, str]]  # by architecture

_SELFTESTS = re.compile(r"tools/testing/selftests/([\w-]+)/")
_LIST = re.compile(r"\s*([\w-]+?)-(y|objs|\$.*?\))\s*[+:]?=(.*)")
_OPTION = re.compile(r"CONFIG_\w+")
_IF_ON = re.compile(r"ifdef|ifeq\s*\(.*,\s*y\s*\)|ifneq\s*\((?:\s*,.*|.*,\s*)\)")
_MAX_INCLUDERS = 20


def options_to_build(tree: str, name: str, configs: Configs) -> list[str]:
    """Options of the command line; none if they cannot be told."""
    path = PurePosixPath(name)
    if collection := _SELFTESTS.match(name):
        return [f"--suite kselftest:{collection[1]}"]
    if path.parts[0] == "arch":
        owners = [arch.name for arch in ARCHES.values() if arch.folder == path.parts[1]]
        configs = {key: configs[key] for key in configs if find_arch(key).base in owners}
        if not configs:
            return [f"--arch {owner}" for owner in owners]
    own = [] if path.suffix == ".h" else _options_of(tree, name, configs)
    return own or _for_includers(tree, path, configs)


def _options_of(tree: str, source: str, configs: Configs) -> list[str]:
    needed = dict.fromkeys(_guards(tree, PurePosixPath(source).with_suffix(".o")))
    lacking = ([name for name in needed if config.get(name) != "y"] for config in configs.values())
    return [f"--kconfig {name}=y" for name in min(lacking, key=len, default=[])]


def _guards(tree: str, path: PurePosixPath) -> Iterator[str]:
    """Those on the object and on each folder above it, the outermost first."""
    for step in [*reversed(path.parents[:-1]), path]:
        for folder in step.parents:  # a makefile may reach several folders down
            word = str(step.relative_to(folder)) + "/" * (step != path)
            if (found := _guards_in(_makefile(tree, folder), word)) is not None:
                yield from found
                break


@functools.lru_cache(64)
def _makefile(tree: str, folder: PurePosixPath) -> str:
    return "\n".join(
        Store().read(tree, str(folder / name)) or "" for name in ("Kbuild", "Makefile")
    )


def _guards_in(makefile: str, word: str, *, is_part: bool = False) -> list[str] | None:
    """None if the makefile does not list the word."""
    conditions: list[list[str]] = []
    for line in re.sub(r"#.*", "", makefile).replace("\\\n", " ").splitlines():
        start = line.lstrip()
        if start.startswith(("ifdef", "ifndef", "ifeq", "ifneq")):
            conditions.append(_OPTION.findall(start) if _IF_ON.match(start) else [])
        elif start.startswith(("else", "endif")) and conditions:
            conditions[-1:] = [[]] if start.startswith("else") else []
        elif (listed := _LIST.match(line)) and word in listed[3].split():
            # A part of a composite object, such as ext4-y, needs what the whole needs.
            whole = None if is_part else _guards_in(makefile, f"{listed[1]}.o", is_part=True)
            around = [option for options in conditions for option in options]
            return [*(whole or []), *around, *_OPTION.findall(listed[2])]
    return None


def _for_includers(tree: str, path: PurePosixPath, configs: Configs) -> list[str]:
    """The fewest options that build a C file which includes this one."""
    spelling = re.sub(r"^(?:arch/\w+/)?include/(?:uapi/)?", "", str(path))
    is_local = spelling == str(path)
    pattern = f'"{path.name}"' if is_local else f"<{spelling}>"
    # Nearby first: a search of the whole tree takes seconds.
    for where in [str(path.parent)] if is_local else ["mm", "kernel", "fs", "lib", "."]:
        found = Store().attempt("grep", "-lzF", "-e", pattern, tree, "--", where).stdout
        names = [each.partition(":")[2] for each in found.decode(errors="replace").split("\0")]
        users = [name for name in names if name.endswith(".c") and name != str(path)]
        choices = (_options_of(tree, name, configs) for name in users[:_MAX_INCLUDERS])
        if options := min(filter(None, choices), key=len, default=[]):
            return options
    return []
