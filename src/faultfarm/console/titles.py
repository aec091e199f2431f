"""A title for each crash that is the same for the same bug, across boots and builds."""

import itertools
import re
from collections.abc import Sequence

from faultfarm.console.reports import Report
from faultfarm.console.stacks import CALL_TRACE
from faultfarm.console.symbols import plain_name
from faultfarm.model import Stack

# Code that reports or detects a bug, or is only its bystander
_INNOCENT = re.compile(
    r"_*(?:dump_|show_|print_|warn|report_|panic|die\b|bug_handler|kasan_|asan_|ubsan_|check_"
    r"|lock_(?:acquire|release|contended|is_held)|lockdep_|validate_chain|mark_(?:lock|usage)"
    r"|register_lock_class|might_|schedule|switch_to|io_schedule|preempt_|raw_(?:spin|read|write)_"
    r"|do_raw_|mutex_(?:lock|unlock)|rwsem_|down_|up_(?:read|write)|wait_for_|list_\w+_valid"
    r"|bad_page|free_\w+_is_bad|free_(?:unref|tail|pages)|(?:pi_)?mem(?:cpy|set|move)"
    r"|page_table_check|kfree|kmem_cache_free|slab_|object_err)"
)
_SYSTEM_CALL = re.compile(r"(?:__(?:x64|arm64|se|do)_|k)?sys_(\w+)")
_PAGE_FAULT = re.compile(r"_*(?:handle_mm_fault|do_page_fault|do_user_addr_fault|exc_page_fault)")
_ENTRY = re.compile(
    r"kthread|ret_from_|start_kernel_thread|worker_thread|process_(?:one_work|scheduled_works)"
    r"|do_one_initcall|smpboot_thread_fn|system_call_exception"
)
_IDLE = re.compile(r"do_idle|cpu_startup_entry")
# A CPU in these waits for the one that is really stuck.
_WAITING = re.compile(
    r"smp_call_function|_*(?:pv_|native_)?queued_\w+_slowpath|sysrq|multi_cpu_stop"
)


def title_of(report: Report, stacks: Sequence[Stack]) -> str:
    if report.kind in ("panic", "accounting"):
        return report.headline  # found far from its cause, or named by its message
    if report.kind in ("stall", "hang", "timeout"):
        where = _stuck_in(stacks)
    else:
        where = _named_in(report.lines[0]) or _guilty(stacks)
        # Which of a system call's wrappers holds its body depends on the compiler.
        if call := _SYSTEM_CALL.fullmatch(where or ""):
            where = f"{call[1]}()"
    return f"{report.headline} in {where}" if where else report.headline


def _named_in(headline: str) -> str | None:
    match = re.search(r"([A-Za-z_][\w.]*)\+0x", headline)
    return plain_name(match[1]) if match and not _INNOCENT.match(match[1]) else None


def _functions(stack: Stack) -> list[str]:
    # Inlined functions are left out, so that a log without its vmlinux gets the same title.
    return [frame.function for frame in stack.frames if not frame.inlined]


def _guilty(stacks: Sequence[Stack]) -> str | None:
    trace = next((_functions(stack) for stack in stacks if stack.label == CALL_TRACE), [])
    return next((function for function in trace if not _INNOCENT.match(function)), None)


def _stuck_in(stacks: Sequence[Stack]) -> str | None:
    """A spinning CPU is caught at a different place each time, but it came in by one door."""
    from_outside = [stack for stack in stacks if stack.label.startswith("CPU")]
    for group in (from_outside, stacks):
        busy = [names for names in map(_functions, group) if not any(map(_IDLE.match, names))]
        culprits = [names for names in busy if not any(map(_WAITING.search, names))]
        if doors := sorted(filter(None, map(_door, culprits))):
            return doors[0]
    return None


def _door(functions: list[str]) -> str | None:
    for function in functions:
        if call := _SYSTEM_CALL.fullmatch(function):
            return f"{call[1]}()"
    if any(map(_PAGE_FAULT.match, functions)):
        return "a page fault"
    for inner, outer in itertools.pairwise(functions):
        if _ENTRY.match(outer):
            return inner
    return None
