"""The entries of a tree that stand for contents elsewhere: symbolic links and submodules.

A tree id covers only their names, so a tree is built only once none of them leads out of it.
"""

import json
import os
import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass

from faultfarm.errors import InputError
from faultfarm.kernel.source.store import Store

_ENTRY = re.compile(r"\0(120000|160000) \w+ (\w+)\t([^\0]+)")
_MAX_HOPS = 40  # as in Linux
# Links that editors and kbuild leave in a tree, and that no build reads.
_UNREAD = re.compile(
    r"source|vmlinux-gdb\.py|\.config(\.old)?|rust-project\.json|(.*/)?"
    r"(compile_commands\.json|tags|TAGS|ID|G(PATH|RTAGS|SYMS|TAGS)|n?cscope\.\w+(\.\w+)?"
    r"|\.clangd|\.ccls|\.gdbinit|\.#[^/]*)"
)


@dataclass(frozen=True)
class TreeLinks:
    targets: dict[str, str]  # of each symbolic link
    submodules: dict[str, str]  # the commit of each
    declared: list[str]  # the paths in .gitmodules


def links_in(tree: str) -> TreeLinks:
    def find() -> str:
        store = Store()
        listing = "\0" + store.git("ls-tree", "-r", "-z", tree)
        entries = _ENTRY.findall(listing)
        links = {path: blob for mode, blob, path in entries if mode == "120000"}
        targets = dict(zip(links, map(os.fsdecode, store.blobs([*links.values()])), strict=True))
        submodules = {path: commit for mode, commit, path in entries if mode == "160000"}
        declared = submodule_names(tree) if "\t.gitmodules\0" in listing else {}
        return json.dumps([targets, submodules, [*declared]])

    return TreeLinks(*Store().remembered("links", tree, "links.json", find, json.loads))


def submodule_names(tree: str) -> dict[str, str]:
    """By path."""
    asking = ["config", "-z", "--blob", f"{tree}:.gitmodules", "--get-regexp", r"\.path$"]
    settings = os.fsdecode(Store().attempt(*asking).stdout)
    return {path: name for name, path in re.findall(r"submodule\.(.*)\.path\n([^\0]+)", settings)}


def is_unread(link: str) -> bool:
    return bool(_UNREAD.fullmatch(link))


def leaves_tree(link: str, targets: Mapping[str, str]) -> bool:
    """Follows it one name at a time, as the kernel does: ".." after a link is not lexical."""
    here, ahead, hops = "", link.split("/")[::-1], 0
    while ahead and hops <= _MAX_HOPS:
        name = ahead.pop()
        path = posixpath.join(here, name)
        if name == "..":
            if not here:
                return True
            here = posixpath.dirname(here)
        elif path in targets:
            if targets[path].startswith("/"):
                return True
            ahead += targets[path].split("/")[::-1]
            hops += 1
        elif name not in ("", "."):
            here = path
    return False


def require_self_contained(tree: str, what: str) -> None:
    links = links_in(tree)
    for link, target in links.targets.items():
        if leaves_tree(link, links.targets) and not is_unread(link):
            raise InputError(
                f"{what}: the link {link} -> {target} leaves the tree, so its contents cannot be "
                "copied; replace the link with its contents, "
                "or give a folder as --source without --rev"
            )
    if links.submodules:
        raise missing_submodule(what, min(links.submodules))


def missing_submodule(what: str, path: str) -> InputError:
    return InputError(
        f"{what}: the contents of the submodule {path} cannot be copied; "
        "give as --source a clone in which `git submodule update --init` has fetched them"
    )
