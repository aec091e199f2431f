"""The builds of a run share a checkout and the cores. Nothing else gets in."""

import threading
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from helpers import behave

from faultfarm.kernel.build.workspace import build_tree
from faultfarm.kernel.source.prepare import prepare_source
from faultfarm.kernel.variants import ARCHES
from faultfarm.model.request import KernelRequest
from faultfarm.system import host

X86 = ARCHES["x86_64"]


@pytest.fixture(autouse=True)
def two_cores(tmp_path, monkeypatch):
    monkeypatch.setenv("FAULTFARM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("FAULTFARM_CORES", "2")


@pytest.fixture
def pool():
    with ThreadPoolExecutor(3) as pool:
        yield pool


def source_of(tree):
    return prepare_source(KernelRequest(source=str(tree), series=()))


def waits(future):
    return not wait([future], timeout=0.5).done


def enter(context):
    with context:
        return True


def test_builds_of_one_source_run_at_once(tree, pool):
    source, meeting = source_of(tree), threading.Barrier(3, timeout=60)

    def build(name):
        with build_tree(source, X86, name):
            return meeting.wait()

    assert sorted(pool.map(build, "abc")) == [0, 1, 2]


def test_another_source_waits_and_then_gets_its_own_files(tree, pool):
    sound = source_of(tree)
    behave(tree, "fails")
    failing = source_of(tree)

    def header(source):
        with build_tree(source, X86, "other") as built:
            return (built.checkout / "include/mm.h").read_text()

    with build_tree(sound, X86, "first") as built:
        other = pool.submit(header, failing)
        assert waits(other)
        assert "fails" not in (built.checkout / "include/mm.h").read_text()
    assert "fails" in other.result()


def test_one_build_tree_has_one_user(tree, pool):
    source = source_of(tree)
    with build_tree(source, X86, "same"):
        second = pool.submit(enter, build_tree(source, X86, "same"))
        assert waits(second)
    assert second.result()


def test_make_gets_a_job_for_each_core(tree):
    meet = "touch $(O)/$@; timeout 60 sh -c 'until [ -e $(O)/a -a -e $(O)/b ]; do sleep .1; done'"
    with (tree / "Makefile").open("a") as makefile:
        makefile.write(f"a b:\n\t@{meet}\n\t@echo $@ met the other\n")
    with build_tree(source_of(tree), X86, "jobs") as built:
        assert built.make("a", "b").count("met the other") == 2


def test_only_a_guest_that_shares_cores_boots_beside_a_build(pool):
    with host.building():
        assert pool.submit(enter, host.beside_builds(256)).result(timeout=60)
        racing = pool.submit(enter, host.reserve(1))
        huge = pool.submit(enter, host.beside_builds(host.memory_mib()))
        assert waits(racing)
        assert waits(huge)
    assert racing.result()
    assert huge.result()
