"""A remote's queue: the pushes in the archive that are still open.

It is filled by comparing the refs with those seen last, and not from the hook's input, so a push
is noticed even if the machine died before its hook ran.
"""

import json
import os
import secrets
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from pathlib import Path

from faultfarm.archive.ids import new_id
from faultfarm.bisect.history import describe
from faultfarm.errors import InputError
from faultfarm.kernel.source.commits import commits_named
from faultfarm.model.push import Push, State
from faultfarm.push.base import base_tips, fork_point
from faultfarm.push.records import read_pushes
from faultfarm.push.remote import PINNED
from faultfarm.push.settings import Checklist, load_settings, own_file
from faultfarm.push.text import publish_push
from faultfarm.system import process
from faultfarm.system.files import replace_file
from faultfarm.system.locks import locked

MAX_REFS_AT_ONCE = 10  # `git push --tags` must not queue every release of Linux


def new_push(repository: Path, ref: str, commit: str, base: str | None, asked: Checklist) -> Push:
    started = datetime.now(UTC)
    described = describe(repository, [commit, base] if base else [commit])
    return Push(
        id=new_id(started),
        started=started,
        ref=readable(ref),
        commit=described[0],
        base=described[1] if base else None,
        seed=secrets.randbelow(10**6) if asked.seed is None else asked.seed,
    )


def readable(name: str) -> str:
    """git allows names that are not UTF-8."""
    return os.fsencode(name).decode(errors="backslashreplace")


class Queue:
    def __init__(self, remote: Path) -> None:
        self.remote, self.settings = remote, load_settings(remote)

    def pushes(self) -> list[Push]:
        """Newest first."""
        return [p for p in read_pushes(self.settings.results) if p.remote == str(self.remote)]

    def save(self, push: Push) -> None:
        publish_push(self.settings.results, push)

    def close(self, push: Push, state: State) -> None:
        push.close(state)
        self.save(push)

    def claim(self) -> Push | None:
        """For the one worker. A push that is running was left so by a worker that died."""
        with self._locked():
            push = next((push for push in reversed(self.pushes()) if push.is_open), None)
            if push:
                push.state, push.attempts = "running", push.attempts + 1
                self.save(push)
            return push

    def take_in(self, base: str | None = None, base_is_for: Collection[str] = ()) -> list[str]:
        """Queue what has changed. Returns what the pusher should know beside the addresses."""
        path = own_file(self.remote, "seen.json")
        with self._locked():
            seen, refs = json.loads(path.read_bytes()) if path.exists() else {}, self._refs()
            waiting = {push.ref: push for push in self.pushes() if push.state == "waiting"}
            remarks = [*self._cancel([ref for ref in seen if ref not in refs], waiting)]
            changed = [ref for ref in refs if refs[ref] != seen.get(ref)]
            for ref in changed[:MAX_REFS_AT_ONCE]:
                named = base if base and ref in base_is_for else self.settings.base
                older = waiting.get(readable(ref))
                remarks += self._add(ref, refs[ref], named, seen.get(ref), older)
            if (count := len(changed) - MAX_REFS_AT_ONCE) > 0:
                remarks.append(
                    f"{count} older refs are not tested: the limit is {MAX_REFS_AT_ONCE} at once"
                )
            replace_file(path, json.dumps(refs))
        return remarks

    def again(self, name: str) -> Push:
        """Queue a branch or tag as it stands, with the base that it had."""
        with self._locked():
            refs, names = self._refs(), (name, f"refs/heads/{name}", f"refs/tags/{name}")
            if not (ref := next((each for each in names if each in refs), None)):
                raise InputError(f"{self.remote} has no branch or tag {name!r}")
            earlier = [push for push in self.pushes() if push.ref == readable(ref)]
            if waiting := next((push for push in earlier if push.state == "waiting"), None):
                return waiting
            base = earlier[0].base.id if earlier and earlier[0].base else self.settings.base
            remarks = list(self._add(ref, refs[ref], base, None, None))
            added = [push for push in self.pushes() if push.ref == readable(ref)]
            if len(added) == len(earlier):
                raise InputError(remarks[0])
            return added[0]

    def _locked(self) -> AbstractContextManager[None]:
        return locked(own_file(self.remote, "queue.lock"))

    def _git(self, *arguments: str) -> str:
        return process.run(["git", "-C", self.remote, *arguments])

    def _refs(self) -> dict[str, str]:
        """Branches, then tags, each newest first."""
        listing = ("for-each-ref", "--sort=-creatordate", "--format=%(refname) %(objectname)")
        lines = "\n".join(self._git(*listing, kind) for kind in ("refs/heads", "refs/tags"))
        return dict(line.split(" ") for line in lines.split("\n") if line)

    def _cancel(self, deleted: list[str], waiting: dict[str, Push]) -> Iterator[str]:
        for push in filter(None, (waiting.get(readable(ref)) for ref in deleted)):
            self.close(push, "cancelled")
            yield f"{push.name} is deleted, so its waiting test is cancelled"

    def _add(
        self, ref: str, target: str, base: str | None, previous: str | None, older: Push | None
    ) -> Iterator[str]:
        if not (commits := commits_named(self.remote, [target])):
            yield f"{readable(ref)} is not a commit, so there is nothing to test"
            return
        notes = []
        try:
            tips = base_tips(self.remote, base)
        except InputError as error:
            tips, notes = base_tips(self.remote, None), [f"{error}; using the default base"]
        if older:  # which will never be tested, and so cannot vouch for its commits
            previous = older.base.id if older.base else None
        fork = fork_point(self.remote, commits[0], tips, previous)
        push = new_push(self.remote, ref, commits[0], fork, self.settings.checklist)
        push.remote, push.notes = str(self.remote), notes
        self._git("update-ref", f"{PINNED}{push.id}", commits[0])
        self.save(push)
        yield from notes
        if older:
            older.superseded_by = push.id
            self.close(older, "superseded")
            yield f"this supersedes the waiting test of {push.name} at {older.commit.id[:12]}"
