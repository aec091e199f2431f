"""The names that `import faultfarm` offers."""

import re
import shlex
import subprocess
import sys

import pytest
from helpers import CHECKOUT, FAKES, HERE, git
from histories import commit

import faultfarm


@pytest.fixture
def given(fake_farm, tree, empty_rootfs, monkeypatch):
    for name, value in fake_farm.env.items():
        monkeypatch.setenv(name, value)
    where = {"arches": "x86_64", "accel": "tcg", "rootfs": empty_rootfs}
    return {**where, "source": tree, "suites": FAKES / "tiny.yaml"}


def test_every_name_is_there_and_on_the_page():
    page = (CHECKOUT / "docs/reference/python-api.md").read_text()
    for name in faultfarm.__all__:
        assert getattr(faultfarm, name).__name__ == name
        assert f"`{name}" in page


def test_importing_it_loads_no_large_library():
    program = "import sys, faultfarm.cli; print({'pydantic', 'httpx', 'jinja2'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_the_example_on_the_page(given, tree, tmp_path, monkeypatch, capsys):
    page = (CHECKOUT / "docs/reference/python-api.md").read_text()
    example = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    commit(tree, "Break it", "fails")
    real = faultfarm.make_request
    monkeypatch.setattr(faultfarm, "make_request", lambda **asked: real(**asked | given), False)
    monkeypatch.chdir(tmp_path)
    exec(example.replace('patches="my.patch", ', ""), {})
    assert "x86_64 tiny/victim: fail" in capsys.readouterr().out
    assert len(list(tmp_path.glob("results/runs/*/index.html"))) == 1


def test_a_comparison_and_its_command(given, fake_farm, tree):
    commit(tree, "Slow it down", "slower")
    given["suites"] = FAKES / "timed.yaml"
    revs = {"base": "main~1", "new": "main"}
    variants = {name: faultfarm.make_request(**given, rev=rev) for name, rev in revs.items()}
    found = faultfarm.run_comparison(variants, fake_farm.results, budget=0)
    assert "timed/victim:rate" in {m.metric for m in found.comparisons if m.verdict == "worse"}
    assert fake_farm(*shlex.split(found.command)[1:]).status == 1
    variants["new"] = faultfarm.make_request(**given, cpus=2)
    with pytest.raises(faultfarm.InputError, match="in more than its kernel"):
        faultfarm.run_comparison(variants, fake_farm.results)


def test_a_bisection(given, fake_farm, tree):
    git(tree, "tag", "start")
    commit(tree, "Harmless")
    culprit = commit(tree, "Break the build", builds=False)
    request = faultfarm.make_request(**given)
    found = faultfarm.run_bisection(request, "start", "main", fake_farm.results, case="build")
    assert found.culprit == culprit
    assert faultfarm.Archive(fake_farm.results).bisections.get("latest") == found


def test_ingest(given, tmp_path):
    run = faultfarm.ingest(str(HERE / "reports/arm64.log"), tmp_path / "results")
    assert (run.verdict, run.arches) == ("fail", ["arm64"])
