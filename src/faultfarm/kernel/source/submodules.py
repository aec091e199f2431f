"""A commit's submodules, from the clones of them that its repository has."""

from pathlib import Path

from faultfarm.kernel.source.links import links_in, submodule_names
from faultfarm.kernel.source.store import FOLDER, Store, replacing
from faultfarm.system import process


def with_submodules(repository: Path, tree: str) -> str:
    """The tree with their files in it. One whose commit is not on this machine stays as it is."""
    found = {}
    for path, commit in links_in(tree).submodules.items():
        for clone in _clones(repository, tree, path):
            asking = ["rev-parse", "--verify", "--quiet", f"{commit}^{{tree}}"]
            done = process.attempt(["git", "-C", clone, *asking])
            if not done.returncode:
                inner = Store().copy_from(clone, done.stdout.decode().strip())
                found[path] = (FOLDER, with_submodules(clone, inner))
                break
    return replacing(tree, found)


def _clones(repository: Path, tree: str, path: str) -> list[Path]:
    """The checked-out one, and the one that git keeps while another branch is checked out."""
    clones = [repository / path] * (repository / path / ".git").exists()
    if name := submodule_names(tree).get(path):
        kept = process.run(["git", "-C", repository, "rev-parse", "--git-path", f"modules/{name}"])
        clones += [repository / kept] * (repository / kept).is_dir()
    return clones
