"""`compare` and `reproduce`, on fake kernels."""

import json
import signal

import pytest
from helpers import FAKES, behave, finished, git
from simulation import CASE

from faultfarm.compare.analysis import Trial
from faultfarm.compare.claims import ClaimEvidence, evidence, load_claims, verdict_on
from faultfarm.compare.claims_text import claims_text
from faultfarm.compare.reproduce import exit_status
from faultfarm.compare.series import Pair, Series
from faultfarm.compare.statistics import Estimate
from faultfarm.instruments.base import as_measured
from faultfarm.model.comparison import Levels, Round
from faultfarm.model.reproduction import Answer
from faultfarm.model.request import Request
from faultfarm.suites.load import load_suite
from faultfarm.suites.plan import plan_suite
from faultfarm.system.paths import CLAIMS


@pytest.fixture
def arguments(fake_farm, tree):
    def comparing(*behaviours):
        variants = []
        for number, behaviour in enumerate(behaviours):
            behave(tree, behaviour)
            git(tree, "commit", "--allow-empty", "-qam", behaviour)
            variants += ["--variant", f"v{number}: --rev {git(tree, 'rev-parse', 'HEAD')}"]
        where = fake_farm.defaults[:-2]
        return ["compare", *where, "--suite", FAKES / "timed.yaml", "--seed", "1", *variants]

    return comparing


def verdicts(answer):
    return {(m["variant"], m["metric"]): m["verdict"] for m in answer.json["comparisons"]}


def test_a_slower_kernel_is_worse_and_its_counter_is_named(fake_farm, arguments):
    answer = fake_farm(*arguments("sound", "sound", "slower"), "--json")
    assert answer.status == 1
    assert {key for key, verdict in verdicts(answer).items() if verdict != "same"} == {
        ("v2", "timed/victim:rate"),
        ("v2", "timed/victim:pgfault"),
    }
    text = fake_farm("show", answer.json["comparison"], "--all").stdout
    assert max(map(len, text.splitlines())) <= 72
    assert "rate ops/s * 100 50 -50% -50% to -50%" in " ".join(text.split())
    assert "Timed under emulation" in text

    saved = fake_farm.results / "comparisons" / answer.json["comparison"] / "comparison.json"
    rounds = json.loads(saved.read_text())["rounds"]
    assert len({tuple(done["samples"]) for done in rounds}) > 1  # the order of the boots
    assert [len(done["cases"]) for done in rounds] == [2, 2, 2, 1, 1, 1]


def test_a_faster_kernel_passes(fake_farm, arguments):
    answer = fake_farm(*arguments("slower", "sound"), "--json")
    assert (answer.status, verdicts(answer)["v1", "timed/victim:rate"]) == (0, "better")


def test_a_changed_outcome_comes_first_and_is_not_tried_again(fake_farm, arguments):
    answer = fake_farm(*arguments("sound", "panics"))
    assert answer.status == 1
    assert answer.stdout.startswith(
        "v1 fails timed/victim on x86_64, and v0 does not.\n\n"
        "OUTCOME x86_64 timed/victim: pass in v0, fail in v1\n"
    )
    assert answer.stderr.count("v1: timed/victim") == 1
    assert fake_farm(*arguments("panics", "sound")).status == 3


def test_a_variant_that_cannot_boot_or_build_fails(fake_farm, arguments):
    for behaviour, step in (("unbootable", "boot"), ('"', "build")):
        answer = fake_farm(*arguments("sound", behaviour), "--json")
        assert (answer.status, answer.json["comparisons"]) == (1, [])
        assert [change["case"] for change in answer.json["outcome_changes"]] == [step]


def test_without_metrics_there_is_no_verdict(fake_farm):
    answer = fake_farm("compare", *fake_farm.defaults, "--variant", "a", "--variant", "b:")
    assert (answer.status, "Nothing could be compared" in answer.stdout) == (3, True)


def test_an_interruption_gives_no_verdict(fake_farm, arguments):
    process = fake_farm.start(*arguments("slow", "slow"), "--json")
    assert any("round 1" in line for line in process.stderr)
    process.send_signal(signal.SIGINT)
    answer = finished(process)
    assert (answer.status, answer.json["notes"]) == (3, ["interrupted"])


@pytest.mark.parametrize(
    ("variants", "cause"),
    [
        (["a:"], "give --variant between 2 and 8 times"),
        (["a:", "a: --append x"], "two variants are named 'a'"),
        (["a:", "--append x"], "does not start with a short name"),
        (["a:", "b: --arch arm64"], "--variant b: No such option"),
        (["a:", "b: --append 'x"], "--variant b: No closing quotation"),
        (["a:", "b: --patch absent.patch"], "absent.patch: No such file"),
    ],
)
def test_bad_variants(fake_farm, variants, cause):
    words = [word for text in variants for word in ("--variant", text)]
    answer = fake_farm("compare", *fake_farm.defaults, *words)
    assert answer.refuses(cause)
    assert "building" not in answer.stderr


@pytest.mark.parametrize("claim", load_claims([]), ids=lambda claim: claim.id)
def test_each_claim_names_one_case(claim):
    file = CLAIMS / f"{claim.experiment.suite}.yaml"
    suite = load_suite(str(file) if file.exists() else claim.experiment.suite)
    plan = plan_suite(suite, Request(arches=(), cpus=16, memory_mib=1024))
    assert f"{suite.name}/{claim.experiment.case.format(cpus=16)}" in [p.id for p in plan]


@pytest.mark.parametrize(
    ("low", "high", "after", "verdict"),
    [
        (0.01, 0.04, 1, "reproduced"),
        (0.01, 0.06, 1, "inconclusive"),
        (0.06, 0.5, 1, "contradicted"),
        (0.06, 0.5, 0, "inconclusive"),
    ],
)
def test_the_whole_interval_decides_a_claim(low, high, after, verdict):
    series = Series("a", "b", "new", "", "lower", True, False, [Pair(5, after, floor=0.5)])
    found = Estimate(low, low, high, rounds=4)
    assert verdict_on(*load_claims(["NUMA-TLB"]), ClaimEvidence(series, found)) == verdict


@pytest.mark.parametrize(
    ("rates", "verdict"),
    [
        ((100, 180, 200), "reproduced"),
        ((100, 110, 200), "contradicted"),
        ((100, 100, 112), "contradicted"),
        ((100, 100, 100), "inconclusive"),
    ],
)
def test_a_part_of_the_gain_needs_a_gain(rates, verdict):
    (claim,) = load_claims(["spf-three-way"])
    trial = Trial("x86_64", {"a": CASE}, ["old", "middle", "new"], 0.03)
    for wobble in (0, 1, -1, 0, 1, -1):
        levels = zip(trial.variants, (rates[0] + wobble, *rates[1:]), strict=True)
        samples = {name: {"a": {"rate": rate, "operations": 1}} for name, rate in levels}
        trial.rounds.append(Round(arch="x86_64", cases=["a"], samples=samples))
    assert verdict_on(claim, evidence(claim, trial)) == verdict


@pytest.mark.parametrize(
    ("attempts", "successes", "verdict", "remark"),
    [(0, 0, "inconclusive", "at most"), (1000, 490, "contradicted", "is 49.0% of spf_attempt")],
)
def test_a_share_is_told_as_one_and_needs_a_whole(attempts, successes, verdict, remark):
    (claim,) = load_claims(["spf-pft-share"])
    counts = {"spf_attempt": attempts, "speculative_pgfault": successes}
    sample = {"a": {"rate": 1, "operations": 1000, **counts}}
    trial = Trial("x86_64", {"a": CASE}, ["old", "new"], 0.03)
    trial.rounds += [Round(arch="x86_64", cases=["a"], samples={"old": sample, "new": sample})] * 6
    seen = evidence(claim, trial)
    assert verdict_on(claim, seen) == verdict
    assert remark in seen.remark


@pytest.mark.parametrize(("part", "said"), [(1, "50.0% [40.0%, 60.0%]"), (0, "at most 60.0%")])
def test_a_share_is_not_printed_as_a_drop(part, said):
    (claim,) = load_claims(["spf-hackbench-aborts"])
    levels = Levels(name="spf_abort", unit="per op", before=2, after=part, is_near_zero=not part)
    answer = Answer(id=claim.id, arch="arm64", verdict="inconclusive", posting="", comparison="1")
    answer.levels, answer.ratio, answer.interval = levels, 0.5, (0.4, 0.6)
    answer.share_of, answer.rounds = claim.share_of, 4
    text = " ".join(claims_text([claim], [answer]).split())
    assert text.endswith(f"{said}, 4 boots spf_abort {part} of spf_attempt 2, per op")


def test_a_claim_fails_only_on_the_architecture_it_was_made_for():
    def status(arch):
        fields = {"id": "numa-tlb", "posting": "", "kernel_verdict": "pass"}
        return exit_status(load_claims([]), [Answer(arch=arch, verdict="contradicted", **fields)])

    assert (status("x86_64"), status("ppc64le")) == (1, 0)


def test_of_two_postings_that_disagree_one_may_be_wrong():
    def status(*verdicts):
        fields = {"arch": "x86_64", "posting": "", "kernel_verdict": "pass"}
        pairs = zip(("spf-ebizzy", "spf-ebizzy-review"), verdicts, strict=True)
        answers = [Answer(id=name, verdict=verdict, **fields) for name, verdict in pairs]
        return exit_status(load_claims([]), answers)

    assert (status("contradicted", "reproduced"), status("contradicted", "contradicted")) == (0, 1)


@pytest.mark.parametrize(("middle", "verdict"), [(1.2, "reproduced"), (1.8, "contradicted")])
def test_under_emulation_a_cost_stands_in_for_a_time(middle, verdict):
    (claim,) = load_claims(["spf-three-way"])
    case = as_measured(CASE, ["costs"])
    trial = Trial("x86_64", {"a": case}, ["old", "middle", "new"], 0.03, is_counted=True)
    levels = zip(trial.variants, (2, middle, 1), strict=True)
    samples = {name: {"a": {"shared_writes": writes}} for name, writes in levels}
    trial.rounds += [Round(arch="x86_64", cases=["a"], samples=samples)] * 4
    assert verdict_on(claim, evidence(claim, trial)) == verdict


def test_claims_that_cannot_run_here(farm):
    answer = farm("reproduce", "spf-database", "hugetlb-speedup", "--arch", "arm64", "--json")
    assert [claim["verdict"] for claim in answer.json["claims"]] == ["needs-hardware"] * 2
    assert answer.status == 3
    assert farm("reproduce", "numa").refuses("unknown claim 'numa'")
