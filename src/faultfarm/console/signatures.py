"""The first lines of the kernel's reports of a bug.

What a sound kernel prints under test is not here: OOM kills, failed allocations, a process's
segfault, injected memory failures. Nor is a bare "WARNING:", which firmware prints too.
"""

from typing import NamedTuple


class ReportPattern(NamedTuple):
    kind: str
    title: str  # \1 and \2 come from the line
    word: str  # in every such line; spares the pattern most lines of a large log
    pattern: str  # found anywhere in the line, so after any prefix, unless it starts with ^
    has_culprit: bool = True  # False if the function that noticed it says nothing of the cause


_NULL, _ACCESS = "NULL pointer dereference", "bad kernel access"
_STALL, _PAGE_TABLE = "CPU stall", "corrupt page table"
_LOCKDEP = (
    r"(?:WARNING|\[ INFO|\[ BUG|INFO): (possible (?:circular|recursive|irq) lock[\w ]{1,40}?"
    r"|inconsistent lock state|suspicious RCU usage|bad unlock balance|bad contention"
    r"|held lock freed|lock held when returning to user space|Nested lock was not taken"
    r"|\w{1,16}(?:-READ)?-safe -> \w{1,16}(?:-READ)?-unsafe lock order|Invalid wait context"
    r"|chain_key collision|trying to register non-static key)(?: detected|[!.]| \]|\s*$)"
)
_SANITIZER = r": ([\w -]{1,64}?)(?: in |$)"

# The first match wins.
# fmt: off
_ROWS: list[tuple[str, str, str, str] | tuple[str, str, str, str, bool]] = [
    ("panic", r"panic: \1", "Kernel panic", r"Kernel panic - not syncing: (.*?)(?: \]---)?$"),
    ("panic", "panic", "Kernel panic", r"^Kernel panic - not syncing"),

    ("kasan", r"KASAN: \1", "BUG", r"BUG: KASAN: ([\w -]{1,64}?)(?: in | on |$)"),
    ("sanitizer", r"\1: \2", "BUG", rf"BUG: (KCSAN|KFENCE|KMSAN){_SANITIZER}"),
    ("sanitizer", r"\1: \2", "SAN: ",
        rf"(^K[CM]SAN|UBSAN(?=: .{{1,64}} in \S)|^UBSAN){_SANITIZER}"),
    ("leak", "memory leak", "kmemleak: ", r"kmemleak: [1-9]\d* new suspected memory leak"),
    ("leak", "memory leak", "(size ", r"unreferenced object (?:\(percpu\) )?0x\w+ \(size \d+\)"),
    ("bug", "kmemleak: bad object", "kmemleak: ",
        r"kmemleak: (?:Cannot insert 0x|Found object by alias|Trying to color unknown object)"),

    ("stall", _STALL, "BUG", r"^(?:watchdog: )?BUG: soft lockup|BUG: soft lockup - CPU#\d"),
    ("stall", _STALL, "LOCKUP", r"[wW]atchdog.{0,64} [hH]ard LOCKUP"),
    ("stall", _STALL, "INFO: ", r"INFO: rcu_\w+ (?:self-)?detected (?:expedited )?stall"),
    ("stall", _STALL, "CSD lock", r"csd: \w+ non-responsive CSD lock"),
    ("hung-task", "hung task", "INFO: ",
        r"INFO: task .{1,64} (?:blocked (?:in I/O wait )?|can't die )for more than \d+ seconds"),
    ("bug", "BUG: workqueue lockup", "BUG", r"BUG: workqueue lockup - pool", False),

    ("oops", _NULL, "NULL pointer",
        r"(?:BUG: |Unable to handle )(?:unable to handle )?[kK]ernel NULL pointer dereference"),
    ("oops", _ACCESS, "nable to handle",
        r"(?:^u|BUG: u|U)nable to handle (?:kernel|page fault|unknown paging|paging request)"),
    ("oops", _ACCESS, "BUG", r"BUG: Kernel .{0,64} access"),
    ("oops", _ACCESS, "protection fault",
        r"^(?:Oops: )?general protection fault|general protection fault.{0,100}: \w{4} \[#\d"),
    ("bug", "kernel BUG", "BUG",
        r"^[kK]ernel BUG at |[kK]ernel BUG at (?:\S{1,200}:\d|\S+ \[verb)"),
    ("bug", "CFI failure", "CFI failure", r"CFI failure (?:at \S|\(target: )"),
    ("bug", "missing ENDBR", "ENDBR", r"Missing ENDBR: \S"),
    ("bug", "stack overflow", "BUG", r"BUG: (?:\S+ )?stack guard page was hit"),
    ("bug", "stack overflow", "_IRQ", r"do_IRQ: stack overflow: \d"),
    ("oops", "oops", "Oops", r"^Oops(?::| -) "),
    ("oops", "oops", "Internal error", r"^Internal error: "),
    # die() on every architecture, whatever the name of the trap
    ("oops", "oops", " [#",
        r"(?:: [0-9a-f]{4,16}|sig: \d{1,2}|\bOops(?:[^:]{0,40}: \w+)?|Kernel BUG) \[#\d+\]"),
    ("oops", "machine check", "Machine Check", r"CPU \d+: Machine Check Exception: ", False),
    ("oops", "oops", "PANIC: ", r"PANIC: (?:double fault|early exception)"),
    ("oops", "oops", "Insufficient", r"^Insufficient stack space|stack space to handle exception"),
    ("oops", "oops", "Bad ",
        r"Bad mode in .{1,32} handler detected|Bad kernel stack pointer \w+ at"),
    ("oops", "oops", "Unhandled ", r"Unhandled .{1,32} exception on CPU\d"),
    ("oops", "oops", "SError", r"SError Interrupt on CPU\d"),
    ("oops", "oops", "Unrecoverable ", r"Unrecoverable (?:\S+ Unavailable E|e)xception \w+ at \w"),
    ("oops", "oops", "TM Bad Thing", r"Unexpected TM Bad Thing exception"),

    ("warning", "WARNING", "WARNING", r"^WARNING: at \S|WARNING: (?:CPU: \d+ PID: |at \S+:\d+ \S)"),
    # From Linux 6.19
    ("warning", "WARNING", "WARNING", r"WARNING: .{1,400} at \S+(?: \[[^\]]+\])?, CPU#\d+"),
    ("warning", "WARNING: the stack cannot be unwound", "WARNING",
        r"WARNING: (?:kernel stack (?:regs|frame pointer) at |stack recursion on stack type"
        r"|can't (?:dereference|access) (?:iret )?registers at |stack going in the wrong direction"
        r"|(?:Bad or missing|Corrupt) \.orc_unwind|bad lookup (?:idx|value): |unknown \.orc_unwind"
        r"|missing \w+ value at |unknown (?:SP|BP) base reg)", False),
    ("warning", "writable and executable kernel pages", "W+X", r"W\+X mappings: (?:FAILED|failed)",
        False),

    ("lockdep", r"lockdep: \1", "WARNING", _LOCKDEP),
    ("lockdep", r"lockdep: \1", "INFO: ", _LOCKDEP),
    ("lockdep", r"lockdep: \1", "BUG", _LOCKDEP),
    ("lockdep", "lockdep: locks held at exit", "still has",
        r"(?:WARNING|BUG): .{1,40} still has locks"),
    ("bug", r"BUG: \1", "BUG", r"BUG: ((?:spinlock|rwlock) [a-zA-Z -]{1,32}?) on CPU#\d"),
    ("bug", "sleeping in atomic context", "BUG", r"BUG: sleeping function called"),
    ("bug", "scheduling while atomic", "BUG", r"BUG: scheduling while atomic"),
    ("bug", r"BUG: \1", "BUG",
        r"BUG: (scheduling in a non-blocking section|assuming (?:non migratable|atomic) context"
        r"|using \w{1,40}\(\) in preemptible|mempool element poison mismatch)"),
    ("bug", r"BUG: \1", "BUG",
        r"BUG: (workqueue leaked (?:lock or atomic|atomic, lock or RCU))", False),
    ("bug", r"BUG: \1", "BUG", r"BUG: (MAX_[A-Z_]{1,32} too low)"),
    ("bug", "exited with preemption disabled", "] exited with",
        r"\] exited with preempt_count", False),
    ("bug", "exited with interrupts disabled", "] exited with",
        r"\] exited with irqs disabled", False),
    ("bug", "recursive fault", "Fixing rec", r"Fixing recursive fault but reboot", False),
    ("bug", r"softirq \1 changed preempt_count", "huh, ",
        r"huh, entered softirq \d+ (\w+) ", False),
    ("bug", "RCU callback freed twice", "Double-freed", r"\(\): Double-freed CB ", False),
    ("bug", "VM_FAULT_OOM leaked out to the #PF handler", "VM_FAULT_OOM",
        r"VM_FAULT_OOM leaked out to the #PF", False),
    ("bug", "scheduling from the idle thread", "bad: sched", r"bad: scheduling from the idle"),
    ("bug", "negative timeout", "wrong timeout", r"schedule_timeout: wrong timeout value"),
    ("bug", "unhandled interrupt", "nobody cared", r"irq \d+: nobody cared", False),
    ("bug", "bad allocation flags", "Unexpected gfp", r"Unexpected gfp: 0x"),
    ("bug", "iounmap of a bad address", ": bad ", r"iounmap: bad address "),

    ("corruption", r"\1", "BUG", r"BUG: (Bad page (?:state|map|cache))"),
    ("corruption", _PAGE_TABLE, ": bad ", r"\S:\d+: bad (?:pte|pmd|pud|p4d|pgd)\b"),
    ("corruption", _PAGE_TABLE, "Corrupted page", r": Corrupted page table at"),
    ("corruption", _PAGE_TABLE, "BUG", r"PAGETABLE BUG #\d"),
    ("corruption", _PAGE_TABLE, "CPA ", r"CPA [0-9a-f]+: (?:bad pte|unexpected level)"),
    ("corruption", r"slab: \1", "BUG",
        r"BUG \S{1,64} \((?:Not tainted|Tainted:[^)]{0,64})\): (.*)"),
    ("corruption", "slab: wrong count of slabs", "SLUB", r"slabs counted but counter=", False),
    ("corruption", "free page written to", "pagealloc: ",
        r"pagealloc: (?:memory corruption|single bit error)"),
    ("corruption", "page outside its zone", " outside node ", r"page 0x\w+ outside node \d+ zone"),
    ("corruption", "corrupt vmap tree", " is corrupted: ", r"tree is corrupted: \d+, \d", False),
    ("corruption", "corrupt maple tree", "BUG", r"BUG at (?:mt|mas)_\w+:\d+ \("),
    ("corruption", "read-only data is writable", "_test: ",
        r"rodata_test: test (?:data was|\d fails)", False),
    ("corruption", "corrupt kernel stack", "Thread overran", r"Thread overran stack, or stack"),

    ("accounting", r"bad RSS counter \1", "BUG", r"BUG: Bad rss-counter state(?:.* type:(\w+))?"),
    ("accounting", "page tables leaked", "BUG", r"BUG: non-zero (?:pgtables_bytes|nr_p[tmu][ed]s)"),
    ("accounting", "bad swap entry", " swap ",
        r"\w: (?:Bad|Unused) swap (?:file|offset) entry|unrecognized swap entry 0x"),
    ("accounting", "hugetlb reserve count may go negative", "Huge Page",
        r"Huge Page Reserved count may go negative"),
    ("accounting", "percpu_ref underflow", "_ref underflow", r"\(\): percpu_ref underflow"),
    ("accounting", "zsmalloc pool is not empty", "Class-",
        r"Class-\d+ fullness group \d+ is not empty"),

    ("bug", r"BUG: \1", "BUG", r"^BUG: (.*)"),
]
# fmt: on
SIGNATURES = [ReportPattern(*row) for row in _ROWS]
