"""faultfarm bisect, on histories of the fake kernel."""

import signal

import pytest
from helpers import FAKES, finished, git
from histories import before_each_boot, commit, reverts_cleanly, wait_for
from test_sources import snapshot

VICTIM = ("--case", "tiny/victim")


@pytest.fixture
def bisect(fake_farm, tree):
    git(tree, "tag", "start")
    # Few boots: the statistics have tests of their own.
    common = ("--good", "start", "--bad", "main", "--confidence", "90")

    def run(*arguments, wait=True):
        process = fake_farm.start("bisect", "--json", *fake_farm.defaults, *common, *arguments)
        return finished(process) if wait else process

    return run


def steps(answer):
    return {step["commit"]["subject"]: step for step in answer.json["steps"]}


def test_the_culprit_is_found_behind_a_merge_a_broken_build_and_another_crash(
    bisect, fake_farm, tree
):
    commit(tree, "Break the build", builds=False)
    commit(tree, "Fix the build", builds=True)
    commit(tree, "Panic", "panics")
    commit(tree, "Stop panicking", "sound")
    git(tree, "checkout", "-qb", "side")
    culprit = reverts_cleanly(tree, "mm: lose <writes>", "fails")
    commit(tree, "Document it", is_code=False)
    git(tree, "checkout", "-q", "main")
    commit(tree, "Meanwhile")
    git(tree, "merge", "-q", "--no-edit", "side")
    before = snapshot(tree)
    answer = bisect(*VICTIM)
    assert (answer.status, answer.json["culprit"], answer.json["candidates"]) == (
        1,
        culprit,
        [culprit],
    )
    assert 0.9 <= answer.json["confidence"] < 1
    assert answer.json["revert"]["mark"] == "good"
    assert snapshot(tree) == before
    report = (
        fake_farm.results / "bisections" / answer.json["bisection"] / "report.txt"
    ).read_text()
    assert report.endswith(f'Fixes: {culprit[:12]} ("mm: lose <writes>")\n')
    assert answer.json["reproduce"] in report
    again = fake_farm(*answer.json["reproduce"].split()[1:], "--json")
    assert (again.json["source"]["commit"], again.outcomes["tiny/victim"]) == (culprit, "fail")


def test_what_hides_the_culprit_is_listed_and_not_blamed(bisect, tree):
    hidden = [commit(tree, "Break the build", builds=False)]
    hidden.append(commit(tree, "Panic", "panics", builds=True))
    hidden.append(commit(tree, "Fail", "fails"))
    answer = bisect(*VICTIM)
    assert (answer.status, answer.json["culprit"]) == (3, None)
    assert answer.json["candidates"] == hidden[::-1]
    assert "build: fail" in steps(answer)["Break the build"]["detail"]
    assert "panic: <b>provoked" in steps(answer)["Panic"]["detail"]


@pytest.mark.parametrize(
    ("change", "question"),
    [
        ({"builds": False}, ("--case", "build")),
        ({"behaviour": "unbootable"}, ("--case", "boot")),
        ({"behaviour": "panics"}, ("--crash", "PROVOKED")),
    ],
)
def test_other_kinds_of_failure(bisect, tree, change, question):
    culprit = commit(tree, "Break it", **change)
    commit(tree, "Go on")
    answer = bisect(*question)
    assert answer.json["culprit"] == culprit
    assert "does not revert cleanly" in answer.json["notes"][0]


def test_a_counter(bisect, tree):
    culprit = reverts_cleanly(tree, "Fault more", "slower")
    commit(tree, "Document it", is_code=False)
    timed = ("--suite", FAKES / "timed.yaml", "--flavor", "debug")
    answer = bisect("--metric", "timed/victim:pgfault", *timed)
    assert (answer.json["culprit"], answer.json["revert"]["mark"]) == (culprit, "good")
    assert answer.json["signature"].startswith("0.7 -> 7 per op")
    assert bisect("--metric", "timed/victim:speed", *timed).refuses("it has rate, pgfault")


def test_a_commit_that_leaves_the_kernel_alone_costs_no_boot(bisect, tree):
    commit(tree, "Document", is_code=False)
    culprit = commit(tree, "Fail", "fails")
    commit(tree, "Document more", is_code=False)
    answer = bisect(*VICTIM, "--source", tree.as_uri())
    assert answer.json["culprit"] == culprit
    assert {name for name, step in steps(answer).items() if step["boots"]} == {
        "Start",
        "Document more",
    }


def test_both_ends_are_confirmed(bisect, tree):
    commit(tree, "Harmless")
    answer = bisect(*VICTIM, "--max-boots", "10")
    assert (answer.status, answer.json["why_undecided"]) == (
        3,
        "the bad commit did not show the regression",
    )
    commit(tree, "Fail", "fails")
    commit(tree, "Go on")
    answer = bisect(*VICTIM, "--good", "main~1")
    assert (answer.status, answer.json["why_undecided"]) == (
        3,
        "the good commit shows the regression too",
    )


def test_a_bug_that_was_fixed_on_the_way_to_the_good_end_is_not_blamed_on_the_branch(bisect, tree):
    commit(tree, "An old bug", "fails")
    git(tree, "branch", "topic")
    commit(tree, "Fix it", "sound")
    git(tree, "checkout", "-q", "topic")
    commit(tree, "Innocent")
    answer = bisect(*VICTIM, "--good", "main", "--bad", "topic")
    assert (answer.json["culprit"], answer.json["candidates"]) == (None, [])
    assert "older than this range" in answer.json["why_undecided"]


def test_a_lab_fault_is_neither_good_nor_bad_and_the_bisection_resumes(bisect, fake_farm, tree):
    culprit = commit(tree, "Fail", "fails")
    commit(tree, "Go on")
    before_each_boot(
        fake_farm, 'if [ "$boot" = 2 ] || [ "$boot" -gt 4 -a "$boot" -le 8 ]; then exit 1; fi'
    )
    stopped = bisect(*VICTIM)
    assert (stopped.status, stopped.json["culprit"]) == (3, None)
    assert "the lab failed" in stopped.json["why_undecided"]
    resumed = bisect(*VICTIM)
    assert resumed.json["culprit"] == culprit
    boots = len((tree.parent / "boots").read_text())
    assert boots == sum(step["boots"] for step in resumed.json["steps"]) + 5


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_it_resumes_after_an_interruption(bisect, fake_farm, tree, how):
    culprit = commit(tree, "Fail", "fails")
    before_each_boot(
        fake_farm, f'if [ "$boot" = 4 ]; then touch {tree.parent}/stuck; sleep 600; fi'
    )
    process = bisect(*VICTIM, wait=False)
    wait_for((tree.parent / "stuck").exists)
    process.send_signal(how)
    assert finished(process).status == (3 if how == signal.SIGINT else -how)
    resumed = bisect(*VICTIM)
    assert resumed.json["culprit"] == culprit
    boots = len((tree.parent / "boots").read_text())
    assert boots == sum(step["boots"] for step in resumed.json["steps"]) + 1


def test_bad_questions(bisect, tree):
    commit(tree, "Go on")
    assert bisect().refuses("give either --case or --crash")
    assert bisect("--case", "tiny/victin").refuses("is it tiny/victim?")
    assert bisect("--metric", "rate").refuses("must be CASE:NAME")
    assert bisect(*VICTIM, "--good", "main", "--bad", "start").refuses("an ancestor of --good")
    assert bisect(*VICTIM, "--good", "nowhere").refuses("has no revision 'nowhere'")
    assert bisect(*VICTIM, "--source", tree / "mm").refuses("must be a git tree or URL")
