"""A pushed branch, as push.json stores it. See docs/reference/archive-format.md."""

from datetime import UTC, datetime
from typing import Literal

from faultfarm.model.base import DataModel
from faultfarm.model.bisection import Commit
from faultfarm.model.coverage import Coverage
from faultfarm.model.run import FORMAT, Verdict

State = Literal["waiting", "running", "done", "superseded", "cancelled"]


class Finding(DataModel):
    """A case that fails on the branch, or skips there only, or a metric that is worse."""

    id: str  # the case, or "CASE:METRIC"
    arch: str
    reason: str
    failed_subtest: str | None = None  # the first, if subtests are why it failed
    is_metric: bool = False
    is_skip: bool = False  # the base passes what the branch skips
    is_new: bool | None = None  # None if the base cannot tell
    bisection: str | None = None
    culprit: Commit | None = None

    @property
    def label(self) -> str:
        return f"{self.id} on {self.arch}"


class Push(DataModel):
    format: int = FORMAT
    id: str
    started: datetime  # when it was pushed
    finished: datetime | None = None
    state: State = "waiting"
    activity: str = ""  # while it is running
    verdict: Verdict | None = None  # once it is done
    remote: str | None = None  # the repository whose queue it is in; None for `faultfarm check`
    ref: str  # "refs/heads/NAME", "refs/tags/NAME", or the revision that was given
    commit: Commit
    base: Commit | None = None
    seed: int = 0
    attempts: int = 0
    superseded_by: str | None = None
    run: str | None = None
    base_run: str | None = None
    comparison: str | None = None
    findings: list[Finding] = []
    coverage: Coverage | None = None  # of the branch's run, without `files`
    notes: list[str] = []

    def close(self, state: State) -> None:
        self.state, self.activity, self.finished = state, "", datetime.now(UTC)

    @property
    def name(self) -> str:
        return self.ref.removeprefix("refs/heads/").removeprefix("refs/")

    @property
    def is_open(self) -> bool:
        return self.state in ("waiting", "running")
