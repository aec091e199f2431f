"""From the blocks that ran to source lines, through native/lines.c."""

import functools
import posixpath
import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import IO

from faultfarm.errors import FarmError
from faultfarm.instruments.base import FileLines, SourceLines
from faultfarm.kernel.build.kernel import Kernel
from faultfarm.system import native, process

_CHECKOUT = re.compile(r"(?:.*/trees/[\d.]+|\.\.)/src/(.+)")
_SYSTEM_CALL = re.compile(r"__\w+?_((?:compat_)?sys_\w+)")  # SYSCALL_DEFINE makes several


def line_reader() -> Path:
    return native.compiled("lines", "-ldw")


def _command(kernel: Kernel, blocks: Path | str, files: Collection[str] | None) -> list[Path | str]:
    names = sorted({posixpath.basename(name) for name in files or ()})
    return [line_reader(), kernel.folder / "vmlinux", blocks, *names]


def write_ranges(kernel: Kernel, files: Collection[str], out: IO[bytes]) -> bool:
    """The addresses of these files' code, for the plugin. False if that fails."""
    return not process.attempt(_command(kernel, "-", files), stdout=out).returncode


def read_lines(
    kernel: Kernel, blocks: Path, parts: Sequence[str], files: Collection[str] | None
) -> SourceLines:
    """`parts` names the boot and then each case. Without `files`, every file is read."""
    with process.spawn(_command(kernel, blocks, files)) as reader:
        assert reader.stdout and reader.stderr
        masks, functions = _parse(reader.stdout)
        complaint, status = reader.stderr.read().decode(errors="replace"), reader.wait()
    process.pause()
    if status:
        raise FarmError(complaint.strip().removeprefix("lines: ") or f"lines ended with {status}")

    @functools.cache
    def cases_in(mask: int) -> frozenset[str]:
        # The guest may have begun a case that the host did not stay to read of.
        return frozenset(part for bit, part in enumerate(parts) if mask >> bit & 1)

    return {
        name: FileLines({line: cases_in(mask) for line, mask in lines.items()}, functions[name])
        for name, lines in masks.items()
        if lines and name and (files is None or name in files)
    }


def _parse(output: Iterable[bytes]) -> tuple[dict[str, dict[int, int]], dict[str, dict[int, str]]]:
    """By file and then by line. What is not in the source tree goes under the name ""."""
    masks: dict[str, dict[int, int]] = {}
    functions: dict[str, dict[int, str]] = {}
    names: dict[bytes, str] = {}
    for row in output:
        kind, file, rest = row.rstrip(b"\n").split(b" ", 2)
        if kind == b"F":
            path = _CHECKOUT.fullmatch(posixpath.normpath(rest.decode(errors="replace")))
            names[file] = path[1] if path else ""
            masks.setdefault(names[file], {})
            functions.setdefault(names[file], {})
            continue
        number, value = rest.split(b" ", 1)
        line = int(number)
        if kind == b"L":
            lines = masks[names[file]]
            lines[line] = lines.get(line, 0) | int(value, 16)
        else:
            function = value.decode(errors="replace")
            call = _SYSTEM_CALL.fullmatch(function)
            functions[names[file]].setdefault(line, call[1] if call else function)
    return masks, functions
