"""Instructions and shared writes: from a fake QEMU, and counted by hand in real guests."""

import json
import shlex
import shutil
import subprocess

import pytest
from helpers import ARCHES, FAKES, PATCHES, git
from hypothesis import given
from hypothesis import strategies as st

from faultfarm.compare.functions import function_costs
from faultfarm.model.costs import CostSite
from faultfarm.system.formatting import WIDTH, level, wrapped_command

FUNCTIONS = "fault copy hrtimer_interrupt irq_exit do_idle schedule_idle handle_softirqs"


@pytest.fixture
def kernel(tree):
    """Commits a kernel whose "victim" runs so many instructions in copy(), in 100 operations."""
    shutil.copyfile(FAKES / "lines.mk", tree / "Makefile")

    def commit(copy, functions=FUNCTIONS):
        costs = f"costs=steady:fault:50000 costs=victim:fault:90000 costs=victim:copy:{copy}"
        lines = [f'const char behaviour[] = "behaviour=sound {costs}";']
        lines += [f"int {name}(void) {{ return 0; }}" for name in functions.split()]
        (tree / "mm/memory.c").write_text("\n".join(lines) + "\n")
        git(tree, "commit", "--allow-empty", "-qam", f"Copy in {copy}")
        return git(tree, "rev-parse", "HEAD").strip()

    return commit


@pytest.fixture
def compare(fake_farm):
    def comparing(old, new, *more):
        variants = ("--variant", f"the-baseline: --rev {old}", "--variant", f"new: --rev {new}")
        suite = ("--suite", FAKES / "counted.yaml", "--seed", "1")
        return fake_farm("compare", *fake_farm.defaults[:-2], *suite, *variants, *more)

    return comparing


def by_metric(answer):
    return {m["metric"]: m for m in answer.json["comparisons"] if not m["is_counter"]}


def test_a_small_slowdown_is_worse_and_its_function_is_named(fake_farm, kernel, compare):
    answer = compare(kernel(10000), kernel(11500), "--json")
    found = by_metric(answer)
    assert (answer.status, {name: m["verdict"] for name, m in found.items()}) == (
        1,
        {
            "counted/steady:instructions": "same",
            "counted/victim:instructions": "worse",
            "counted/uncounted:rate": "same",
        },
    )
    functions = found["counted/victim:instructions"]["functions"]
    assert [(f["name"], f["before"], f["after"]) for f in functions] == [
        ("copy", 100, 115),
        ("fault", 900, 900),
    ]
    text = fake_farm("export", answer.json["comparison"], "--format", "mail").stdout
    words = " ".join(text.split())
    assert words.startswith(
        "new is worse than the-baseline: counted/victim on x86_64 takes 15 more instructions "
        "for each operation (+1.5%), most of all in copy."
    )
    assert "before: the-baseline; after: new" in words
    assert "instructions per op 1,000 1,015 +1.5% +1.5% to +1.5% +15 in copy" in words
    assert "host: " in text and "faultfarm compare" in text and "debug kernel" not in text
    assert max(map(len, text.splitlines())) <= WIDTH

    saved = fake_farm.results / "comparisons" / answer.json["comparison"] / "comparison.json"
    rounds = [done for done in json.loads(saved.read_text())["rounds"] if done["seed"]]
    assert [len(done["cases"]) for done in rounds] == [2, 2, 1, 1, 1, 1]
    assert len({done["seed"] for done in rounds}) == 6
    run = fake_farm("show", answer.json["variants"][1]["run"], "--json").json
    assert "--instrument costs" in run["command"]


def test_less_than_a_percent_is_the_same_unless_asked(kernel, compare):
    kernels = (kernel(10000), kernel(10500), "-k", "victim", "--require-conclusive")
    answer = compare(*kernels)
    assert answer.status == 0
    assert answer.stdout.startswith("new is the same as the-baseline, to within 1%.")
    assert compare(*kernels, "--min-effect", "0.2").status == 1


def test_an_inconclusive_answer_can_be_made_an_error(kernel, compare):
    kernels = (kernel("any"), kernel("any", FUNCTIONS + " more"), "-k", "victim", "--budget", "0")
    answer = compare(*kernels)
    assert (answer.status, "vary too much" in " ".join(answer.stdout.split())) == (0, True)
    assert answer.stderr.startswith("Even past --budget")
    assert compare(*kernels, "--require-conclusive").status == 3


def test_cases_are_timed_when_asked_or_when_they_cannot_be_counted(kernel, compare):
    old = kernel(10000)
    assert set(by_metric(compare(old, old, "-k", "victim", "--timed", "--json"))) == {
        "counted/victim:rate"
    }
    answer = compare(old, kernel(10000, "fault copy"), "-k", "victim", "--json")
    assert set(by_metric(answer)) == {"counted/victim:rate"}
    assert "has no function hrtimer_interrupt" in answer.json["notes"][0]


def test_a_debug_kernel_is_warned_of(kernel, compare):
    old = kernel(10000)
    assert "new is a debug kernel" in compare(old, old, "-k", "victim", "--flavor", "debug").stdout


def test_a_cost_is_bisected(fake_farm, kernel):
    good, culprit, bad = kernel(10000), kernel(12000), kernel(12001)
    where = (*fake_farm.defaults[:-2], "--suite", FAKES / "counted.yaml")
    command = ("bisect", "--json", *where, "--good", good, "--bad", bad, "--metric")
    answer = fake_farm(*command, "counted/victim:instructions")
    assert (answer.json["culprit"], answer.json["signature"][-7:]) == (culprit, "in copy")
    assert fake_farm(*command, "counted/uncounted:instructions").refuses("has no `count:`")
    assert fake_farm(*command, "counted/victim:instructions", "--accel", "kvm").refuses("emulation")


def test_inlining_moves_no_cost():
    called = {CostSite(("fault",)): 100, CostSite(("copy",)): 400}
    inlined = {CostSite(("fault",)): 97, CostSite(("fault", "copy", "helper")): 400}
    found = function_costs([called], [inlined])
    assert [(f.name, f.before, f.after) for f in found] == [("fault", 100, 97), ("copy", 400, 400)]


@given(st.floats(0, 1e15))
def test_a_level_fits_its_column_and_shows_one_percent(value):
    assert len(level(value)) <= 7
    assert not 0.1 <= value < 9e11 or level(value) != level(value * 1.01)


@given(st.lists(st.text("ab '\"$\\;", max_size=150), min_size=1, max_size=4))
def test_a_wrapped_command_is_the_same_to_a_shell(words):
    lines = wrapped_command(shlex.join(["printf", "%s\\0", *words]))
    said = subprocess.run(["sh", "-c", "\n".join(lines)], capture_output=True, text=True).stdout
    assert (said.split("\0")[:-1], max(map(len, lines)) <= WIDTH) == (words, True)


@pytest.mark.guest
@pytest.mark.parametrize(
    "arch", [pytest.param(a, marks=[pytest.mark.long] * (a != "arm64")) for a in ARCHES]
)
def test_counts_agree_with_a_hand_count(farm, arch):
    variants = ("--variant", "one:", "--variant", "many: --append planted_loops=2001")
    kernel = ("--flavor", "debug", "--patch", PATCHES / "planted-costs.patch")
    answer = farm("compare", "--json", "--arch", arch, *kernel, *variants, "-k", "pft-2")
    found = by_metric(answer)
    instructions, writes = (found[f"bench/pft-2:{n}"] for n in ("instructions", "shared_writes"))
    assert (answer.status, instructions["verdict"], writes["verdict"]) == (1, "worse", "worse")
    loop, counter = instructions["functions"][0], writes["functions"][0]
    assert (loop["name"], loop["after"] - loop["before"]) == ("planted_loop", 4000)
    assert instructions["after"] - instructions["before"] == pytest.approx(4000, rel=0.05)
    assert (counter["variable"], counter["before"], counter["after"]) == ("planted_counter", 0, 1)
    assert counter["location"].startswith("mm/memory.c:")
