"""Find the first error in a failed build, and whose fault it is."""

import re
from pathlib import Path

from faultfarm.errors import CompileError, FarmError

_HOST_TROUBLE = re.compile(
    r"No space left on device|Disk quota exceeded|File size limit exceeded|File too large"
    r"|Killed signal terminated|\] Killed|out of memory allocating|virtual memory exhausted"
    r"|Cannot allocate memory|internal compiler error|ccache: error|Read-only file system"
    r"|\] Error 137$"
    r"|fatal error: (?:openssl/\w+|g?elf|libelf|stdio|zlib)\.h: No such file"
)
_ERROR = re.compile(
    r"\b(?:fatal )?error: |: Error: |undefined reference to|multiple definition of|^ERROR: "
    r"|: syntax error|can't open file|\*\*\* (?!\[)"
)
# Makefiles try tools that they can do without, so this alone stops no build.
_NOT_FOUND = re.compile(r"(\S+): (?:command )?not found$")
_QUOTED_SOURCE = re.compile(r" +\d* \| ")


def diagnose(log: str, checkout: Path) -> CompileError | FarmError:
    lines = log.replace(f"{checkout}/", "").splitlines()
    said = [line for line in lines if not _QUOTED_SOURCE.match(line)]
    trouble = [line for line in said if _HOST_TROUBLE.search(line) and "warning: " not in line]
    if not trouble and (absent := _absent_tool(said)):
        trouble = [absent]
    if trouble:
        return FarmError(f"this machine cannot build the kernel: {trouble[0].strip()}")
    for index, line in enumerate(lines):
        if _ERROR.search(line) and not _QUOTED_SOURCE.match(line):
            quoted = [text for text in lines[index + 1 : index + 3] if _QUOTED_SOURCE.match(text)]
            return CompileError("\n".join([line, *quoted]), log)
    return CompileError("\n".join(lines[-8:]) or "make failed and printed nothing", log)


def _absent_tool(lines: list[str]) -> str | None:
    """The line that names a tool of the host's, if its absence is what stopped make."""
    last = None
    for line in lines:
        last = _NOT_FOUND.search(line) or last
        if line.endswith("] Error 127"):
            is_the_kernels = last and "/" in last[1] and not last[1].startswith("/")
            return None if is_the_kernels else last.string if last else line
    is_explained = any(_ERROR.search(line) or "] Error " in line for line in lines)
    return last.string if last and not is_explained else None
