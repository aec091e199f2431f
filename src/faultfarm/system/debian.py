"""Debian packages of any architecture, without root.

They come from the mirror in FAULTFARM_DEBIAN_MIRROR, or else from the host's own apt sources.
"""

import os
import platform
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from faultfarm.errors import FarmError, InputError
from faultfarm.system import process
from faultfarm.system.cache import checked, digest, scratch

MIRROR = "FAULTFARM_DEBIAN_MIRROR"
KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
_RELEASE = "bookworm"  # its security updates have the default kernel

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
_OWN_SOURCES = """
Dir::Etc::SourceList "{state}/sources.list";
Dir::Etc::SourceParts "{state}/none";
Dir::Etc::Preferences "{state}/none/absent";
Dir::Etc::PreferencesParts "{state}/none";
APT::Default-Release "";
"""


def host_system() -> str:
    """Such as debian, ubuntu or fedora."""
    with suppress(OSError):
        return platform.freedesktop_os_release()["ID"]
    return "linux"


def mirror() -> str | None:
    address = os.environ.get(MIRROR, "").strip().rstrip("/")
    if address and not re.fullmatch(r"(https?|file):/[^\s#]+", address):
        raise InputError(f"{MIRROR} must be the URL of a Debian mirror, such as http://HOST/debian")
    return address or None


def _configure(arch: str, state: Path) -> None:
    config = _CONFIG
    if address := mirror():
        suites = ((address, _RELEASE), (f"{address}-security", f"{_RELEASE}-security"))
        lines = (f"deb [signed-by={KEYRING}] {url} {suite} main\n" for url, suite in suites)
        (state / "sources.list").write_text("".join(lines))
        (state / "none").mkdir()
        config += _OWN_SOURCES
    (state / "apt.conf").write_text(config.format(arch=arch, state=state))


@contextmanager
def download(arch: str, packages: Sequence[str], *, dependencies: bool) -> Iterator[list[Path]]:
    """The .deb files, kept for the block. The host's own apt state is not touched."""
    with scratch() as state:
        for folder in ("lists/partial", "archives/partial"):
            (state / folder).mkdir(parents=True)
        (state / "status").touch()
        _configure(arch, state)
        apt: list[str | Path] = ["apt-get", "-qq", "-y", "-c", state / "apt.conf"]
        # A third-party source may fail without harm; a real lack shows in the next step.
        update = process.attempt([*apt, "update"])
        action = ["install", "--download-only"] if dependencies else ["download"]
        fetch = process.attempt([*apt, *action, *packages], cwd=state / "archives")
        if fetch.returncode:
            causes = [process.complaint(step) for step in (update, fetch) if step.stderr]
            is_unknown = not update.stderr and b"Unable to locate package" in fetch.stderr
            kind = InputError if is_unknown and dependencies else FarmError
            if not mirror():
                causes.append(f"If this host's apt sources are not Debian's, set {MIRROR}.")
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
