"""The kernel patches are fit to post."""

import subprocess

import pytest

from faultfarm.kernel.source.prepare import prepare_source
from faultfarm.kernel.source.store import Store
from faultfarm.model.request import KernelRequest
from faultfarm.system.paths import SERIES

PATCHES = sorted(SERIES.glob("*/*.patch"))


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
