"""Ctrl-C, a closed terminal and timeout(1) end a command, but never its wind-down."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
# A shell and timeout(1) each send theirs twice, and people press twice.
_REPEAT_SECONDS = 3


class _Handler:
    def __init__(self) -> None:
        self.heard = 0
        self.is_shielded = False
        self._quiet_until = 0.0

    def __call__(self, _number: int, _frame: FrameType | None) -> None:
        self.heard += 1
        if not self.is_shielded and time.monotonic() > self._quiet_until:
            self._quiet_until = time.monotonic() + _REPEAT_SECONDS
            raise KeyboardInterrupt


def take_over() -> None:
    """For the rest of the process. What is ignored, as under nohup, stays so."""
    handler = _Handler()
    for number in SIGNALS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, handler)


@contextmanager
def _handling() -> Iterator[_Handler]:
    """In someone else's program, only Python's default handler is replaced, and put back."""
    is_main = threading.current_thread() is threading.main_thread()
    present = {number: signal.getsignal(number) for number in SIGNALS if is_main}
    handler = next((h for h in present.values() if isinstance(h, _Handler)), _Handler())
    replaced = [number for number, old in present.items() if old is signal.default_int_handler]
    for number in replaced:
        signal.signal(number, handler)
    try:
        yield handler
    finally:
        for number in replaced:
            signal.signal(number, signal.default_int_handler)


@contextmanager
def shielded() -> Iterator[None]:
    """The block runs to its end, whatever signals come."""
    with _handling() as handler:
        was_shielded, handler.is_shielded = handler.is_shielded, True
        try:
            yield
        finally:
            handler.is_shielded = was_shielded


@contextmanager
def passing_on_interrupts() -> Iterator[None]:
    """A run takes Ctrl-C as the end of that run. A command of several runs must end there too."""
    with _handling() as handler:
        before = handler.heard
        yield
        if handler.heard > before and not handler.is_shielded:
            raise KeyboardInterrupt
