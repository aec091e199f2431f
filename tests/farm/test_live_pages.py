"""The pages in Chromium, on archives that the engine is making from a fake kernel."""

import re
import shlex
import signal
from contextlib import contextmanager

import pytest
from archives import Parsed, crawl
from helpers import FAKES, behave, finished, git
from histories import before_each_boot, commit, reverts_cleanly, wait_for
from playwright.sync_api import expect
from test_push import remote  # noqa: F401


@contextmanager
def served(made, page):
    with made.served() as address:
        page.goto(address)
        try:
            yield address
        finally:
            page.goto("about:blank")


def every_link_works(made):
    client = made.client()

    def read(path):
        with client.get(f"/{path}") as answer:
            assert answer.status_code == 200, path
            return answer.data

    return len(crawl(read)) > 10


def test_thirty_failing_branches_with_the_pushed_one_first(made, page, remote, tree):  # noqa: F811
    farm = remote.farm
    assert remote.make().status == 0
    git(tree, "checkout", "-qb", "pushed")
    commit(tree, "Crash", "panics")
    remote.push("pushed")
    remote.drained()
    commit(tree, "Fail", "fails")
    for number in range(29):
        git(tree, "checkout", "-qb", f"topic-{number}")
        assert farm.run("-k", "victim").status == 1
    assert farm.run("-k", "victim").status == 1
    with served(made, page):
        names = page.locator("#broke .group a").all_text_contents()
        assert names == ["pushed", *(f"topic-{number}" for number in reversed(range(29)))]
        groups = page.locator("#broke tbody")
        expect(groups.first.locator(".tag")).to_have_text(["pushed", "new"])
        expect(groups.nth(1).locator(".tag")).to_have_count(0)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL], ids=["interrupted", "killed"])
def test_a_push_through_its_bisection_a_stop_and_the_resumption(made, page, remote, tree, how):  # noqa: F811
    git(tree, "checkout", "-qb", "my-branch")
    commit(tree, "Harmless")
    culprit = reverts_cleanly(tree, "mm: lose writes", "fails")
    for number in range(4):
        commit(tree, f"Innocent {number}")
    hold, folder = "until [ -e {0} ]; do touch {0}-held; sleep 0.05; done".format, tree.parent
    has_culprit = f"grep -qs 'culprit.: {{' {made.root}/pushes/*/push.json"
    has_steps = f"grep -qs 'Innocent [012]\", .author.: [^}}]*}}, .mark' {made.root}/.running/*"
    gates = f"if {has_culprit}; then {hold(folder / 'revert')}; "
    gates += f"elif {has_steps}; then {hold(folder / 'step')}; fi"
    before_each_boot(remote.farm, gates)
    assert remote.make("--bisect").status == 0
    remote.push("my-branch")
    wait_for((folder / "step-held").exists)
    with served(made, page) as home:
        assert [branch.name for branch in made.catalog().branches] == ["my-branch"]
        (step,) = made.client().get("/api/queue").json["running"]
        page.goto(f"{home}runs/{step['id']}/")
        expect(page.locator("h2").first).to_have_text(re.compile("running [2-6] commits left"))
        expect(page.locator("tr", has_text="Innocent 3").first).to_contain_text("bad")
        assert every_link_works(made)

        (folder / "step").touch()
        expect(page.locator("h2").first).to_contain_text(f"culprit {culprit[:12]}")
        wait_for((folder / "revert-held").exists)
        remote.end_worker(how)
        said = "The revert was not tested" if how == signal.SIGINT else "The bisection was killed"
        expect(page.locator("main")).to_contain_text(said)
        page.get_by_role("link", name="my-branch").click()
        expect(page.locator("h1")).to_contain_text("stopped")
        expect(page.locator(".note")).to_contain_text("its worker is not running")
        assert every_link_works(made)
        page.goto(home)
        page.locator("#now").get_by_role("link", name="mm: lose writes").click()
        expect(page.locator("h2").first).to_contain_text("mm: lose writes")

        page.goto(home)
        (folder / "revert").touch()
        assert remote.farm("work", remote.path).status == 0
        expect(page.locator("#now tr", has_text="my-branch")).to_contain_text("✗ fail")
        expect(page.locator("#broke")).to_contain_text(f"culprit {culprit[:12]}")
    catalog = made.catalog()
    assert [branch.name for branch in catalog.branches] == ["my-branch"]
    assert all(catalog.owners("runs", summary) for summary in catalog.summaries.values())
    (tip,) = catalog.branches[0].summaries
    assert tip in catalog.search("innocent 0 " + git(tree, "rev-parse", "HEAD~3")[:9])
    assert f"culprit {culprit[:12]}" in Parsed(made.client().get(f"/runs/{tip.id}/").text).text
    assert every_link_works(made)


def test_an_open_home_page_gets_the_verdict_and_keeps_the_focus(made, page, fake_farm, tree):
    behave(tree, "fails")
    before_each_boot(fake_farm, f"until [ -e {tree.parent}/gate ]; do sleep 0.05; done")
    made.run()
    with served(made, page):
        running = fake_farm.start("run", *fake_farm.defaults)
        link = page.locator("#now a")
        try:
            expect(page.locator("#now tr")).to_contain_text("running")
            link.focus()
        finally:
            (tree.parent / "gate").touch()
            finished(running)
        expect(page.locator("#now tr")).to_contain_text("✗ fail")
        expect(link).to_be_focused()
        expect(page.locator("#broke")).to_contain_text("tiny/victim")


def test_the_command_on_a_page_repeats_its_failure(made, page, fake_farm, tree):
    behave(tree, "panics")
    first = fake_farm.run()
    behave(tree, "passes")
    with served(made, page):
        page.get_by_role("link", name="tiny/victim").click()
        again = fake_farm(*shlex.split(page.locator("dd .command").inner_text())[1:], "--json")
        assert (again.status, again.titles) == (1, first.titles)
        page.get_by_role("link", name=first.json["run"]).click()
        page.get_by_role("link", name=again.json["run"]).click()
        expect(page.locator("h2").first).to_have_text("Still failing")
        expect(page.get_by_text("A rerun of")).to_contain_text(first.json["run"])


def test_a_comparison_and_its_runs_link_to_each_other_from_the_start(made, page, fake_farm, tree):
    before_each_boot(fake_farm, f"until [ -e {tree.parent}/gate ]; do sleep 0.05; done")
    variants = ("--variant", "old:", "--variant", "new: --append quiet", "--budget", 0)
    made.run()
    with served(made, page):
        running = fake_farm.start(
            "compare", *fake_farm.defaults[:-1], FAKES / "timed.yaml", *variants
        )
        try:
            page.locator("#now tr", has_text="old and new").get_by_role("link").click()
            page.locator("tr", has_text="new").get_by_role("link").click()
            page.locator("p", has_text="Part of the comparison").get_by_role("link").click()
        finally:
            (tree.parent / "gate").touch()
            finished(running)
        expect(page.locator("h1")).to_contain_text("new against old")
