"""A warm cache gives what a cold one would."""

import os
import shutil
import time
from pathlib import Path

import pytest
from helpers import behave, git

from faultfarm.errors import CompileError, FarmError
from faultfarm.kernel.build.diagnose import diagnose
from faultfarm.system.cache import cached, checked


@pytest.fixture
def cache(fake_farm, tmp_path):
    """One of its own, to damage."""
    fake_farm.env["FAULTFARM_CACHE"] = str(tmp_path / "cache")
    return tmp_path / "cache"


@pytest.mark.parametrize("forgotten", ["mm/new.c", "include/new.h"])
def test_a_file_that_a_commit_lacks_is_missed(fake_farm, kbuild, cache, forgotten):
    (kbuild / "mm/Makefile").write_text("obj-y := memory.o new.o\n")
    (kbuild / "mm/new.c").write_text("#include <new.h>\n")
    (kbuild / "include/new.h").write_text("int new;\n")
    assert fake_farm.run().status == 0
    git(kbuild, "add", ".", f":!{forgotten}")
    git(kbuild, "commit", "-qm", "Forget one")
    answer = fake_farm.run("--rev", "HEAD")
    assert (answer.status, answer.outcomes["build"]) == (1, "fail")
    assert "new." in answer.results["build"]["reason"]
    assert fake_farm.run().status == 0


def test_a_generated_header_whose_rule_is_gone_is_missed(fake_farm, kbuild, cache):
    rule = "generated = $(O)/made.h\n$(O)/made.h:\n\techo 'int made;' > $@\n"
    (kbuild / "mm/Makefile").write_text(f"obj-y := memory.o\n{rule}")
    (kbuild / "include/mm.h").write_text('#include <made.h>\n#define BEHAVIOUR "sound"\n')
    assert fake_farm.run().status == 0
    (built,) = cache.glob("trees/*/*/mm/memory.o")
    time_built = built.stat().st_mtime_ns
    assert fake_farm.run("--kconfig", "CONFIG_OTHER=y").status == 0
    assert built.stat().st_mtime_ns == time_built
    (kbuild / "mm/Makefile").write_text("obj-y := memory.o\n")
    assert "made.h: No such file" in fake_farm.run().results["build"]["reason"]


@pytest.mark.parametrize("broken", ["Makefile", "data.txt", "generate.sh"])
def test_an_output_that_can_no_longer_be_made_is_missed(fake_farm, kbuild, cache, broken):
    objects = "obj-y := memory.o blob.o\n"
    rule = "$(O)/mm/blob.o: $(CURDIR)/mm/data.txt | prepare\n\tsh mm/generate.sh $< > $@\n"
    files = {"Makefile": objects + rule, "data.txt": "data\n", "generate.sh": "cat $1\n"}
    for name, text in files.items():
        (kbuild / "mm" / name).write_text(text)
    assert fake_farm.run().status == 0
    (kbuild / "mm" / broken).unlink()
    if text := {"Makefile": objects, "generate.sh": "exit 1\n"}.get(broken):
        (kbuild / "mm" / broken).write_text(text)
    assert fake_farm.run().outcomes["build"] == "fail"


def test_one_more_object_in_a_makefile_keeps_the_others(fake_farm, kbuild, cache):
    assert fake_farm.run().status == 0
    (built,) = cache.glob("trees/*/*/mm/memory.o")
    time_built = built.stat().st_mtime_ns
    (kbuild / "mm/Makefile").write_text("# Two\nobj-y := memory.o \\\n\tcma.o\n")
    assert fake_farm.run().status == 0
    assert (built.stat().st_mtime_ns, built.with_stem("cma").exists()) == (time_built, True)


@pytest.mark.parametrize("has_tree", [True, False])
@pytest.mark.parametrize("folder", ["mm", "drivers/include"])
def test_a_new_header_hides_the_old_one_from_ccache_too(fake_farm, kbuild, cache, folder, has_tree):
    (kbuild / "mm/Makefile").write_text("obj-y := memory.o\noverride CC += -Idrivers/include\n")
    assert fake_farm.run().status == 0
    if not has_tree:
        shutil.rmtree(cache / "trees")
    (kbuild / folder).mkdir(parents=True, exist_ok=True)
    (kbuild / folder / "mm.h").write_text('#define BEHAVIOUR "fails"\n')
    assert fake_farm.run().outcomes["tiny/victim"] == "fail"


@pytest.mark.parametrize("ahead", ["trees/*/x86_64-debug/**/*", "trees/**/*"])
def test_times_in_the_future_hide_no_edit(fake_farm, tree, cache, ahead):
    assert fake_farm.run().status == 0
    for path in cache.glob(ahead):
        os.utime(path, (time.time() + 3600,) * 2)
    behave(tree, "fails")
    assert fake_farm.run().status == 1


def test_a_retargeted_link_is_followed(fake_farm, kbuild, cache):
    for behaviour in ("fails", "sound"):
        (kbuild / f"include/{behaviour}.h").write_text(f'#define BEHAVIOUR "{behaviour}"\n')
    for behaviour, status in (("sound", 0), ("fails", 1)):
        (kbuild / "include/mm.h").unlink()
        (kbuild / "include/mm.h").symlink_to(f"{behaviour}.h")
        assert fake_farm.run().status == status


def zero(path):
    path.write_bytes(bytes(path.stat().st_size))


def truncate(path):
    os.truncate(path, 10)


@pytest.mark.parametrize("damage", [zero, truncate, Path.unlink])
def test_a_damaged_cache_is_mended_and_blames_no_kernel(fake_farm, tree, cache, damage):
    assert fake_farm.run().status == 0
    for files in ("kernels/*/image", "rootfs/*/rootfs.cpio", "workloads/*/bin/runner"):
        (path,) = cache.glob(files)
        whole = path.read_bytes()
        damage(path)
        assert (fake_farm.run().status, path.read_bytes()) == (0, whole)
    for number, files in enumerate(["src/mm/memory.c", "*/.faultfarm-configured", "namesakes"]):
        damage(*cache.glob(f"trees/*/{files}"))
        assert fake_farm.run("--kconfig", f"CONFIG_OTHER_{number}=y").status == 0
    for path in [*cache.glob("trees/*/index"), *cache.glob("trees/*/*/.faultfarm-state")]:
        damage(path)
    behave(tree, "fails")
    assert fake_farm.run().outcomes["tiny/victim"] == "fail"


@pytest.mark.parametrize("character", "$', ")
def test_a_cache_path_that_kbuild_cannot_take_is_not_the_kernels_fault(
    fake_farm, tmp_path, character
):
    fake_farm.env["FAULTFARM_CACHE"] = str(tmp_path / f"a{character}b")
    answer = fake_farm.run()
    assert (answer.status, answer.outcomes["build"]) == (3, "error")
    assert f"because of the {character!r}" in answer.results["build"]["reason"]


def test_a_download_from_before_checksums_is_kept_and_then_checked(cache, monkeypatch):
    monkeypatch.setenv("FAULTFARM_CACHE", str(cache))
    file = cached("packages", "key", lambda entry: (entry / "a").write_text("old")) / "a"
    for expected in ("old", "new"):
        checked("packages", "key", lambda entry: (entry / "a").write_text("new"), adopts=True)
        assert file.read_text() == expected
        truncate(file)


HARMLESS = "/bin/sh: 1: pahole: not found"
ERROR = ["mm/a.c:1:2: error: oops", "make[2]: *** [Makefile:1: mm/a.o] Error 1"]
STOPPED = "make[2]: *** [Kbuild:24: timeconst.h] Error 127"


@pytest.mark.parametrize(
    ("log", "kind", "named"),
    [
        ([HARMLESS, *ERROR], CompileError, "oops"),
        (["a.c:1:2: warning: #warning No space left on device", *ERROR], CompileError, "oops"),
        ([HARMLESS, "/bin/sh: 1: bc: not found", STOPPED], FarmError, "bc: not found"),
        (["/bin/sh: 1: /src/scripts/new.sh: not found", STOPPED], CompileError, "scripts/new.sh"),
        (["a.c:9:1: fatal error: No space left on device", *ERROR], FarmError, "No space"),
    ],
)
def test_whose_fault_a_failed_build_is(log, kind, named):
    error = diagnose("\n".join(log), Path("/src"))
    assert (type(error), named in str(error)) == (kind, True)
