"""The kernel functions by which native/costs.c tells work from what is not counted."""

import re
import struct
from collections.abc import Iterator
from enum import IntFlag, auto

from faultfarm.console.symbols import SymbolTable
from faultfarm.errors import FarmError


class Role(IntFlag):
    """In the plugin's order. Each of the first four lasts from its start to its end on that CPU."""

    TICK = auto()
    TICK_END = auto()
    CHORE = auto()  # a softirq that comes with the time, and not with the work
    CHORE_END = auto()
    IDLE = auto()
    IDLE_END = auto()
    CALLBACKS = auto()  # RCU's. They are work, wherever and whenever they run.
    CALLBACKS_END = auto()
    WAIT = auto()  # its instructions only wait for another CPU
    LOCK = auto()  # its writes are blamed on its caller
    CONTENTS = auto()  # it writes what pages hold, which is the workload's to share or not


_AT_ENTRY = {
    Role.TICK: "hrtimer_interrupt|tick_handle_periodic|tick_nohz_handler",
    Role.TICK_END: "irq_exit|irq_exit_rcu",
    Role.CHORE: "run_timer_softirq|rcu_core(_si)?|sched_balance_softirq|run_rebalance_domains",
    Role.IDLE_END: "schedule_idle",
    Role.CALLBACKS: "rcu_segcblist_extract_done_cbs",
    Role.CALLBACKS_END: "rcu_segcblist_insert_done_cbs",
}
_ANYWHERE = {
    Role.CHORE_END: "handle_softirqs|__do_softirq",
    Role.IDLE: "do_idle|cpu_startup_entry",
    Role.WAIT: r"\w*queued_(spin|read|write)_lock_slowpath|osq_(lock|unlock|wait_next)|__cmpwait\w*"
    "|(rwsem|mutex)_spin_on_owner",
    Role.LOCK: r"(do)?_raw_(spin|read|write)_\w+|(down|up)_(read|write)\w*|downgrade_write"
    r"|mutex_(lock|trylock|unlock)\w*|lockref_\w+",
    Role.CONTENTS: r"_*(pi_)?(clear|copy)_(user_)?pages?(_\w+)?|copypage_\w+|copy_mc_\w+"
    r"|rep_(movs|stos)_alternative|__arch_(copy_(to|from)|clear)_user|__copy_tofrom_user\w*",
}
_NEEDED = (Role.TICK, Role.TICK_END, Role.IDLE, Role.IDLE_END, Role.CHORE_END)
# ppc64le enters a function at its start from afar, and two instructions further from nearby.
_ENTRY_BYTES = 12
_RANGE = struct.Struct("=QII")  # as in native/blocks.h


def role_ranges(table: SymbolTable) -> bytes:
    found = list(_ranges(table))
    if lacking := [role for role in _NEEDED if all(role != each for *_, each in found)]:
        names = (_AT_ENTRY | _ANYWHERE)[lacking[0]].replace("|", " or ")
        raise FarmError(f"costs cannot be counted in a kernel that has no function {names}")
    return b"".join(_RANGE.pack(*each) for each in found)


def _ranges(table: SymbolTable) -> Iterator[tuple[int, int, Role]]:
    roles = _AT_ENTRY | _ANYWHERE
    pattern = re.compile("|".join(f"(?P<{role.name}>{names})" for role, names in roles.items()))
    for symbol in table.functions:
        name, _, suffix = symbol.name.partition(".")
        if match := pattern.fullmatch(name):
            role = Role[match.lastgroup or ""]
            if role in _ANYWHERE:
                yield symbol.start, symbol.size, role
            elif "cold" not in suffix:
                yield symbol.start, min(symbol.size, _ENTRY_BYTES), role
