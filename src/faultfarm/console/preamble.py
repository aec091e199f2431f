"""What the kernel prints before a report's headline: a dump, "cut here", a message."""

import re
from collections.abc import Sequence

from faultfarm.console.headlines import CUT_HERE
from faultfarm.console.lines import Line

MAX_LINES = 100  # page_owner adds two stack traces to a dump
MAX_DETAILS = 30
_MAX_STRANGERS = 3  # lines in a row, from other CPUs
_MAX_MESSAGE_LINES = 20  # between "cut here" and the headline

_PAGE_DUMP = re.compile(r"page:\S* (?:refcount:|count:|is uninitialized)")
_CAUSE = "page dumped because: "
_START = re.compile(
    rf"{_PAGE_DUMP.pattern}|{_CAUSE}|vma \S+ start |mm \S+ (?:task_size|mmap) |vmg \S+ "
    r"|issue in |tree range: |map_count \d+ vma iterator|list_(?:add|del) (?:corruption|double)"
    r"|usercopy: Kernel memory |(?:\w+: )?detected buffer overflow|[kK]ernel tried to execute "
    r"|unable to execute userspace code|Kernel attempted to \w+ user page|Unexpected kernel BRK"
)
_FRAME = re.compile(r"\s*[\w.]{1,128}\+0x[0-9a-f]+/0x")
_DUMP_BODY = re.compile(
    r"head:|memcg:|page->mem_cgroup|(?:anon |ksm |def_)?flags: |page_type: |raw: |aops:|\w+_aops "
    r"|page_owner |page (?:last|has been|does not) |(?:next|prot|pgoff|mmap_base|pgd|hiwater_rss"
    r"|pinned_vm|start_code|start_brk|arg_start|binfmt|ioctx_table|owner|exe_file|refcnt"
    r"|notifier_subscriptions|numa_next_scan|tlb_flush_pending) "
)
_OTHER_REPORT = re.compile(r"Call [tT]race:|CPU: \d")


def preamble_in(recent: Sequence[Line]) -> list[Line]:
    """Those of the lines before a headline that belong to its report."""
    start = len(recent)
    for index in reversed(range(max(0, start - _MAX_MESSAGE_LINES), start)):
        if CUT_HERE in recent[index].text:
            start = index
            break
    strangers = 0
    for index in reversed(range(start)):
        text = recent[index].text.strip()
        if _START.match(text):
            start, strangers = index, 0
        elif _DUMP_BODY.match(text) or _FRAME.match(text):
            strangers = 0
        else:
            strangers += 1
        # An earlier page's dump may be harmless: failed migrations print them.
        if strangers > _MAX_STRANGERS or _PAGE_DUMP.match(text) or _OTHER_REPORT.match(text):
            break
    return list(recent[start:])


def details_of(preamble: Sequence[str], body: Sequence[str]) -> str:
    """The few lines that say what was wrong, to be shown with the trace."""
    lines = [line for line in preamble if line.strip() and CUT_HERE not in line]
    lines = [line for line in lines if not _FRAME.match(line)]
    lines += [line for line in body if line.startswith(_CAUSE)][:1]
    if len(lines) > MAX_DETAILS:
        lines[MAX_DETAILS // 2 : -MAX_DETAILS // 2 + 1] = ["..."]
    return "\n".join(lines)
