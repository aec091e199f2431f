"""Apply patches to a tree in the store, with no checkout."""

import html
import json
import re
from collections.abc import Sequence

from faultfarm.errors import FarmError, InputError
from faultfarm.kernel.source.diff import ADVICE, COLOUR
from faultfarm.kernel.source.links import require_self_contained
from faultfarm.kernel.source.patches import Patch, series_versions
from faultfarm.kernel.source.store import Store, editing
from faultfarm.system import process
from faultfarm.system.cache import digest, identity


def apply_patches(base: str, patches: Sequence[Patch]) -> tuple[str, list[str]]:
    """The patched tree, and a note for each patch that did not fit exactly."""

    def compute() -> str:
        with editing(base) as store:
            notes = [note for patch in patches if (note := _apply(store, patch, hint))]
            tree = store.mark_whole(store.git("write-tree"))
        return json.dumps([tree, notes])

    if not patches:
        return base, []
    has_series = any(patch.series for patch in patches)
    hint = (
        "\nfaultfarm's own series are applied first; use --series none to leave them out."
        * has_series
    )
    key = digest(base, patches, identity(Store().path / "HEAD"))
    tree, notes = Store().remembered("patched", key, "result.json", compute, json.loads)
    require_self_contained(tree, "the patched source")
    return tree, notes


def _apply(store: Store, patch: Patch, hint: str) -> str | None:
    command = ["apply", "--cached", "--whitespace=nowarn"]
    exact = store.attempt(*command, feed=patch.text)
    if not exact.returncode:
        return None
    # As patch(1) does by default. It carries a series across stable updates.
    if not store.attempt(*command, "-C1", feed=patch.text).returncode:
        return f"{patch.name} applied only with reduced context"
    complaint = process.complaint(exact)
    if re.search("No space left|unable to (write|create)|quota exceeded", complaint):
        raise FarmError(f"cannot apply {patch.name}: {complaint}")
    if re.search("error: failed to read ", complaint):
        raise store.damaged(complaint)
    if not store.attempt(*command, "--reverse", "--check", feed=patch.text).returncode:
        raise InputError(f"{patch.name} does not apply: the source already has this patch")
    if patch.series:
        lines = " and ".join(series_versions(patch.series))
        raise InputError(
            f"{patch.name} does not apply: {_failed_hunk(patch, complaint)}\n"
            f"The series {patch.series} is written for Linux {lines}; leave it out of --series."
        )
    if damage := _damage(store, patch):
        raise InputError(f"{patch.name} does not apply, and looks mangled: {damage}; {ADVICE}")
    raise InputError(f"{patch.name} does not apply: {_failed_hunk(patch, complaint)}{hint}")


def _damage(store: Store, patch: Patch) -> str | None:
    """What shows only against the source: the patch would fit if that were undone."""
    unescaped = html.unescape(patch.text.decode(errors="replace")).encode()
    trimmed = re.sub(rb"(?<![ \t])[ \t]+\n", b"\n", patch.text)
    for cause, text, options in (
        ("it has HTML entities, such as &gt;", unescaped, []),
        ("white space was added at the ends of its lines", trimmed, []),
        ("it has a terminal's colour codes", re.sub(COLOUR, b"", patch.text), []),
        ("its tabs or spaces differ from the source's", patch.text, ["--ignore-whitespace"]),
    ):
        if not store.attempt("apply", "--cached", "--check", *options, feed=text).returncode:
            return cause
    return None


def _failed_hunk(patch: Patch, complaint: str) -> str:
    if failed := re.search(r"patch failed: (.+):(\d+)", complaint):
        path, line = failed.groups()
        in_file, number = False, 0
        for text in patch.text.decode(errors="replace").splitlines():
            if text.startswith("+++ "):
                in_file, number = text.split()[1].endswith(f"/{path}"), 0
            elif in_file and text.startswith("@@ "):
                number += 1
                if re.match(rf"@@ -{line}\b", text):
                    return f"hunk #{number} of {path} does not match: {text}"
    return complaint.replace("error: ", "").replace("does not exist in index", "no such file")
