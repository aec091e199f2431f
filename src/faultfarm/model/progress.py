"""How the engine tells its caller what is going on."""

from enum import Enum, auto

from faultfarm.model.run import Result


class Routine(Enum):
    """How often a routine step comes. A log of many builds or boots leaves such steps out."""

    EACH_BUILD = auto()
    EACH_BOOT = auto()


class Progress:
    """This class shows nothing. Override the methods for what you want to show."""

    def doing(self, subject: str, activity: str | None) -> None:
        """`subject` (an architecture, or "source") started something, or is done."""

    def routine(self, subject: str, activity: str, kind: Routine) -> None:
        """As `doing`, for a step that is usually over at once."""
        self.doing(subject, activity)

    def detail(self, subject: str, text: str) -> None:
        """A short-lived detail, such as the file being compiled."""

    def waiting(self, subject: str, reason: str | None) -> None:
        """It is held up by other work, or with None, no longer is."""
        if reason:
            self.doing(subject, reason)

    def output(self, subject: str, line: str) -> None:
        """A case has printed this."""

    def result(self, result: Result) -> None:
        """A case ended. A crash that follows may still change its outcome."""


class TroublesOnly(Progress):
    """For a kernel that boots many times: its builds and failures, under its name."""

    def __init__(self, shown: Progress, name: str) -> None:
        self._shown, self._name = shown, name

    def doing(self, subject: str, activity: str | None) -> None:
        self._shown.doing(subject, activity and f"{self._name}: {activity}")

    def routine(self, subject: str, activity: str, kind: Routine) -> None:
        self._shown.routine(subject, f"{self._name}: {activity}", kind)

    def detail(self, subject: str, text: str) -> None:
        self._shown.detail(subject, text)

    def result(self, result: Result) -> None:
        if not result.outcome.is_good:
            self._shown.result(result.model_copy(update={"id": f"{self._name}: {result.id}"}))
