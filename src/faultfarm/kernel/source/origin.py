"""Turn --source and --rev into a tree in the store."""

import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from faultfarm.errors import InputError
from faultfarm.kernel.source.links import require_self_contained
from faultfarm.kernel.source.store import Store
from faultfarm.kernel.source.submodules import with_submodules
from faultfarm.kernel.source.tarball import import_tarball
from faultfarm.kernel.source.worktree import snapshot
from faultfarm.system import debian, process
from faultfarm.system.cache import cached, digest, scratch
from faultfarm.system.locks import locked
from faultfarm.system.paths import cache_dir

_URL = re.compile(r"[a-z][a-z0-9+]*://|[\w.-]+@[\w.-]+:")


class NoSuchRevisionError(InputError):
    pass


@dataclass(frozen=True)
class Origin:
    tree: str
    commit: str | None = None
    subject: str | None = None
    branch: str | None = None
    uncommitted: bool = False


def is_local(source: str) -> bool:
    return not (source.startswith("debian:") or _URL.match(source))


def has_history(source: str) -> bool:
    path = Path(source)
    is_bare = (path / "objects").is_dir() and (path / "HEAD").is_file()
    return bool(_URL.match(source)) or (path / ".git").exists() or is_bare


def fetch(source: str, rev: str | None) -> Origin:
    if rev is not None:
        _check_revision(rev)
    if _URL.match(source):
        return _self_contained(_from_url(source, rev or "HEAD"), source)
    path = Path(source)
    if is_local(source) and not path.exists():
        raise InputError(f"no such source: {source}; give a tree, URL, tarball or debian:VERSION")
    if (path / ".git").exists() and not rev:
        return _as_it_stands(path)
    if has_history(source):
        return _self_contained(_from_repository(path, rev or "HEAD"), source)
    if rev:
        raise InputError(f"--rev needs a git tree or URL as --source, and {source} is neither")
    if path.is_dir():
        _require_kernel(path)
        return Origin(snapshot(path, is_repository=False))
    return Origin(import_tarball(path if is_local(source) else _debian_tarball(source)))


def commits_of(source: str, revs: Sequence[str]) -> tuple[Path, list[str]]:
    """A repository on this machine with all of the source's history, and the ids of `revs`."""
    if not has_history(source):
        raise InputError(f"--source must be a git tree or URL, and {source} is neither")
    for rev in revs:
        _check_revision(rev)
    if not _URL.match(source):
        return Path(source), [_commit_id(Path(source), rev) for rev in revs]
    with _mirror(source) as mirror:
        _fetch_history(mirror, source)
        return mirror, [_mirrored_id(mirror, source, rev) for rev in revs]


def _check_revision(rev: str) -> None:
    if not rev or rev.startswith("-"):
        raise InputError(f"{rev!r} is not a revision")


def _require_kernel(folder: Path) -> None:
    """Before a slow copy of what may be someone's home directory."""
    for name in ("Makefile", "Kconfig"):
        if not (folder / name).is_file():
            raise InputError(f"{folder} is not the top of a kernel tree: it has no {name}")


def _commit_id(repository: Path, rev: str) -> str:
    asking = ["rev-parse", "--verify", "--quiet", f"{rev}^{{commit}}"]
    found = process.attempt(["git", "-C", repository, *asking])
    if found.returncode:
        cause = f": {process.complaint(found)}" if found.stderr else ""
        raise NoSuchRevisionError(f"{repository} has no revision {rev!r}{cause}")
    return found.stdout.decode().strip()


def _describe(repository: Path, rev: str) -> Origin:
    git: list[str | Path] = ["git", "-C", repository]
    commit = _commit_id(repository, rev)
    shown = process.attempt([*git, "log", "-1", "--no-show-signature", "--format=%T %s", commit])
    tree, _, subject = shown.stdout.decode(errors="replace").rstrip("\n").partition(" ")
    name = process.attempt([*git, "rev-parse", "--abbrev-ref", rev]).stdout.decode(errors="replace")
    return Origin(tree, commit, subject, name.strip() if name.strip() not in ("", "HEAD") else None)


def _from_repository(repository: Path, rev: str) -> Origin:
    origin = _describe(repository, rev)
    tree = Store().copy_from(repository, origin.tree)
    return replace(origin, tree=with_submodules(repository, tree))


def committed_tree(checkout: Path, commit: str) -> str:
    """What the uncommitted edits of a working tree are held against."""
    return _from_repository(checkout, commit).tree


def _self_contained(origin: Origin, source: str) -> Origin:
    require_self_contained(origin.tree, f"{without_password(source)} at {origin.commit!s:.12}")
    return origin


def _as_it_stands(checkout: Path) -> Origin:
    _require_kernel(checkout)
    # Copying the packed commit first is much faster than storing each file anew.
    head = _from_repository(checkout, "HEAD")
    tree = snapshot(checkout, is_repository=True)
    return replace(head, tree=tree, uncommitted=tree != head.tree)


def _from_url(url: str, rev: str) -> Origin:
    with _mirror(url) as mirror:
        # Once it has the whole history, a bisection may be walking it.
        depth = [] if (mirror / "whole").exists() else ["--depth=1"]
        if not _git_fetch(mirror, *depth, "--", url, rev).returncode:
            origin = _from_repository(mirror, "FETCH_HEAD")
            is_name = rev != "HEAD" and rev != origin.commit
            return replace(origin, branch=rev if is_name else None)
        # A server knows names and whole ids. "v6.12~3" or a short id needs the history.
        _fetch_history(mirror, url)
        return _from_repository(mirror, _mirrored_id(mirror, url, rev))


@contextmanager
def _mirror(url: str) -> Iterator[Path]:
    key = digest(url)
    mirror = cached("mirrors", key, _init_mirror)
    with locked(cache_dir("locks") / f"mirror-{key}"):
        for stale in mirror.rglob("*.lock"):
            stale.unlink()
        yield mirror


def _git_fetch(mirror: Path, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    command: list[str | Path] = ["git", "-C", mirror, "fetch", "--quiet", "--force", *arguments]
    return process.attempt(command, env={"GIT_TERMINAL_PROMPT": "0"})


def _fetch_history(mirror: Path, url: str) -> None:
    deepen = ["--unshallow"] if (mirror / "shallow").exists() else []
    refs = ["refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*", "HEAD:refs/remote-head"]
    done = _git_fetch(mirror, *deepen, "--", url, *refs)
    if done.returncode:
        raise InputError(f"cannot fetch {without_password(url)}: {process.complaint(done)}")
    (mirror / "whole").touch()


def _mirrored_id(mirror: Path, url: str, rev: str) -> str:
    try:
        return _commit_id(mirror, re.sub(r"^HEAD\b", "refs/remote-head", rev))
    except NoSuchRevisionError:
        raise NoSuchRevisionError(f"{without_password(url)} has no revision {rev!r}") from None


def _init_mirror(path: Path) -> None:
    process.run(["git", "init", "--quiet", "--bare", path])


def without_password(text: str) -> str:
    return re.sub(r"(https?://)[^/@\s]+@", r"\1", text)


def _debian_tarball(source: str) -> Path:
    """The installed package's tarball, or else a private download of it."""
    version = source.removeprefix("debian:")
    if not re.fullmatch(r"\d+\.\d+", version):
        raise InputError(f"{source} is not of the form debian:VERSION, such as debian:6.12")
    package = f"linux-source-{version}"
    installed = Path(f"/usr/src/{package}.tar.xz")

    def fill(entry: Path) -> None:
        host = process.run(["dpkg", "--print-architecture"])
        with debian.download(host, [package], dependencies=False) as found, scratch() as root:
            debian.unpack(found[0], root)
            shutil.move(root / installed.relative_to("/"), entry)

    return installed if installed.exists() else cached("downloads", package, fill) / installed.name
