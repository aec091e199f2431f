"""Suite files, and what becomes of their mistakes."""

import pytest

from faultfarm.errors import InputError
from faultfarm.model.request import Request
from faultfarm.model.run import Outcome
from faultfarm.suites.load import built_in_names, load_suite, read_suite
from faultfarm.suites.plan import fit_to_kernel, plan_suite
from faultfarm.suites.select import matcher


@pytest.fixture
def read(tmp_path):
    def from_text(text, encoding="utf-8"):
        (tmp_path / "mine.yaml").write_bytes(text.encode(encoding))
        return read_suite(tmp_path / "mine.yaml")

    return from_text


@pytest.mark.parametrize("name", built_in_names())
def test_the_built_in_suites_load(name):
    assert load_suite(f" {name.upper()} ").cases


def test_a_matrix_multiplies_and_defaults_fill_in(read):
    suite = read("""
        defaults: {timeout: 5, set: {/a: 1}}
        cases:
          - {name: "t-{x}-{y}", matrix: {x: [1, 2], y: [no, 010]}, command: "t '{x} {y}'"}
          - {name: own, command: t, timeout: 9, set: {/b: 2}}
    """)
    assert [case.name for case in suite.cases] == ["t-1-no", "t-1-010", "t-2-no", "t-2-010", "own"]
    assert (suite.cases[1].command, suite.cases[1].timeout) == (["t", "1 010"], 5)
    assert (suite.cases[4].set, suite.cases[4].timeout) == ({"/a": "1", "/b": "2"}, 9)


def test_a_sweep_follows_the_guests_cpus(read):
    suite = read("cases: [{name: a, command: t, sweep: -n, needs: {cpus: 2}}]")
    plan = plan_suite(suite, Request(arches=(), cpus=6))
    assert [planned.id for planned in plan] == ["mine/a-2", "mine/a-4", "mine/a-6"]
    assert plan[-1].case.command == ["t", "-n", "6"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_from_windows(read, encoding):
    assert read("cases:  \r\n- name: a\r\n  command: t \r\n", encoding).cases[0].command == ["t"]


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("cases: []", "has no cases"),
        ("cases: [{name: a}]", "command: Field required"),
        ("cases: [{name: a, command: t, timout: 5}]", "timout: unknown key"),
        ("cases: [{name: a, command: t, name: b}]", "'name' is given twice"),
        ("cases: [{name: a, command: t}, {name: a, command: u}]", "two cases named 'a'"),
        ("cases: [{name: a, command: t, expect: [lots]}]", "not a condition such as 'faults > 0'"),
        ("cases: [{name: a, command: t, needs: {arch: vax}}]", "unknown architecture"),
        ('cases: [{name: a, command: "t \'open"}]', "No closing quotation"),
        ("cases:\n- name: a\n command: t", "line 3"),
        ("[" * 5000, "nested more than 20 deep"),
        ("a: &a [*a]", "nested more than 20 deep"),
        (BOMB, "more than 100000 values"),
        ("#" * (1 << 21), "limit of 1 MiB"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_named(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


@pytest.mark.parametrize(
    ("needs", "reason"),
    [
        ("{arch: [aarch64]}", "only for arm64"),
        ("{config: ksm}", "needs CONFIG_KSM"),
        ("{cpus: 8}", "needs 8 CPUs"),
        ("{nodes: 3}", "needs 3 NUMA nodes"),
    ],
)
def test_what_a_case_lacks_is_its_reason_to_skip(read, needs, reason):
    suite = read(f"cases: [{{name: a, command: t, needs: {needs}}}]")
    plan = fit_to_kernel(plan_suite(suite, Request(arches=())), "x86_64", "6.12.0", {})
    assert plan[0].preset_outcome == (Outcome.SKIP, reason)


@pytest.mark.parametrize(
    ("expression", "chosen"),
    [
        ("HUGE", ["smoke/hugetlb", "hugetlb/shared"]),
        ("huge and not smoke", ["hugetlb/shared"]),
        ("cow or huge and shared", ["smoke/cow", "hugetlb/shared"]),
        ("(cow or huge) and smoke", ["smoke/cow", "smoke/hugetlb"]),
    ],
)
def test_k(expression, chosen):
    cases = ["smoke/cow", "smoke/hugetlb", "hugetlb/shared"]
    assert list(filter(matcher(expression), cases)) == chosen
