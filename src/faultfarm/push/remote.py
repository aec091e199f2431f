"""Make the bare repository whose hook feeds the queue."""

import os
import shlex
import sys
import tempfile
from pathlib import Path

from faultfarm.errors import InputError
from faultfarm.kernel.source.origin import has_history, is_local, without_password
from faultfarm.push.base import SEEDED, base_tips
from faultfarm.push.settings import RemoteSettings, own_file
from faultfarm.system import process
from faultfarm.system.files import replace_file
from faultfarm.system.paths import cache_dir
from faultfarm.system.registry import PLUGINS_VARIABLE, plugin_files

PINNED = "refs/farm/"  # each push's commit, which must outlive a forced push

_CONFIG = {
    "core.hooksPath": "hooks",  # whatever the user's own settings say
    "receive.advertisePushOptions": "true",
    "receive.denyDeleteCurrent": "ignore",
    "receive.shallowUpdate": "true",
    "transfer.hideRefs": PINNED,
}
# A hook under ssh, or a job of cron's, has none of the shell's settings. No secret is among these.
_KEPT_VARIABLES = ("PATH", "PYTHONPATH", "FAULTFARM_CORES", "FAULTFARM_LAB", "FAULTFARM_LAVA_URL")


def launcher(remote: Path) -> Path:
    return own_file(remote, "faultfarm")


def make_remote(remote: Path, settings: RemoteSettings, source: str | None, name: str) -> bool:
    """Or give an existing one new settings. Returns whether the source's tree now knows it."""
    if source and not has_history(source):
        raise InputError(f"--source must be a git tree or URL, and {source} is neither")
    tree = Path(source) if source and is_local(source) else None
    must_add = tree is not None and _lacks_remote(tree, name, remote)
    if own_file(remote, "settings.json").exists():
        _install(remote, remote, settings)
    elif remote.exists() and (not remote.is_dir() or any(remote.iterdir())):
        raise InputError(f"{remote} exists, and was not made by `faultfarm remote`")
    else:
        remote.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=remote.parent) as folder:
            draft = Path(folder, "remote")
            _seed(draft, source) if source else _git(Path(folder), "init", "--bare", str(draft))
            if source:
                base_tips(draft, settings.base)
            _install(draft, remote, settings)
            draft.rename(remote)
    if tree and must_add:
        _git(tree, "remote", "add", "--", name, str(remote))
    return tree is not None


def _lacks_remote(tree: Path, name: str, remote: Path) -> bool:
    if process.attempt(["git", "check-ref-format", f"refs/remotes/{name}/x"]).returncode:
        raise InputError(f"{name!r} cannot be the name of a remote")
    found = process.attempt(["git", "-C", tree, "remote", "get-url", "--", name])
    if not found.returncode and os.fsdecode(found.stdout).rstrip("\n") != str(remote):
        raise InputError(f"{tree} has another remote named {name}; choose one with --name")
    return bool(found.returncode)


def _seed(draft: Path, source: str) -> None:
    """With the history in place, the first push is as quick as any."""
    command: list[str | Path] = ["git", "clone", "--quiet", "--mirror", "--", source, draft]
    done = process.attempt(command, env={"GIT_TERMINAL_PROMPT": "0"})
    if done.returncode:
        raise InputError(without_password(f"cannot clone {source}: {process.complaint(done)}"))
    _git(draft, "config", "--remove-section", "remote.origin")
    # Under their own names they would make git answer a push with "Everything up-to-date".
    refs = _git(draft, "for-each-ref", "--format=%(objectname) %(refname)").split("\n")
    moves = "".join(
        f"create {SEEDED}{ref.removeprefix('refs/')} {target}\ndelete {ref}\n"
        for target, _, ref in (line.partition(" ") for line in refs if line)
    )
    process.run(
        ["git", "-C", draft, "update-ref", "--no-deref", "--stdin"], feed=os.fsencode(moves)
    )


def _install(folder: Path, remote: Path, settings: RemoteSettings) -> None:
    for setting in _CONFIG.items():
        _git(folder, "config", *setting)
    variables = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}
    variables["FAULTFARM_CACHE"] = str(cache_dir())
    if plugins := plugin_files():
        variables[PLUGINS_VARIABLE] = os.pathsep.join(map(str, plugins))
    exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in variables.items())
    _script(launcher(folder), f'{exports}exec {shlex.quote(sys.executable)} -P -m faultfarm "$@"')
    hook = shlex.join([str(launcher(remote)), "received", str(remote)])
    _script(folder / "hooks" / "post-receive", f"exec {hook}")
    replace_file(own_file(folder, "settings.json"), settings.model_dump_json(indent=1) + "\n")


def _script(path: Path, body: str) -> None:
    replace_file(path, os.fsencode(f"#!/bin/sh\n{body}\n"), mode=0o755)


def _git(folder: Path, *arguments: str) -> str:
    return process.run(["git", "-C", folder, *arguments])
