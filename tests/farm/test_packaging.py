"""An installed faultfarm carries all that it needs."""

import json
import os
import subprocess
import sys

import pytest
from helpers import CHECKOUT


@pytest.mark.guest
def test_the_wheel_runs_outside_the_checkout(tmp_path):
    def python(*arguments, **more):
        command = [sys.executable, "-m", *arguments]
        return subprocess.run(command, cwd=tmp_path, check=True, stdout=subprocess.PIPE, **more)

    python("build", "--outdir", "dist", CHECKOUT)  # an sdist, and the wheel from that
    python("pip", "install", "--no-deps", "--target", "site", *tmp_path.glob("dist/*.whl"))
    env = {**os.environ, "PYTHONPATH": tmp_path / "site", "FAULTFARM_RESULTS": "results"}
    listed = python("pip", "show", "faultfarm", env=env).stdout.decode()
    assert f"Location: {tmp_path}/site" in listed
    done = python("faultfarm", "run", "--suite", "smoke", "--arch", "arm64", "--json", env=env)
    assert json.loads(done.stdout)["verdict"] == "pass"
