import os
import shutil
from urllib.parse import urlsplit

import fake_lava
import pytest
from archives import Maker
from helpers import FAKES, Farm, git
from hypothesis import settings
from playwright.sync_api import expect, sync_playwright

from faultfarm.guest.cpio import Cpio

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]

# Or each of the thousand commands that the tests start would compile faultfarm again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
expect.set_options(timeout=60_000)  # the machine may be busy


@pytest.fixture
def farm(tmp_path):
    """With the user's own cache, so that real kernels are built once."""
    return Farm(tmp_path / "results")


@pytest.fixture(scope="session")
def fake_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="session")
def empty_rootfs(tmp_path_factory):
    path = tmp_path_factory.mktemp("rootfs") / "empty.cpio"
    with path.open("wb") as file, Cpio(file) as cpio:
        cpio.folder("bin")
    return path


@pytest.fixture
def tree(tmp_path):
    """A fake kernel in git, with contents that no other test's has."""
    folder = shutil.copytree(FAKES / "kernel", tmp_path / "linux")
    (folder / "README").write_text(str(tmp_path))
    git(folder, "init", "-q", "-b", "main")
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "Start")
    return folder


@pytest.fixture
def kbuild(tree):
    """The fake kernel with per-folder makefiles, and a file that is built only on request."""
    shutil.copyfile(FAKES / "kbuild.mk", tree / "Makefile")
    (tree / "mm/Makefile").write_text("obj-y := memory.o\nobj-$(CONFIG_CMA) += cma.o\n")
    (tree / "mm/cma.c").write_text("#include <cma.h>\nint cma;\n")
    (tree / "include/cma.h").write_text("extern int cma;\n")
    git(tree, "add", ".")
    git(tree, "commit", "-qm", "Use kbuild")
    return tree


@pytest.fixture
def fake_farm(tmp_path, tree, fake_cache, empty_rootfs):
    """The real engine and compiler, with a fake kernel and a fake QEMU."""
    env = {"FAULTFARM_CACHE": str(fake_cache), "PATH": f"{FAKES}:{os.environ['PATH']}"}
    where = ("--arch", "x86_64", "--accel", "tcg", "--rootfs", empty_rootfs)
    what = ("--source", tree, "--suite", FAKES / "tiny.yaml")
    return Farm(tmp_path / "results", env, (*where, *what))


@pytest.fixture
def made(tmp_path, fake_cache, monkeypatch):
    monkeypatch.setenv("FAULTFARM_CACHE", str(fake_cache))
    return Maker(tmp_path / "results")


@pytest.fixture
def fake_lab(monkeypatch, tmp_path):
    with fake_lava.serving(monkeypatch, tmp_path) as lab:
        yield lab


@pytest.fixture(scope="module")
def browser():
    program = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert program, "install chromium, or name it in CHROMIUM"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE)


@pytest.fixture
def page(browser):
    """Any console error, or request to elsewhere, fails the test."""
    page, complaints = browser.new_page(), []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    hosts = set()
    page.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
    yield page
    page.close()
    assert complaints == []
    assert hosts <= {None, "127.0.0.1"}
