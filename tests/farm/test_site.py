"""The static site, and the server's pages, which are the same."""

import gzip
import json
import re
import shutil

import pytest
from archives import (
    LOG,
    MARKUP,
    OLD_COMPARISON,
    OLD_LOG,
    OLD_PANIC,
    Parsed,
    crawl,
    crawl_folder,
)
from hypothesis import given, settings
from hypothesis import strategies as st

from faultfarm.archive.running import announced
from faultfarm.model.progress import Progress
from faultfarm.site import paths
from faultfarm.site.logs import Log
from faultfarm.site.standalone import push_page, run_page


def text_of(made, path):
    return Parsed((made.site / path).read_text()).text


def timeless(text):
    return re.sub(r" ?as of \S+ \S+ UTC", "", text)


def contents(site):
    files = (path for path in site.rglob("[!.]*") if path.is_file())
    return {
        str(path.relative_to(site)): timeless(path.read_text(errors="replace")) for path in files
    }


def test_every_page_says_its_part_and_every_link_stays_inside(made):
    failed = made.some_of_everything()
    answer = made.farm("report", "--out", made.site, "--json")
    assert (answer.status, answer.json["runs"], answer.json["unreadable"]) == (0, 15, [])
    pages = {path: page.text for path, page in crawl_folder(made.site).items()}
    assert "victim x86_64 new WARNING in f() since 090909090909" in pages["index.html"]
    assert "rate* -50% 100 → 50 ops/s since 050505050505" in pages["index.html"]
    assert "○ waiting topic" in pages["index.html"]
    assert "New failures ✗ fail victim" in pages[f"runs/{failed}/index.html"]
    case = pages[f"runs/{failed}/cases/x86_64.victim.html"]
    assert "f mm/f.c:7" in case
    assert case.endswith("2begins 3goes on 4ends")
    assert (
        "worse -50% 100 → 50, after 040404040404" in pages["branches/main.debug/trends/victim.html"]
    )
    assert "WARNING in f() 2 runs on x86_64" in pages["crashes.html"]
    assert "98% fewer as it was worded x86_64 ✓ reproduced -97.0%" in pages["claims.html"]
    assert "3.0% [2.0%, 4.0%] tlb_shootdowns 0.03 of pgfault 1" in pages["claims.html"]
    assert "Not tried: faultfarm reproduce hugetlb-mutex" in pages["claims.html"]
    assert any('Fixes: bbbbbbbbbbbb ("mm: the culprit")' in text for text in pages.values())


def test_the_server_has_the_same_pages(made):
    made.some_of_everything()
    made.report()
    client = made.client()

    def read(path):
        with client.get(f"/{path}") as answer:
            assert answer.status_code == 200, path
            return answer.data

    static, served = crawl_folder(made.site), crawl(read)
    assert static.keys() <= served.keys()
    assert [path for path in static if timeless(static[path].text) != served[path].text] == []


def test_an_archive_of_format_1_opens_whole(made):
    made.add_format_1()
    assert made.report().unreadable == []
    pages = {path: page.text for path, page in crawl_folder(made.site).items()}
    assert "panic: <b>provoked</b>" in pages[f"runs/{OLD_PANIC}/cases/x86_64.timed.victim.html"]
    assert "call trace" in pages[f"runs/{OLD_LOG}/cases/arm64.console.html"]
    comparison = pages[f"comparisons/{OLD_COMPARISON}/index.html"]
    assert "base 100, 100, 100, 100, 100, 100new 50, 50, 50, 50, 50, 50" in comparison
    assert "100 50 -50% -50% to -50%" in comparison
    assert "Patches – slower.patch" in comparison  # noqa: RUF001
    assert "new against base on x86_64: 2 worse" in made.farm("show", OLD_COMPARISON).stdout


def test_a_comparison_has_scaling_curves_and_its_config_difference(made):
    made.add_format_1()
    path = made.archive.comparisons.document(OLD_COMPARISON)
    path.write_text(path.read_text().replace("/steady", "/pft-1").replace("/victim", "/pft-2"))
    config = (
        made.root / "runs" / json.loads(path.read_text())["variants"][1]["run"] / "x86_64/config"
    )
    config.write_text(config.read_text() + "CONFIG_EXTRA=y\n")
    html = made.client().get(f"/comparisons/{OLD_COMPARISON}/").text
    assert 'aria-label="rate of timed/pft on x86_64 by workers' in html
    assert "CONFIG_EXTRA x86_64 not set y" in Parsed(html).text


def test_the_matrix_takes_in_the_same_kernel_elsewhere(made):
    run = made.run(commit="a" * 40)
    made.run("fail", commit="a" * 40, arch="arm64", request={"target": "lava:board"})
    made.run("timeout", commit="b" * 40, arch="ppc64le")
    made.report()
    text = text_of(made, f"runs/{run}/index.html")
    assert "x86_64 qemu arm64 lava:boardanother run" in text
    assert "victim ✓ pass ✗ fail What" in text


def test_a_branch_without_a_verdict_is_not_called_sound(made):
    made.run("error", reason="the lab is down")
    made.report()
    assert "! no verdict the latest run x86_64 the lab is down" in text_of(made, "index.html")


def test_markup_stays_text(made):
    _, failed = made.hostile()
    made.report()
    pages = crawl_folder(made.site)
    pages["run"] = Parsed(
        run_page(made.archive.runs.load(failed), made.archive.runs.folder(failed))
    )
    pages["push"] = Parsed(push_page(made.archive.pushes.load(made.archive.pushes.ids()[0])))
    assert [path for path, page in pages.items() if "img" in page.tags] == []
    assert sum(MARKUP in page.text for page in pages.values()) > 40


def test_a_site_kept_up_to_date_is_the_site_written_afresh(made):
    first = made.run()
    for change in (
        lambda: made.run("fail", commit="01" * 20),
        lambda: made.run(commit="01" * 20, arch="arm64"),
        lambda: made.run("fail", patch="try this"),
        lambda: made.bisection([made.archive.runs.ids()[0]]),
        lambda: made.run("fail", crash="BUG in g()", rerun_of=first),
        lambda: made.run(part_of={"collection": "pushes", "id": "later", "role": "base"}),
        lambda: made.push(id="later", state="done"),
        made.some_of_everything,
        lambda: shutil.rmtree(made.archive.runs.folder(first)),
        lambda: shutil.rmtree(made.archive.comparisons.folder(OLD_COMPARISON)),
    ):
        made.report()
        change()
        made.report()
        updated = contents(made.site)
        shutil.rmtree(made.site)
        made.report()
        assert [n for n, data in contents(made.site).items() if updated.pop(n, None) != data] == []
        assert list(updated) == []


def test_a_new_run_leaves_the_old_runs_pages_alone(made):
    old = [made.run() for _ in range(3)]
    made.report(in_full=1)
    assert not (made.site / paths.case(old[0], "x86_64", "victim")).exists()
    before = {path: path.stat().st_mtime_ns for path in made.site.glob("runs/2*/**/*.html")}
    made.run("fail")
    made.report(in_full=1)
    assert {path: path.stat().st_mtime_ns for path in before} == before
    assert paths.case(old[2], "x86_64", "victim") in crawl_folder(made.site)


def test_long_lists_are_paged(made, monkeypatch):
    monkeypatch.setattr("faultfarm.site.overview.PAGE_ENTRIES", 2)
    runs = [made.run() for _ in range(5)]
    made.report()
    lists = [page.text for path, page in crawl_folder(made.site).items() if "page-" in path]
    assert [sum(run in text for text in lists) for run in runs[:4]] == [1] * 4


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "is damaged"),
        ("[]", "is damaged"),
        ("[" * 100_000, "is damaged"),
        ('{"format": 1}', "is not a valid run"),
        ('{"format": 2}', "has format 2, from a newer faultfarm"),
        (None, "it has no run.json"),
    ],
    ids=["cut", "list", "deep", "empty", "newer", "absent"],
)
def test_one_unreadable_run_does_not_take_the_site_down(made, text, cause):
    broken, sound = made.run(), made.run()
    path = made.archive.runs.document(broken)
    path.write_text(text) if text else path.unlink()
    assert cause in made.report().unreadable[0]
    pages = crawl_folder(made.site)
    assert cause in pages[f"runs/{broken}/index.html"].text
    assert "✓ pass Linux" in pages[f"runs/{sound}/index.html"].text
    assert cause in made.client().get(f"/api/runs/{broken}").json["error"]


def test_a_damaged_log_leaves_the_trace(made):
    run = made.run("fail", crash="WARNING in f()")
    (made.archive.runs.folder(run) / LOG).write_text("not gzip")
    made.report()
    text = text_of(made, paths.case(run, "x86_64", "victim"))
    assert "mm/f.c:7" in text
    assert "boot-1.log.gz cannot be read" in text


def test_a_damaged_index_is_made_again(made, fake_cache):
    run = made.run()
    made.report()
    for index in fake_cache.glob("archives/*/index.sqlite"):
        index.write_bytes(b"rubbish" * 1000)
    assert list(made.catalog().summaries) == [run]


def test_report_overwrites_nothing_that_is_not_its_own(made, tmp_path):
    assert made.farm("report", "--out", made.site).refuses("there is no archive")
    made.run()
    (tmp_path / "index.html").write_text("mine")
    assert made.farm("report", "--out", tmp_path).refuses("already contains index.html")
    assert made.farm("report", "--out", made.root).refuses("is part of the archive")
    assert made.farm("report", "--out", tmp_path / "index.html").refuses("cannot write a site")
    assert (tmp_path / "index.html").read_text() == "mine"


@settings(max_examples=30)
@given(st.lists(st.tuples(st.integers(1, 5100), st.integers(0, 1500)), max_size=6))
def test_any_lines_of_a_log_in_any_order(tmp_path_factory, reads):
    lines = [b"%d %x" % (n, n**9) for n in range(1, 5001)]
    path, text = tmp_path_factory.getbasetemp() / "log.gz", b"\n".join(lines)
    if not path.exists():
        path.write_bytes(gzip.compress(text[:50_001]) + gzip.compress(text[50_001:]))
    log = Log(path)
    for first, more in reads:
        assert log.read(first, first + more) == lines[first - 1 : first + more]


@given(st.lists(st.text("aA/.-~ \0", max_size=4), min_size=4, max_size=4))
def test_different_names_never_share_a_page(names):
    one, other = paths.slug(*names[:2]), paths.slug(*names[2:])
    assert (one.lower() == other.lower()) == (names[:2] == names[2:])
    assert "/" not in one
    assert not one.startswith(".")


def test_a_list_that_is_cut_says_so_and_leads_to_the_rest(made):
    runs = [made.run("fail", crash="BUG in f()", case=f"case-{n}") for n in range(10)]
    for _ in range(9):
        made.push(state="done")
    made.report()
    pages = {path: page.text for path, page in crawl_folder(made.site).items()}
    assert "These are the latest 8. All 10 sightings" in pages["crashes.html"]
    assert all(run in pages[paths.crash("BUG in f()")] for run in runs)
    assert "5 of 10 failures" in pages["index.html"]
    assert all(f"case-{n} " in pages["branches/main.debug/index.html"] for n in range(10))
    assert "These are the latest 8 of 9" in pages["index.html"]


def test_failures_beyond_a_runs_limit_are_counted(made):
    run = made.archive.runs.load(made.run("fail"))
    run.results += [run.results[1].model_copy(update={"id": f"more-{n}"}) for n in range(52)]
    made.archive.runs.document(run.id).write_text(run.model_dump_json())
    made.report()
    assert "3 more cases fail in the latest run" in text_of(made, "index.html")
    assert "3 more cases went wrong" in text_of(made, f"runs/{run.id}/index.html")


def test_the_static_site_says_as_of_when_and_does_not_refresh(made):
    push = made.push(state="running", activity="testing the base")
    with made.archive.staging() as staging, announced(made.archive, staging, "cmd", Progress()):
        made.report()
    assert re.search(
        rf"In progress as of .* UTC .*{staging.id} run ● running", text_of(made, "index.html")
    )
    assert "testing the base as of " in text_of(made, f"pushes/{push}/index.html")
    html = "".join(path.read_text() for path in made.site.rglob("*.html"))
    assert "refresh" not in html
    assert "live.js" not in html


def test_a_comparison_shows_its_letter_and_every_metric_that_it_tallies(made):
    made.add_format_1()
    path = made.archive.comparisons.document(OLD_COMPARISON)
    path.write_text(path.read_text().replace('"ops/s"', '"rate"'))
    html = made.client().get(f"/comparisons/{OLD_COMPARISON}/").text
    assert "<details open><summary>As text, for a cover letter" in html
    tallied = re.findall(
        r"(\d+) (worse|better|same|inconclusive)", html.partition("<h2>new on")[2][:99]
    )
    assert len(tallied) > 1
    assert [html.count(f'class="interval {word}"') for _, word in tallied] == [
        int(n) for n, _ in tallied
    ]
    assert not re.search(r"rate\*? rate", Parsed(html).text)


def test_a_comparison_with_cases_that_never_passed_says_so(made):
    made.add_format_1()
    path = made.archive.comparisons.document(OLD_COMPARISON)
    comparison = json.loads(path.read_text())
    comparison["variants"][0] |= {"verdict": "error", "run": made.run("error", reason="no pages")}
    path.write_text(json.dumps(comparison))
    text = Parsed(made.client().get(f"/comparisons/{OLD_COMPARISON}/").text).text
    assert "Some cases did not pass, and are not compared." in text
    assert "! error victim x86_64: no pages" in text
