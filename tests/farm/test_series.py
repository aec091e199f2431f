"""The kernel patches are fit to post."""

import subprocess

import pytest

from faultfarm.kernel.source.patches import find_patches, for_version
from faultfarm.kernel.source.prepare import prepare_source
from faultfarm.kernel.source.store import Store
from faultfarm.model.request import KernelRequest
from faultfarm.system.paths import SERIES

PATCHES = sorted(SERIES.rglob("*.patch"))


@pytest.mark.guest
def test_the_series_apply_and_checkpatch_has_nothing_to_say(tmp_path):
    scripts = ["checkpatch.pl", "spelling.txt", "const_structs.checkpatch"]
    source = prepare_source(KernelRequest())
    Store().export(source.tree, [f"scripts/{name}" for name in scripts], tmp_path)
    done = subprocess.run(
        ["perl", "scripts/checkpatch.pl", "--no-tree", "--strict", "--no-signoff", *PATCHES],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.stdout.count("has no obvious style problems") == len(PATCHES), done.stdout


@pytest.mark.parametrize(
    ("version", "is_ported"),
    [("6.1.4", False), ("6.12.122", False), ("7.3.0", True), ("7.10.1", True)],
)
def test_a_series_is_chosen_by_version(version, is_ported):
    patches = find_patches(["controls", "delays"], []).patches
    chosen = for_version(patches, version)
    assert [patch.subject for patch in chosen] == [patch.subject for patch in patches]
    assert (b"mm/mmap_lock.c" in chosen[0].text) == is_ported


def test_a_series_that_does_not_fit_names_its_versions(fake_farm):
    assert fake_farm.run("--series", "controls").refuses("is written for Linux 6.12 and 7.3")
