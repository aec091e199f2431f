"""The search and its statistics, on made-up kernels."""

import math
import random
from collections import Counter

import pytest
from flaky_bisections import CASE, World, candidates, make_history, result, simulate, troubles_of

from faultfarm.bisect.failure import FailureJudge
from faultfarm.bisect.judge import Limits
from faultfarm.bisect.metric import MetricJudge
from faultfarm.bisect.odds import chance_of_missing
from faultfarm.bisect.signature import Signature
from faultfarm.model.bisection import Question
from faultfarm.model.probe import CrashSummary, Probe
from faultfarm.suites.schema import Case


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return make_history(tmp_path_factory.mktemp("history"))


def failure_judge(world, **limits):
    return FailureJudge(world.history, world, Limits(**limits), Question(case=CASE))


def test_the_chance_of_missing_allows_for_an_uncertain_rate():
    assert chance_of_missing(shown=3, clean=0, boots=1) == pytest.approx(1 / 5)
    assert chance_of_missing(shown=3, clean=7, boots=15) > 0.7**15 * 2
    assert chance_of_missing(shown=3000, clean=7000, boots=15) == pytest.approx(0.7**15, rel=0.02)


def test_at_most_one_in_a_hundred_flaky_bisections_names_a_wrong_commit(made):
    answers = Counter(simulate(*made, seed, rate=None)[0] for seed in range(1000))
    assert answers["wrong"] <= 10
    assert answers["right"] >= 950


def test_every_commit_can_be_found_the_merge_too(made):
    history, ids = made
    for culprit in ids[1:]:
        world = World(history, culprit, 1, random.Random(0))
        assert candidates(failure_judge(world)) == ([culprit], True)


def test_a_culprit_among_unbuildable_commits_is_listed_and_not_named(made):
    history, ids = made
    world = World(history, ids[20], 1, random.Random(0), **troubles_of(ids))
    assert candidates(failure_judge(world)) == (ids[19:24][::-1], False)


def test_a_flaky_failure_that_is_older_than_the_range_is_blamed_on_no_commit(made):
    history, ids = made
    worlds = (World(history, ids[0], 0.3, random.Random(seed)) for seed in range(200))
    assert sum(candidates(failure_judge(world))[1] for world in worlds) <= 2


def test_with_too_few_boots_it_names_nothing(made):
    history, ids = made
    world = World(history, ids[50], 0.5, random.Random(1))
    commits, is_named = candidates(failure_judge(world, confidence=1 - 1e-9, boots=15))
    assert ids[50] in commits
    assert not is_named


def test_numbers_do_not_make_a_failure_another_one():
    followed = Signature(CASE, "page 12 holds 0xdead, not 7f00; seed 4, after: fork")
    same = result(CASE, "fail", "page 3 holds 0x0, not 1; seed 9, after: mremap")
    assert followed.is_in(Probe(results=[same]))
    assert not followed.is_in(Probe(results=[result(CASE, "fail", "killed by signal 7")]))


def test_a_pass_is_no_evidence_once_lockdep_has_turned_itself_off():
    followed = Signature(CASE, "lockdep: bad unlock balance in do_fault", "lockdep")
    splat = CrashSummary(
        case="boot", kind="lockdep", title="lockdep: Invalid wait context in probe"
    )
    assert followed.had_its_chance(Probe(results=[result(CASE, "pass")]))
    assert not followed.had_its_chance(Probe(results=[result(CASE, "pass")], splats=[splat]))


class TimedWorld(World):
    """Each culprit costs its share of the rate, on a host that is noisy and grows slower."""

    def outcome(self, commit):
        costs = [cost for c, cost in self.culprit.items() if c in self.history.reach(commit)]
        noise = self.dice.gauss(-0.005 * self.boots, 0.04)
        measured = result(CASE, "pass")
        measured.metrics = {"rate": 100 * math.exp(noise - sum(costs))}
        return measured


def metric_candidates(history, costs, seed):
    case = Case(
        name="case", command="t", metrics={"rate": {"unit": "", "kind": "time", "better": "higher"}}
    )
    world = TimedWorld(history, costs, 1, random.Random(seed))
    return candidates(
        MetricJudge(history, world, Limits(), Question(case=CASE, metric="rate"), case)
    )


def test_a_slowdown_is_found_through_noise_and_drift(made):
    history, ids = made
    for seed, culprit in enumerate(ids[1::4]):
        assert metric_candidates(history, {culprit: 0.3}, seed) == ([culprit], True)


def test_no_slowdown_and_a_speed_up_are_not_followed(made):
    history, ids = made
    assert metric_candidates(history, {}, 0) == ([], False)
    assert metric_candidates(history, {ids[5]: -0.3}, 0) == ([], False)


def test_two_equal_slowdowns_are_both_candidates(made):
    history, ids = made
    commits, is_named = metric_candidates(history, {ids[50]: 1, ids[52]: 1}, 0)
    assert {ids[50], ids[52]} <= {*commits}
    assert not is_named
