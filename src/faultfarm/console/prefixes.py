"""What dmesg, journalctl, Jenkins and the kernel itself put in front of a line."""

import re
from typing import NamedTuple

_LEVELS = ["emerg", "alert", "crit", "err", "warn", "notice", "info", "debug"]
_NAME = r"[^\W\d]{2,9}\.?"  # of a day or a month, in any language
_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d{1,9})?"
_DELTA = r"< {0,8}-?\d{1,9}\.\d{1,9}[ *]?>"
_HOST = r"(?!ok |not )[\w.-]{1,64} "
_PROCESS = r"[\w.@/()-]{1,64}\[\d{1,9}\]: "

# Each form takes one space after it at most, because TAP's indentation follows.
_WALL_CLOCKS = [
    # dmesg --time-format iso, journalctl -o short-iso, Jenkins pipelines
    rf"\[?\d{{4}}-\d\d-\d\d[T ]{_CLOCK}(?:Z|[+-]\d\d:?\d\d| UTC)?\]? ?",
    rf"\[{_CLOCK}\] ?",  # kunit.py
    rf"{_CLOCK}(?: |$)",  # Jenkins timestamper
    r"\d{9,10}\.\d{3,9} ",  # journalctl -o short-unix
    # syslog, journalctl -o short, short-precise and short-full
    rf"{_NAME} (?:[ \d]?\d {_CLOCK}|\d{{4}}-\d\d-\d\d {_CLOCK} (?:[A-Z]{{1,5}}|[+-]\d{{2,4}})) ",
    rf"\[{_NAME} {_NAME} [ \d]?\d {_CLOCK} \d{{4}}(?: {_DELTA})?\] ?",  # dmesg -T
    rf"\[{_NAME} {{0,2}}\d\d? \d\d:\d\d\] ?",  # dmesg -H and -e, once a minute
]
_OUTSIDE_ONLY = [
    # A parallel branch in Jenkins; not a test's tag, an address, a pid or an old lockdep headline
    r"\[(?!(?:PASS|FAIL|SKIP|RUN|OK|INFO|NOTE|WARN|ERROR|DEBUG)[A-Z]*\]"
    r"|[0-9a-f]{8,16}\]|[TC]?\d+\]|\d+\.\d{6}|BUG: |INFO: )"
    r"\w[^\[\]]{0,100}\] ",
    _PROCESS,  # journalctl --no-hostname
]
_KERNEL = [
    rf"\[ {{0,12}}(?P<time>\d{{1,10}}\.\d{{1,9}})(?: {_DELTA}| {{8,20}})?\] ?",  # also dmesg -d
    r"\[ {0,8}(?P<caller>[TC])\d{1,9}\] ?",  # CONFIG_PRINTK_CALLER
    r"<(?P<priority>\d{1,3})>",  # dmesg -r
    r"(?P<kmsg>\d{1,4}),\d{1,12},\d{1,16},[^; ]{1,64};",  # /dev/kmsg
    rf"(?P<facility>[a-z]{{3,8}}\d?) {{0,3}}:(?P<level>{'|'.join(_LEVELS)}) {{0,3}}: ?",  # dmesg -x
    rf"\[(?: {{0,8}}[+-]\d{{1,9}}\.\d{{1,9}}|{_DELTA})\] ?",  # dmesg -H, -e, --time-format delta
    rf"(?:{_HOST})?kernel:(?: |$)|{_HOST}{_PROCESS}",  # syslog and journalctl
]
_SECOND_SPACE = r"(?:(?<=:\d\d ) )?"  # after Jenkins's clock, before another prefix
# Prefixes stack. Those that a kernel message could itself begin with come first or not at all.
_PREFIX = re.compile(
    f"(?:{_SECOND_SPACE}(?:{'|'.join(_OUTSIDE_ONLY + _WALL_CLOCKS)})){{0,8}}"
    f"(?:{_SECOND_SPACE}(?:{'|'.join(_KERNEL + _WALL_CLOCKS)})){{0,12}}"
)
# Most lines of a console: a timestamp, and then a word that cannot start another prefix
_TIME_ONLY = re.compile(
    r"\[ {0,4}(\d{1,9}\.\d{6})\] (?=[ \t@]|[A-Za-z][\w.-]{0,64}: (?<!kernel: ))"
)


class Prefix(NamedTuple):
    end: int
    time: float | None  # since boot
    is_printk: bool
    level: int | None  # 0 (emergency) to 7 (debug), of the kernel's own messages only


def prefix_at(text: str, start: int = 0) -> Prefix:
    if match := _TIME_ONLY.match(text, start):
        return Prefix(match.end(), float(match[1]), True, None)
    match = _PREFIX.match(text, start)
    assert match
    time, caller, priority, kmsg, facility, name = match.groups()
    level = None
    if number := priority or kmsg:
        level = int(number) if int(number) < len(_LEVELS) else None  # higher bits: the facility
    elif name and facility == "kern":
        level = _LEVELS.index(name)
    return Prefix(match.end(), float(time) if time else None, bool(time or caller or number), level)
