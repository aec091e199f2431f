"""How the engine tells its caller what is going on. This one listens to nothing."""

from faultfarm.model import Result


class Progress:
    def doing(self, subject: str, activity: str | None) -> None:
        """`subject` (an architecture, or "source") started something, or is done."""

    def detail(self, subject: str, text: str) -> None:
        """A fleeting sign of life, such as the file being compiled."""

    def result(self, result: Result) -> None:
        """A case ended. A crash that follows may still change its outcome."""


class TroublesOnly(Progress):
    """For a kernel that boots many times: its builds and failures, under its name."""

    def __init__(self, shown: Progress, name: str) -> None:
        self._shown, self._name = shown, name

    def doing(self, subject: str, activity: str | None) -> None:
        self._shown.doing(subject, activity and f"{self._name}: {activity}")

    def detail(self, subject: str, text: str) -> None:
        self._shown.detail(subject, text)

    def result(self, result: Result) -> None:
        if not result.outcome.is_good:
            self._shown.result(result.model_copy(update={"id": f"{self._name}: {result.id}"}))
