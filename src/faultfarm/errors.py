"""Whose fault it is decides the type, and the type decides the exit status."""

from typing import Any


class FaultfarmError(Exception):
    """A problem with a message fit to show as it is."""

    exit_status: int


class InputError(FaultfarmError):
    """Bad usage, or a bad file from the user."""

    exit_status = 2


class FarmError(FaultfarmError):
    """A fault of faultfarm, the host or the lab. It says nothing about the kernel."""

    exit_status = 3


class InterruptError(FarmError):
    def __init__(self) -> None:
        super().__init__("interrupted")


class NotArchivedError(FarmError):
    """The archive cannot take an entry now. It is whole, and can still be shown."""

    def __init__(self, entry: Any, cause: str) -> None:
        super().__init__(cause)
        self.entry = entry
        if getattr(entry, "verdict", None) == "fail":
            self.exit_status = CompileError.exit_status


class PendingError(FaultfarmError):
    """No verdict yet, and nothing lost: the run's boots go on in the target's queue."""

    exit_status = 3

    def __init__(self, cause: str = "") -> None:
        """With no cause, nobody asked to wait for them."""
        super().__init__(cause)
        self.cause, self.run_id, self.advice = cause, "", ""

    def __str__(self) -> str:
        return "\n".join(filter(None, [self.cause, self.advice]))


class CompileError(FaultfarmError):
    """The kernel does not build."""

    exit_status = 1

    def __init__(self, first_error: str, log: str) -> None:
        super().__init__(first_error)
        self.log = log
