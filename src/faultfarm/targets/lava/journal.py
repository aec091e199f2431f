"""The jobs of one run, written down before they are submitted so that none is submitted twice."""

from pathlib import Path

from faultfarm.model.base import DataModel
from faultfarm.system.files import replace_file
from faultfarm.targets.lava.client import Client, LavaJob


class JobEntry(DataModel):
    name: str  # unique, and so a way to find the job if its number never came back
    boot: str  # a digest of what it runs
    job: int | None = None
    given_up: tuple[int, str] | None = None  # after how many lines of its log, and why


class JobJournal:
    def __init__(self, folder: Path, run_id: str) -> None:
        self.run_id, self._folder = run_id, folder

    @property
    def has_jobs(self) -> bool:
        return any(self._folder.glob("job-*.json"))

    def jobs(self, client: Client) -> list[LavaJob]:
        return client.jobs(f"faultfarm {self.run_id} ") if self.has_jobs else []

    def name_of(self, arch: str, number: int) -> str:
        return f"faultfarm {self.run_id} {arch} boot {number}"

    @staticmethod
    def arch_of(job: LavaJob) -> str:
        """The reverse of `name_of`: LAVA keeps no other field of ours."""
        return job.description.split()[2]

    def find(self, name: str) -> JobEntry | None:
        path = self._path(name)
        return JobEntry.model_validate_json(path.read_bytes()) if path.exists() else None

    def write(self, entry: JobEntry) -> None:
        replace_file(self._path(entry.name), entry.model_dump_json())

    @property
    def is_cancelled(self) -> bool:
        return (self._folder / "cancelled").exists()

    def cancel(self, client: Client) -> None:
        """Every job so far, and any that the run would go on to submit."""
        (self._folder / "cancelled").touch()
        for job in self.jobs(client):
            if not job.is_finished:
                client.cancel(job.id)

    def _path(self, name: str) -> Path:
        return self._folder / f"job-{'-'.join(name.split()[2:])}.json"
