"""Find the first error in a failed build, and whose fault it is."""

import re
from pathlib import Path

from faultfarm.errors import CompileError, FarmError

_HOST_TROUBLE = re.compile(
    r"No space left on device|Disk quota exceeded|File size limit exceeded|File too large"
    r"|Killed signal terminated|\] Killed|out of memory allocating|virtual memory exhausted"
    r"|Cannot allocate memory|internal compiler error|ccache: error|Read-only file system"
    r"|(?:: not found|: command not found|\] Error 127)$"
    r"|fatal error: (?:openssl/\w+|g?elf|libelf|stdio|zlib)\.h: No such file"
)
_ERROR = re.compile(
    r"\b(?:fatal )?error: |: Error: |undefined reference to|multiple definition of|^ERROR: "
    r"|: syntax error|can't open file|\*\*\* (?!\[)"
)
_QUOTED_SOURCE = re.compile(r" +\d* \| ")


def diagnose(log: str, checkout: Path) -> CompileError | FarmError:
    lines = log.replace(f"{checkout}/", "").splitlines()
    for line in lines:
        if _HOST_TROUBLE.search(line) and not _QUOTED_SOURCE.match(line):
            return FarmError(f"this machine cannot build the kernel: {line.strip()}")
    for index, line in enumerate(lines):
        if _ERROR.search(line):
            quoted = [text for text in lines[index + 1 : index + 3] if _QUOTED_SOURCE.match(text)]
            return CompileError("\n".join([line, *quoted]), log)
    return CompileError("\n".join(lines[-8:]) or "make failed and printed nothing", log)
