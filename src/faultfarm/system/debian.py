"""Debian packages of any architecture, from the host's own mirrors, without root."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from faultfarm.errors import FarmError, InputError
from faultfarm.system import process
from faultfarm.system.cache import checked, digest, scratch

_CONFIG = """
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
#clear APT::Architectures;
#clear Acquire::IndexTargets::deb::DEP-11;
#clear Acquire::IndexTargets::deb::DEP-11-icons-small;
#clear Acquire::IndexTargets::deb::DEP-11-icons;
APT::Architecture "{arch}";
APT::Architectures {{ "{arch}"; }};
APT::Install-Recommends "false";
APT::Sandbox::User "root";
Acquire::Languages "none";
Acquire::Retries "3";
Debug::NoLocking "true";
Dir::State "{state}";
Dir::State::status "{state}/status";
Dir::Cache "{state}";
"""


@contextmanager
def download(arch: str, packages: Sequence[str], *, dependencies: bool) -> Iterator[list[Path]]:
    """The .deb files, kept for the block. The host's own apt state is not touched."""
    with scratch() as state:
        for folder in ("lists/partial", "archives/partial"):
            (state / folder).mkdir(parents=True)
        (state / "status").touch()
        (state / "apt.conf").write_text(_CONFIG.format(arch=arch, state=state))
        apt: list[str | Path] = ["apt-get", "-qq", "-y", "-c", state / "apt.conf"]
        # A third-party source may fail without harm; a real lack shows in the next step.
        update = process.attempt([*apt, "update"])
        action = ["install", "--download-only"] if dependencies else ["download"]
        fetch = process.attempt([*apt, *action, *packages], cwd=state / "archives")
        if fetch.returncode:
            causes = [process.complaint(step) for step in (update, fetch) if step.stderr]
            is_unknown = not update.stderr and b"Unable to locate package" in fetch.stderr
            kind = InputError if is_unknown and dependencies else FarmError
            raise kind(f"cannot fetch {' '.join(packages)} for {arch}:\n" + "\n".join(causes))
        yield sorted((state / "archives").glob("*.deb"))


def unpack(package: Path, root: Path) -> None:
    process.run(["dpkg-deb", "-x", package, root])


def unpacked(arch: str, packages: Sequence[str]) -> Path:
    """A cached root that holds the packages and all that they depend on."""

    def fill(root: Path) -> None:
        with download(arch, packages, dependencies=True) as files:
            for package in files:
                unpack(package, root)

    return checked("packages", digest(arch, packages), fill, adopts=True)
