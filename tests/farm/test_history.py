"""What broke, what got slower, and since when."""

import random

import pytest

from faultfarm.archive.index.history import failing_on, failures_in, history_of
from faultfarm.archive.index.steps import steps_in
from faultfarm.archive.index.trends import steps_on

VICTIM = ("x86_64", "victim")


def history(made, run):
    catalog = made.catalog()
    return history_of(catalog, catalog.summaries[run], VICTIM)


def failing(made):
    catalog = made.catalog()
    return {(b.name, f.arch): f.history for b in catalog.branches for f in failing_on(catalog, b)}


def test_a_failure_is_dated_across_runs_that_say_nothing(made):
    good, first, _, _, last = map(made.run, ["pass", "fail", "error", "skip", "timeout"])
    assert history(made, first).is_new
    found = history(made, last)
    assert (found.is_new, found.first_bad.id, found.last_good.id) == (False, first, good)
    assert not found.flaky


def test_only_a_pass_on_the_same_architecture_mends_a_branch(made):
    made.run("fail")
    made.run("skip")
    made.run(arch="arm64")
    assert list(failing(made)) == [("main", "x86_64")]
    made.run()
    assert failing(made) == {}


def test_an_old_failure_does_not_hide_a_new_crash(made):
    made.run("fail", crash="WARNING in old()")
    assert not history(made, made.run("fail", crash="WARNING in old()")).is_new
    assert history(made, made.run("fail", crash="BUG in new()")).is_new
    assert history(made, made.run("fail")).is_new


def test_a_patch_is_held_against_its_branch_and_leaves_it_clean(made):
    good = made.run()
    found = history(made, made.run("fail", patch="try this"))
    assert (found.is_new, found.last_good.id) == (True, good)
    assert list(failing(made)) == [("main + try this", "x86_64")]
    assert found.first_bad.kernel_name == found.first_bad.id  # not the commit under the patch


def test_a_pushed_branch_is_held_against_its_base(made):
    base, pushed = made.run("fail"), made.run("fail", branch="topic")
    assert history(made, pushed).is_new
    made.push(state="done", run=pushed, base_run=base)
    assert history(made, pushed).first_bad.id == base


def test_a_bisections_steps_are_no_part_of_a_branch(made):
    made.run()
    made.bisection([made.run("fail")])
    assert failing(made) == {}


def test_one_kernel_that_passes_and_fails_is_flaky(made):
    made.run(commit="a" * 40, request={"cpus": 1})
    failed = made.run("fail", commit="a" * 40)
    assert not history(made, failed).flaky
    made.run(commit="a" * 40)
    assert history(made, failed).flaky == "failed 1 of 2 runs of exactly this kernel"


def test_breaking_twice_is_not_flaky_but_coming_and_going_is(made):
    *_, twice, mended = map(made.run, ["pass", "fail", "pass", "fail", "pass"])
    assert not history(made, twice).flaky
    assert history(made, mended).flaky == "failed 2 of the last 5 runs, with passes in between"


def test_new_failures_come_first(made):
    made.run("fail")
    run = made.archive.runs.load(made.run("fail"))
    run.results.append(run.results[1].model_copy(update={"id": "fresh"}))
    made.archive.runs.document(run.id).write_text(run.model_dump_json())
    catalog = made.catalog()
    assert [f.case for f in failures_in(catalog, catalog.summaries[run.id])] == ["fresh", "victim"]


def test_a_step_names_its_run_and_the_counter_that_moved(made):
    runs = [made.run(rate=100 + n) for n in range(4)]
    made.run(rate=1, request={"target": "lava:board"})
    runs += [made.run(rate=50 + n, faults=3000) for n in range(4)]
    catalog = made.catalog()
    steps = steps_on(catalog, catalog.branches[0])
    assert [
        (s.metric.name, s.verdict, s.last.id, s.first.id, round(s.ratio, 1)) for s in steps
    ] == [
        ("pgfault", "worse", runs[3], runs[4], 3),
        ("rate", "worse", runs[3], runs[4], 0.5),
    ]


@pytest.mark.parametrize(
    ("values", "steps"),
    [
        ([10] * 3 + [20] * 3, [3]),
        ([10] * 10 + [20] * 2, []),
        ([10] * 10 + [10.3] * 10, []),
        ([10] * 10 + [20] * 10 + [10] * 10, [10, 20]),
        ([10] * 15 + [20] * 15 + [20, 2000, 20], [15]),
        ([10] * 30 + [15] * 30 + [15, 150, 15], [30]),
        ([10] * 20 + [100] + [10] * 20, []),
    ],
)
def test_steps(values, steps):
    assert steps_in(values) == steps


def test_noise_is_seldom_a_step_and_a_step_is_seldom_missed():
    dice = random.Random(1)

    def series(count, ratio):
        """With 10% of noise, and one run in twenty on a host that is twice as slow."""
        noise = (dice.lognormvariate(0, 0.1) / (1 + (dice.random() < 0.05)) for _ in range(count))
        return [value * (ratio if n >= count // 2 else 1) for n, value in enumerate(noise)]

    assert sum(bool(steps_in(series(dice.randint(6, 90), 1))) for _ in range(5000)) <= 5
    found = [steps_in(series(60, 0.7)) for _ in range(500)]
    assert sum(len(steps) == 1 and abs(steps[0] - 30) <= 2 for steps in found) >= 400


def test_neither_a_rerun_nor_another_series_clears_a_failure(made):
    good, bad = made.run("pass"), made.run("fail")
    made.run("pass", rerun_of=good)
    made.run("pass", series=["spf"])
    assert failing(made)["main", "x86_64"].first_bad.id == bad


def test_a_rerun_of_a_known_crash_is_not_new(made):
    good, first = made.run(), made.run("fail", crash="BUG in f()")
    again = made.run("fail", crash="BUG in f()", rerun_of=first)
    found = history(made, made.run("fail", crash="BUG in f()", rerun_of=again))
    assert (found.is_new, found.first_bad.id, found.last_good.id) == (False, first, good)
    assert history(made, made.run("fail", crash="BUG in g()", rerun_of=first)).is_new
    assert history(made, made.run("fail", rerun_of="pruned")).is_first


def test_the_base_of_a_push_that_the_release_tested_is_no_branch(made):
    base, pushed = made.run("fail", branch=None), made.run("fail", branch="topic")
    made.push(state="done", run=pushed, base_run=base)
    assert list(failing(made)) == [("topic", "x86_64")]


def test_a_series_is_not_named_after_its_first_patch_alone(made):
    made.run(patch="first")
    made.run("fail", patch="first", more_patches=["second", "last"])
    assert list(failing(made)) == [("main + 3 patches (first … last)", "x86_64")]


@pytest.mark.parametrize(
    ("name", "before", "after", "steps"),
    [
        ("faults", 41, 19, [(0.041, 0.019, "-54%")]),
        ("faults", 19, 20, []),
        ("faults", 1, 10, []),
        ("faults", 0, 500, [(0, 0.5, "from 0")]),
        ("rate", 100, 0, [(100, 0, "to 0")]),
    ],
)
def test_a_steps_levels_are_as_measured(made, name, before, after, steps):
    for value in [before] * 4 + [after] * 4:
        made.run(**{name: value})
    catalog = made.catalog()
    found = steps_on(catalog, catalog.branches[0])
    assert [(round(s.before, 6), round(s.after, 6), s.change) for s in found] == steps
    assert "Infinity" not in made.client().get("/api/branches").text
