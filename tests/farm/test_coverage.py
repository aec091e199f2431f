"""Coverage of the change, with a real line table and a fake QEMU."""

import os
import shutil
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest
from helpers import FAKES, behave, git

from faultfarm.model.coverage import ChangeCoverage, Coverage
from faultfarm.model.describe_coverage import headline

MEMORY = """\
#include "mm.h"

const char behaviour[] = "behaviour=" BEHAVIOUR " runs=victim:swap_in runs=first:fault"
	" runs=extra:collapse";
int count;

int fault(void)
{
	count += 1;
	return 0;
}

int swap_in(void)
{
	count += 2;
	count += 3;
	count += 4;
	return 0;
}

int collapse(void)
{
	count += 5;
	return 0;
}
"""


@pytest.fixture
def edit(tree):
    shutil.copyfile(FAKES / "lines.mk", tree / "Makefile")
    (tree / "mm/memory.c").write_text(MEMORY)
    git(tree, "commit", "-qam", "Have a line table")

    def replace(old, new, name="mm/memory.c"):
        text = (tree / name).read_text()
        assert text.count(old) == 1
        (tree / name).write_text(text.replace(old, new))

    return replace


@pytest.fixture
def half_covered(edit, fake_cache):
    shutil.rmtree(fake_cache / "reach", ignore_errors=True)
    edit("count += 3;", "count += 30;\n\t/* <b>why</b> */\n\tcount += 31;")
    edit("count += 5;", "count += 50;\n\n\tcount += 51;")


def suite(folder, name, *cases):
    rows = "".join(f"  - {{name: {case}, command: 'true'}}\n" for case in cases)
    (folder / f"{name}.yaml").write_text(f"cases:\n{rows}")
    return "--suite", folder / f"{name}.yaml"


def test_the_lines_that_ran_are_counted_and_the_rest_named(fake_farm, half_covered):
    answer = fake_farm.run()
    changed = answer.json["coverage"]["changed"]
    assert (answer.status, changed["lines"], changed["ran"]) == (0, 4, 2)
    assert changed["not_run"] == ["mm/memory.c:25-27"]
    assert changed["arches"]["x86_64"]["cases"] == {"tiny/victim": ["mm/memory.c:16-18"]}
    shown = fake_farm("show", "latest").stdout
    assert "Your change: 2 of 4 lines ran\n  not run: mm/memory.c:25-27 in collapse\n" in shown
    mail = fake_farm("export", "latest", "--format", "mail").stdout
    assert ("Your change: 2 of 4 lines ran" in mail, "not run" in mail) == (True, False)
    page = (Path(answer.json["folder"]) / "index.html").read_text()
    assert (page.count('"counted not-run"'), "&lt;b&gt;why" in page) == (2, True)
    assert '✗ not run</span>\n</td><td class="source">+\tcount += 50;' in page
    tracefile = fake_farm("export", "latest", "--format", "lcov").stdout.splitlines()
    assert {"SF:mm/memory.c", "DA:16,1", "DA:25,0", "FNDA:0,collapse"} <= set(tracefile)
    assert fake_farm("rerun", "latest", "--json").json["coverage"] == answer.json["coverage"]


def test_the_verdict_says_that_none_of_the_change_ran(fake_farm, edit, tmp_path):
    edit("count += 5;", "count += 50;")
    answer = fake_farm("run", *fake_farm.defaults)
    verdict = next(line for line in answer.stdout.splitlines() if line.startswith("PASS: run"))
    assert (answer.status, verdict.endswith("; none of your change ran")) == (0, True)
    mail = fake_farm("export", "latest", "--format", "mail").stdout
    assert "none of your change ran" in " ".join(mail.partition("\ncommit")[0].split())
    assert fake_farm("report", "--out", tmp_path / "site").status == 0
    for folder in (fake_farm.results, tmp_path / "site"):
        [page] = folder.glob("runs/2*/index.html")
        assert "none of your change ran</span></h1>" in page.read_text()


def test_the_verdict_says_that_no_changed_statement_was_compiled(fake_farm, edit):
    edit("\tcount += 1;\n", "\tcount += 1;\n#ifdef CONFIG_OFF\n\tcount = 0;\n#endif\n")
    shown = fake_farm("run", *fake_farm.defaults).stdout
    assert "not counted, for lack of instructions: mm/memory.c:10-12\n" in shown
    assert "s; none of your change is known to have run\n" in shown


@pytest.mark.parametrize(("percent", "status"), [("50", 0), (" 50.1 % ", 3)])
def test_too_little_coverage_gives_no_verdict(fake_farm, half_covered, percent, status):
    answer = fake_farm.run("--require-coverage", percent)
    junit = ElementTree.parse(Path(answer.json["folder"]) / "junit.xml")
    messages = [error.get("message") for error in junit.iter("error")]
    wanted = ["50% of your change ran, and --require-coverage asks for 50.1%"] * bool(status)
    assert (answer.status, messages) == (status, wanted)
    ktap = fake_farm("export", "latest", "--format", "ktap").stdout
    assert ("not ok" in ktap) == bool(status)


def test_a_failure_stays_one_with_too_little_coverage(fake_farm, tree, half_covered):
    behave(tree, "fails")
    assert fake_farm.run("--require-coverage", "100").status == 1


def test_inlined_header_code_counts_where_it_is_written_and_called(fake_farm, tree, edit):
    with (tree / "include/mm.h").open("a") as header:
        header.write(
            "static inline __attribute__((always_inline)) void used(int *p)\n{\n\t*p = 1;\n}\n"
            "static inline void unused(int *p)\n{\n\t*p = 2;\n}\n"
        )
    edit("count += 1;", "used(&count);")
    ran = fake_farm.run().json["coverage"]["changed"]["arches"]["x86_64"]
    assert ran["lines"] == ran["ran"]
    assert ran["cases"] == {"tiny/first": ["include/mm.h:4-5", "mm/memory.c:9"]}


def test_a_patch_counts_without_the_branch_under_it(fake_farm, tree, edit, tmp_path):
    git(tree, "checkout", "-qb", "work")
    edit("count += 5;", "count += 50;")
    git(tree, "commit", "-qam", "Change collapse")
    edit("count += 1;", "count += 10;\n\tcount += 11;")
    (tmp_path / "my.patch").write_text(git(tree, "diff"))
    git(tree, "checkout", ".")
    changed = fake_farm.run("--patch", tmp_path / "my.patch").json["coverage"]["changed"]
    assert (changed["lines"], changed["not_run"]) == (2, [])
    changed = fake_farm.run().json["coverage"]["changed"]
    assert (changed["lines"], changed["not_run"]) == (1, ["mm/memory.c:23"])


def test_a_moved_file_counts_by_its_edits(fake_farm, tree, edit):
    git(tree, "checkout", "-qb", "work")
    git(tree, "mv", "mm/memory.c", "mm/fäult path.c")
    (tree / "mm/memory.c").write_text('#include "fäult path.c"\n')
    git(tree, "add", ".")
    git(tree, "commit", "-qm", "Move")
    git(tree, "branch", "-f", "main")
    git(tree, "mv", "mm/fäult path.c", "mm/new.c")
    (tree / "mm/memory.c").write_text('#include "new.c"\n')
    edit("count += 5;", "count += 50;", "mm/new.c")
    git(tree, "commit", "-qam", "Move again")
    changed = fake_farm.run().json["coverage"]["changed"]
    assert (changed["lines"], changed["not_run"]) == (1, ["mm/new.c:23"])


def test_a_check_reports_the_branchs_coverage(fake_farm, tree, edit):
    git(tree, "checkout", "-qb", "work")
    edit("count += 5;", "count += 50;")
    git(tree, "commit", "-qam", "Change collapse")
    answer = fake_farm("check", *fake_farm.defaults)
    lines = answer.stdout.strip().splitlines()
    assert (answer.status, lines[0].endswith("; none of your change ran")) == (0, True)
    assert "Your change: 0 of 1 line ran" in lines
    [page] = fake_farm.results.glob("pushes/*/index.html")
    assert "none of your change ran</span></h1>" in page.read_text()
    assert fake_farm("check", *fake_farm.defaults, "--require-coverage", "1").status == 3


def test_every_file_without_a_change(fake_farm, edit):
    assert fake_farm.run().json["coverage"] is None
    assert fake_farm("export", "latest", "--format", "lcov").refuses("has no coverage")
    files = fake_farm.run("--coverage", "all").json["coverage"]["files"]
    assert files == {"mm/memory.c": {"lines": 14, "ran": 10}}


def test_a_qemu_without_plugins_costs_only_the_coverage(fake_farm, half_covered, tmp_path):
    (qemu := tmp_path / "qemu-system-x86_64").write_text(
        '#!/bin/sh\ncase "$*" in *-plugin*) echo "-plugin: invalid option" >&2; exit 1;; esac\n'
        f'exec {FAKES}/qemu-system-x86_64 "$@"\n'
    )
    qemu.chmod(0o755)
    fake_farm.env["PATH"] = f"{tmp_path}:{os.environ['PATH']}"
    answer = fake_farm("run", *fake_farm.defaults)
    assert answer.status == 0
    assert "was not measured: QEMU cannot load the plugin: -plugin: invalid option" in answer.stdout
    assert fake_farm.run("--require-coverage", "1").status == 3


def test_what_earlier_runs_reached_gives_advice_and_the_order(fake_farm, half_covered, tmp_path):
    fake_farm.run(*suite(tmp_path, "deep", "extra"))
    answer = fake_farm.run()
    assert answer.json["boots"][0]["cases"][0] == "tiny/victim"
    assert "in collapse (reached by --suite deep)" in fake_farm("show", "latest").stdout
    assert fake_farm.run("--deterministic").json["boots"][0]["cases"][0] == "tiny/first"
    fake_farm.run("-k", "first")
    assert "in swap_in (reached by -k tiny/victim)" in fake_farm("show", "latest").stdout


@pytest.mark.parametrize("how", [(), ("--deterministic",)])
def test_the_cases_that_reach_it_run_with_more_seeds(fake_farm, tree, half_covered, tmp_path, how):
    options = (*suite(tmp_path, "slow", "long"), "--seed", "1", *how)
    answer = fake_farm.run(*options)
    assert [boot["seed"] for boot in answer.json["boots"]] == [None, 2, 3, 4, 5]
    assert answer.json["coverage"]["changed"]["arches"]["x86_64"]["repeated"] == {"tiny/victim": 4}
    behave(tree, "fails_with_seed_2")
    assert fake_farm.run(*options, "--extra-time", "0").status == 0
    answer = fake_farm.run(*options)
    assert (answer.outcomes["tiny/victim"], len(answer.json["boots"])) == ("fail", 2)
    for only in ((), ("-k", "victim")):
        assert fake_farm("rerun", answer.json["run"], *only).status == 1
        assert fake_farm("rerun", "latest").status == 1


def test_a_bug_that_another_seed_finds_is_not_new_if_the_base_has_it(
    fake_farm, tree, edit, tmp_path
):
    behave(tree, "fails_with_seed_2")
    git(tree, "commit", "-qam", "An old bug")
    git(tree, "checkout", "-qb", "work")
    edit("count += 3;", "count += 30;")
    git(tree, "commit", "-qam", "Change swap_in")
    options = (*fake_farm.defaults, *suite(tmp_path, "slow", "long"), "--seed", "1")
    [finding] = fake_farm("check", "--json", *options).json["findings"]
    assert (finding["id"], finding["is_new"]) == ("tiny/victim", False)


def test_an_architecture_that_was_not_measured_fails_the_requirement():
    changed, causes = ChangeCoverage(lines=0, ran=0), {"x86_64": "the guest ran under KVM"}
    coverage = Coverage(changed=changed, not_measured=causes, required=1)
    assert headline(coverage) == "Coverage was not measured: the guest ran under KVM"
    assert coverage.shortfall.startswith("coverage was not measured")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--require-coverage", "101"), "not a percentage"),
        (("--require-coverage", "nan"), "not a percentage"),
        (("--require-coverage", "5", "--coverage", "off"), "--coverage off"),
    ],
)
def test_bad_options_are_refused(fake_farm, options, cause):
    assert fake_farm.run(*options).refuses(cause)
