"""The commits between two ends, in a private repository that borrows the user's objects."""

import os
import shutil
import subprocess
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from faultfarm.errors import InputError
from faultfarm.kernel.source.store import ISOLATED
from faultfarm.model.bisection import Commit
from faultfarm.system import process
from faultfarm.system.cache import scratch

# A commit that is made here has the same id each time, so a resumed bisection knows it.
_SIGNATURE = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "faultfarm"), ("EMAIL", ""), ("DATE", "@0 +0000"))
}


def describe(repository: Path, ids: Sequence[str]) -> list[Commit]:
    if not ids:
        return []
    command = ["log", "--no-walk=unsorted", "--stdin", "--no-show-signature", "-z"]
    fields = "--format=%H%n%an <%ae>%n%s"
    text = process.run(["git", "-C", repository, *command, fields], feed="\n".join(ids).encode())
    records = os.fsencode(text).decode(errors="replace").rstrip("\0").split("\0")
    rows = (f"{record}\n".split("\n") for record in records)
    return [Commit(id=row[0], author=row[1], subject=row[2]) for row in rows]


class History:
    def __init__(self, path: Path, good: str, bad: str) -> None:
        self.path, self.good, self.bad = path, good, bad
        listed = self._git("rev-list", "--topo-order", "--parents", bad, f"^{good}").splitlines()
        # The commits that may be at fault, newest first
        self.parents = {ids[0]: ids[1:] for ids in map(str.split, listed)}
        self._reach: dict[str, frozenset[str]] = {}
        if not self.parents:
            how = "the same commit as" if good == bad else "an ancestor of"
            raise InputError(f"--bad is {how} --good; --bad must be the newer commit")
        if self._attempt("merge-base", good, bad).returncode:
            raise InputError("--good and --bad share no history; is this a shallow clone?")

    def reach(self, commit: str) -> frozenset[str]:
        """The commit and its ancestors, as far as the first ones outside the range."""
        if commit not in self._reach:
            found, left = {commit}, [commit]
            while left:
                new = set(self.parents.get(left.pop(), ())) - found
                found |= new
                left += new
            self._reach[commit] = frozenset(found)
        return self._reach[commit]

    def midpoint(self, suspects: Sequence[str], skipped: Collection[str]) -> str:
        """The suspect that `git bisect` would test next. The first of them is the bad one."""
        # Parents stand in for the good commits, or git would first ask about merge bases.
        goods = {parent for commit in suspects for parent in self.parents[commit]} - {*suspects}
        self._attempt("bisect", "start", "--no-checkout", suspects[0], *sorted(goods), "--")
        if skipped:
            self._attempt("bisect", "skip", *sorted(skipped))
        chosen = self._attempt("rev-parse", "BISECT_HEAD").stdout.decode().strip()
        untested = [commit for commit in suspects[1:] if commit not in skipped]
        # With no good commit, as on a branch that has a root of its own, git chooses none.
        return chosen if chosen in untested else untested[len(untested) // 2]

    def reverted(self, commit: str) -> str | None:
        """A commit that undoes this one at the bad end, or None if the two conflict."""
        if not self.parents[commit]:
            return None
        # merge-tree finds the merge base itself, so it is given a history that has the right one.
        base = self._commit(commit, "base")
        sides = [self._commit(tip, "side", base) for tip in (self.bad, self.parents[commit][0])]
        merged = self._attempt("merge-tree", "--write-tree", *sides)
        if merged.returncode:
            return None
        message = f'Revert "{describe(self.path, [commit])[0].subject}"'
        return self._commit(merged.stdout.decode().split()[0], message, self.bad)

    def _commit(self, tree_of: str, message: str, parent: str | None = None) -> str:
        parents = ["-p", parent] if parent else []
        return self._git("commit-tree", *parents, "-m", message, f"{tree_of}^{{tree}}")

    def _git(self, *arguments: str) -> str:
        return process.run(["git", *arguments], env=ISOLATED | _SIGNATURE, cwd=self.path)

    def _attempt(self, *arguments: str) -> subprocess.CompletedProcess[bytes]:
        return process.attempt(["git", *arguments], env=ISOLATED, cwd=self.path)


@contextmanager
def private_history(repository: Path, good: str, bad: str) -> Iterator[History]:
    def theirs(name: str) -> Path:
        return repository / process.run(["git", "-C", repository, "rev-parse", "--git-path", name])

    with scratch() as path:
        process.run(["git", "init", "--quiet", "--bare", "--template=", path], env=ISOLATED)
        (path / "objects/info/alternates").write_bytes(os.fsencode(theirs("objects").absolute()))
        if (shallow := theirs("shallow")).exists():
            shutil.copyfile(shallow, path / "shallow")
        process.run(["git", "-C", path, "update-ref", "--no-deref", "HEAD", bad], env=ISOLATED)
        yield History(path, good, bad)
