"""The pages in Chromium."""

import shlex
from urllib.parse import urlsplit

import pytest
from archives import MARKUP, OLD_COMPARISON, OLD_LOG, Maker, crawl_folder
from helpers import PATCHES
from playwright.sync_api import expect

from faultfarm.archive.running import announced
from faultfarm.model.progress import Progress

# What Jenkins sends with an artifact, unless its administrator has said otherwise
JENKINS_POLICY = "sandbox allow-same-origin; default-src 'none'; img-src 'self'; style-src 'self';"


def home_of(made):
    made.report()
    return (made.site / "index.html").as_uri()


@pytest.mark.guest
def test_from_home_to_a_real_failures_trace_in_one_click(farm, page):
    made = Maker(farm.results)  # not the fixture, whose cache has no real kernel
    patch = PATCHES / "warn.patch"
    assert (
        farm.run("--arch", "x86_64", "--suite", "smoke", "-k", "swap", "--patch", patch).status == 1
    )
    with made.served() as address:
        for home in (home_of(made), address):
            page.goto(home)
            page.get_by_role("link", name="smoke/swap").click()
            top = page.locator(".trace .named")
            expect(top).to_contain_text("__do_sys_mincoremm/mincore.c:24")
            expect(top).to_be_in_viewport()
            page.locator(".log .crash a").first.click()
            expect(page.locator(".log :target")).to_contain_text("WARNING: CPU:")
        command = page.locator("dd .command").inner_text()
        again = farm(*shlex.split(command)[1:], "--json")
        assert (again.status, again.titles) == (1, ["WARNING in mincore()"])
        page.goto(f"{address}runs/{again.json['run']}/")
        expect(page.locator("h2").first).to_have_text("Still failing")


def test_to_a_trace_by_keyboard(made, page):
    made.run("fail", crash="WARNING in f()")
    page.goto(home_of(made))
    for key in ("Tab", "Enter", "Tab", "Tab", "Enter"):  # past the menu, the branch, the case
        page.keyboard.press(key)
    expect(page.locator(".trace")).to_contain_text("mm/f.c:7")
    page.locator(".log").focus()
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".log :target")).to_contain_text("goes on")


def test_on_a_phone_a_trace_keeps_its_lines_and_a_comparison_its_figures(made, page):
    made.add_format_1()
    frames = ["_raw_spin_lock", "a_very_long_function_name_" * 2, "__do_sys_msync"]
    run = made.run("fail", crash="WARNING in msync()", frames=frames)
    top = home_of(made).removesuffix("index.html")
    page.set_viewport_size({"width": 390, "height": 700})
    for path, cells in (
        (f"comparisons/{OLD_COMPARISON}/index.html", ".measures td.number:visible"),
        (f"runs/{run}/index.html", ".trace td"),
    ):
        page.goto(top + path)
        boxes = [cell.bounding_box() for cell in page.locator(cells).all()]
        assert len(boxes) >= 6
        assert max(box["x"] + box["width"] for box in boxes) <= 390
    weights = [
        row.evaluate("e => getComputedStyle(e).fontWeight")
        for row in page.locator(".trace tr").all()
    ]
    assert weights == ["400", "400", "700"]


def test_search_and_filters_live_in_the_address(made, page):
    made.run(subject="mm: the needle")
    failed = made.run("fail", crash="BUG in needle()", arch="arm64")
    for _ in range(20):
        made.run()
    page.goto(home_of(made))
    page.keyboard.press("/")
    page.keyboard.type("Needle")
    expect(page.locator("#found tbody tr")).to_have_count(2)
    page.get_by_label("Verdict").select_option("fail")
    expect(page.locator("output")).to_have_text("1 of 22 runs")
    page.goto(page.url.replace("?", "?shared&"))
    expect(page.locator("#found tbody tr")).to_be_in_viewport()
    page.locator("#found").get_by_role("link").click()
    assert failed in page.url


@pytest.mark.parametrize(
    "words", ["second+needle", "rare-case", "needle_frame", "mm/f.c", "ab12cd"]
)
def test_search_finds_any_patch_case_commit_function_or_file(made, page, words):
    made.run(patch="first")
    patches = {"patch": "first", "more_patches": ["The second needle", "third"]}
    about = {"case": "rare-case", "frames": ["f", "needle_frame"], "commit": "ab12cd" * 7}
    wanted = made.run(crash="BUG in f()", **patches, **about)
    page.goto(f"{home_of(made)}?q={words}")
    expect(page.locator("#found tbody a")).to_have_text([wanted])
    assert [run["id"] for run in made.client().get(f"/api/runs?q={words}").json["runs"]] == [wanted]


def test_two_runs_by_short_ids_and_with_nothing_in_common(made, page):
    made.add_format_1()
    first = made.run(days_ago=-400)
    made.run(rate=0, faults=0, days_ago=-401)
    diff = home_of(made).replace("index.html", "diff.html")
    page.goto(f"{diff}?a={first[-4:]}&b=latest")
    expect(page.locator("tr", has_text="victim:rate")).to_contain_text("1000to 0")
    page.goto(f"{diff}?a={first}&b={OLD_LOG}")
    expect(page.get_by_text("Nothing could be compared")).to_have_count(2)
    expect(page.locator("#diff")).not_to_contain_text("the same")
    page.goto(f"{diff}?a=20261225&b=absent")
    expect(page.locator(".note")).to_contain_text(["matches 5 runs", "no readable run absent"])


def test_any_two_runs_are_compared_with_a_warning_if_unlike(made, page):
    first, alike = made.run(), made.run(rate=50)
    unlike = made.run("fail", compiler="gcc 14", config=b"CONFIG_MMU=y\nCONFIG_KSM=y\n")
    page.goto(home_of(made))
    page.get_by_role("link", name="compare two").click()
    page.get_by_label("Before").fill(first)
    page.get_by_label("After").fill(alike)
    page.keyboard.press("Enter")
    expect(page.locator("tr", has_text="victim:rate")).to_contain_text("10050-50%")
    expect(page.locator(".note")).to_have_count(0)
    with made.served() as address:
        page.goto(f"{address}diff.html?a={first}&b={unlike}")
        expect(page.locator(".note")).to_contain_text("compiler: gcc 12 before, gcc 14 after")
        expect(page.locator("tr", has_text="victim").first).to_contain_text("✓ pass✗ fail")
        expect(page.locator("tr", has_text="CONFIG_KSM")).to_contain_text("not sety")


def test_markup_stays_text_in_the_scripts_too(made, page):
    plain = made.run()
    _, failed = made.hostile()
    top = home_of(made).removesuffix("index.html")
    for path, part in (
        (f"diff.html?a={plain}&b={failed}", "#diff"),
        ("index.html?q=img", "#found"),
    ):
        page.goto(top + path)
        expect(page.locator(f"{part} table").last).to_contain_text(MARKUP)
        expect(page.locator("img")).to_have_count(0)


def test_every_kind_of_page_fits_a_phone_in_the_dark(made, page):
    made.some_of_everything()
    made.report()
    pages = [path for path in crawl_folder(made.site) if path.endswith(".html")]
    kinds = {(*parts[:1], *parts[2:-1], len(parts)): p for p in pages for parts in [p.split("/")]}
    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme="dark")
    assert len(kinds) > 15
    for path in kinds.values():
        page.goto((made.site / path).as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
        expect(page.locator("body")).to_have_css("background-color", "rgb(18, 22, 28)")


def test_under_jenkinss_policy_pages_keep_their_style_and_charts(made, browser):
    made.some_of_everything()
    made.report()
    page = browser.new_page()

    def as_an_artifact(route):
        path = made.site / urlsplit(route.request.url).path.removeprefix("/artifact/")
        route.fulfill(path=path, headers={"Content-Security-Policy": JENKINS_POLICY})

    page.route("**/*", as_an_artifact)
    page.goto("http://127.0.0.1/artifact/index.html")
    expect(page.locator("#search")).to_be_hidden()
    page.locator("#slower").get_by_role("link", name="victim").click()
    expect(page.locator(".chart .line")).to_have_css("stroke", "rgb(58, 111, 176)")
    page.close()


def test_a_run_under_way_turns_into_its_page(made, page):
    finished = made.archive.runs.load(made.run("fail"))
    with made.served() as address, made.archive.staging() as staging:
        with announced(made.archive, staging, "faultfarm run", Progress()):
            page.goto(f"{address}runs/{staging.id}/index.html")
            expect(page.locator("h1")).to_contain_text("running")
            made.archive.runs.add(staging, finished.model_copy(update={"id": staging.id}))
        expect(page.locator("h1")).to_contain_text("fail", timeout=20_000)
        page.goto("about:blank")
