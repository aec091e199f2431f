"""A run says nothing about a change that it did not compile."""

import pytest
from helpers import behave, git

from faultfarm.kernel.build.needs import options_to_build
from faultfarm.kernel.source.prepare import prepare_source
from faultfarm.model.request import KernelRequest

ADVICE = "mm/cma.c was not compiled: add --kconfig CONFIG_CMA=y"


def append(path, text):
    path.write_text(path.read_text() + text)


def as_patch(tree):
    (patch := tree.parent / "my.patch").write_text(git(tree, "diff"))
    git(tree, "checkout", ".")
    return ("--patch", patch)


def as_edit(tree):
    return ()


def as_branch(tree):
    git(tree, "checkout", "-qb", "topic")
    git(tree, "commit", "-qam", "Change")
    return ()


def as_unpushed_commit(tree):
    git(tree, "update-ref", "refs/remotes/origin/main", "HEAD")
    git(tree, "commit", "-qam", "Change")
    return ()


def as_commits_since(tree):
    git(tree, "commit", "-qam", "Change")
    return ("--since", "main~1")


@pytest.mark.parametrize(
    "given", [as_patch, as_edit, as_branch, as_unpushed_commit, as_commits_since]
)
def test_a_change_that_is_not_compiled_has_no_verdict(fake_farm, kbuild, given):
    append(kbuild / "mm/cma.c", "syntax error\n")
    options = given(kbuild)
    answer = fake_farm.run(*options)
    assert (answer.status, answer.outcomes["build"]) == (3, "error")
    assert answer.json["coverage"]["changed"]["not_built"] == ["mm/cma.c"]
    assert ADVICE in answer.json["notes"]
    assert fake_farm("rerun", "latest").status == 3
    accepted = fake_farm.run(*options, "--allow-unbuilt")
    assert (accepted.status, ADVICE in accepted.json["notes"]) == (0, True)
    assert fake_farm.run(*options, "--kconfig", "CONFIG_CMA=y").status == 1


def test_check_and_compare_have_no_verdict_either(fake_farm, kbuild):
    append(kbuild / "mm/cma.c", "syntax error\n")
    as_branch(kbuild)
    checked = fake_farm("check", "--json", *fake_farm.defaults)
    assert (checked.status, ADVICE in checked.json["notes"]) == (3, True)
    variants = ("--variant", "base: --rev main", "--variant", "new: --rev topic")
    compared = fake_farm("compare", "--json", *fake_farm.defaults, *variants)
    assert (compared.status, ADVICE in compared.json["notes"]) == (3, True)


def test_when_only_some_is_compiled_the_summary_names_the_rest(fake_farm, kbuild):
    # An object that an earlier config left does not count.
    assert fake_farm.run("--kconfig", "CONFIG_CMA=y").status == 0
    append(kbuild / "include/cma.h", "syntax error\n")
    append(kbuild / "include/mm.h", "extern int more;\n")
    answer = fake_farm("run", *fake_farm.defaults)
    assert answer.status == 0
    assert "note: include/cma.h was not compiled: add --kconfig CONFIG_CMA=y" in answer.stdout
    assert "mm.h" not in answer.stdout


@pytest.mark.parametrize(
    ("committed", "edited", "status"), [("cma", "memory", 0), ("memory", "cma", 3)]
)
def test_on_a_branch_the_edits_must_be_compiled(fake_farm, kbuild, committed, edited, status):
    append(kbuild / f"mm/{committed}.c", "int one;\n")
    as_branch(kbuild)
    append(kbuild / f"mm/{edited}.c", "int other;\n")
    (kbuild / "repro.c").write_text("int main;\n")
    for answer in (fake_farm.run(), fake_farm("rerun", "--json", "latest")):
        assert (answer.status, answer.json["notes"]) == (status, [ADVICE])


def test_what_is_no_code_and_what_is_on_main_need_not_be_compiled(fake_farm, kbuild):
    append(kbuild / "mm/cma.c", "int more;\n")
    git(kbuild, "commit", "-qam", "Someone else's")
    append(kbuild / "README", "more")
    answer = fake_farm.run()
    assert (answer.status, answer.json["coverage"], answer.json["notes"]) == (0, None, [])


def test_warnings_in_changed_files_are_reported_even_from_an_earlier_build(fake_farm, kbuild):
    append(kbuild / "mm/cma.c", "static int not_mine;\n")
    git(kbuild, "commit", "-qam", "Someone else's")
    append(kbuild / "mm/memory.c", "static int unused;\n")
    for _ in range(2):
        (note,) = fake_farm.run("--kconfig", "CONFIG_CMA=y").json["notes"]
        assert note.startswith("mm/memory.c:10:12: warning: 'unused' defined but not used")
        append(kbuild / "README", "so that the kernel is built again, but not that object")
    git(kbuild, "checkout", "mm/memory.c")
    behave(kbuild, "other")
    assert fake_farm.run("--kconfig", "CONFIG_CMA=y").json["notes"] == []


MAKEFILES = {
    "Kbuild": "obj-y += fs/ mm/\nobj-$(CONFIG_NET) += net/\n",
    "fs/Makefile": "obj-$(CONFIG_XFS_FS) += xfs/\n",
    "fs/xfs/Makefile": "obj-y += xfs.o\nxfs-$(CONFIG_XFS_RT) += a.o \\\n\tlibxfs/rt.o\n",
    "mm/Makefile": "ifdef CONFIG_SWAP\nobj-$(CONFIG_A) += a.o # b.o\nelse\nobj-$(CONFIG_B) += b.o\n"
    "endif\nobj-$(CONFIG_DAMON) += damon.o\ndamon-y := core.o\n",
    "mm/core.c": '#include "part.c"\n',
    "net/Makefile": "obj-y += socket.o\n",
}


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("mm/a.c", "--kconfig CONFIG_SWAP=y --kconfig CONFIG_A=y"),
        ("mm/b.c", "--kconfig CONFIG_B=y"),
        ("mm/core.c", "--kconfig CONFIG_DAMON=y"),
        ("mm/part.c", "--kconfig CONFIG_DAMON=y"),
        ("net/socket.c", "--kconfig CONFIG_NET=y"),
        ("fs/xfs/libxfs/rt.c", "--kconfig CONFIG_XFS_RT=y"),
        ("arch/powerpc/mm/fault.c", "--arch ppc64le"),
        ("arch/s390/mm/fault.c", ""),
        ("tools/testing/selftests/mm/cow.c", "--suite kselftest:mm"),
        ("mm/forgotten.c", ""),
    ],
)
def test_the_option_that_would_build_a_file(tree, fake_cache, monkeypatch, name, options):
    monkeypatch.setenv("FAULTFARM_CACHE", str(fake_cache))
    for path, text in MAKEFILES.items():
        (tree / path).parent.mkdir(parents=True, exist_ok=True)
        (tree / path).write_text(text)
    source = prepare_source(KernelRequest(source=str(tree), series=()))
    configs = {"x86_64": {"CONFIG_XFS_FS": "y", "CONFIG_NET": "m"}}
    assert " ".join(options_to_build(source.tree, name, configs)) == options
