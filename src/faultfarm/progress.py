"""How the engine tells its caller what is going on. This one listens to nothing."""

from faultfarm.model import Result


class Progress:
    def doing(self, subject: str, activity: str | None) -> None:
        """`subject` (an architecture, or "source") started something, or is done."""

    def detail(self, subject: str, text: str) -> None:
        """A fleeting sign of life, such as the file being compiled."""

    def result(self, result: Result) -> None:
        """A case ended. A crash that follows may still change its outcome."""
