"""KTAP and TAP, whole and damaged."""

from textwrap import dedent

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from faultfarm.console import lines
from faultfarm.console.tap import TapReader, TooDeepError, flatten


def read(text):
    reader, splitter = TapReader(), lines.Splitter()
    data = text if isinstance(text, bytes) else text.encode()
    for number, raw in enumerate([*splitter.feed(data), *splitter.finish()], start=1):
        for line in lines.parse(number, raw):
            reader.feed(line)
    return {path: test.outcome for path, test in flatten(reader.finish())}


def passes(text):
    outcomes = set(read(text).values())
    return "pass" in outcomes and outcomes <= {"pass", "skip"}


def test_directives_and_repeated_names():
    text = """\
        1..7
        ok 1 same
        not ok 2 same
        ok 3 - lazy # SKIP no THP
        ok 4 # SKIP named after the directive
        not ok 5 known # XFAIL
        not ok 6 slow # TIMEOUT 45 seconds
        ok 7
    """
    assert read(dedent(text)) == {
        "same": "pass",
        "same (2)": "fail",
        "lazy": "skip",
        "named after the directive": "skip",
        "known": "skip",
        "slow": "timeout",
        "7": "pass",
    }


@pytest.mark.parametrize("nesting", ["  ", "    ", "\t", "# "])
def test_a_failed_child_fails_its_parent(nesting):
    text = f"KTAP version 1\n1..1\n{nesting}1..2\n{nesting}ok 1 a\n{nesting}not ok 2 b\nok 1 top\n"
    assert read(text) == {"top": "fail", "top/a": "pass", "top/b": "fail"}


@pytest.mark.parametrize(
    "form",
    [
        b"[   12.345678] %s\r\n",
        b"<6>[   12.345678][    T1] %s\n",
        b"2026-01-02T03:04:05.678Z %s\n",
        b"Jan  2 03:04:05 box kernel: %s\n",
        b"\x1b[1;31m%s\x1b[0m\n",
        b"\0%s\0\n\xff\xfe\n",
    ],
)
def test_what_consoles_add(form):
    text = b"".join(form % line for line in (b"ok 1 a", b"not ok 2 b", b"1..2"))
    assert read(text) == {"a": "pass", "b": "fail"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1..3\nok 1 a\n", {"plan": "missing"}),
        ("ok 1 a\n", {"plan": "missing"}),
        ("1..1\nok 1 a\nok 2 b\n", {"plan": "error"}),
        ("1..2\nok 1 a\nok 1 a\n", {"numbering": "error"}),
        ("1..1\nok 1 a\nBail out! no memory\n", {"Bail out!": "fail"}),
    ],
)
def test_a_broken_promise_shows(text, expected):
    assert expected.items() <= read(text).items()


@pytest.mark.parametrize("printk", ["[    5.000000] hello\n", "hello\n"])
@pytest.mark.parametrize("cut", range(1, 8))
def test_not_ok_split_anywhere_is_still_not_ok(printk, cut):
    line = "not ok 1 a\n"
    outcomes = read(f"1..1\n{line[:cut]}{printk}{line[cut:]}")
    assert "pass" not in outcomes.values()
    assert outcomes == {"a": "fail"} or not printk.startswith("[")


def test_nesting_has_a_limit():
    with pytest.raises(TooDeepError, match="more than 32 deep"):
        read("".join(f"{'  ' * depth}1..1\n" for depth in range(40)))


# A leaf is whether it passes. Every parent claims "ok", whatever its children did.
TREES = st.lists(
    st.recursive(
        st.just(True), lambda inner: st.lists(inner, min_size=1, max_size=3), max_leaves=5
    ),
    min_size=1,
    max_size=3,
)


def break_a_leaf(tree, draw):
    index = draw(st.integers(0, len(tree) - 1))
    broken = False if tree[index] is True else break_a_leaf(tree[index], draw)
    return [*tree[:index], broken, *tree[index + 1 :]]


def render(tree, nesting, plan_first):
    body = []
    for number, node in enumerate(tree, start=1):
        if isinstance(node, list):
            body += [nesting + line for line in render(node, nesting, plan_first)]
        body.append(f"{'not ' * (node is False)}ok {number} test{number}")
    plan = [f"1..{len(tree)}"]
    return ["TAP version 13", *(plan + body if plan_first else body + plan)]


@st.composite
def logs(draw, *, failing):
    tree = break_a_leaf(draw(TREES), draw) if failing else draw(TREES)
    rendered = render(tree, draw(st.sampled_from(["  ", "    ", "# "])), draw(st.booleans()))
    form = draw(st.sampled_from(["{}\n", "{}\r\n", "[    1.500000] {}\n"]))
    return "".join(map(form.format, rendered))


@given(logs(failing=False))
def test_a_sound_log_passes(log):
    assert passes(log)


@given(logs(failing=False))
def test_a_log_that_lacks_its_last_lines_never_passes(log):
    whole = log.splitlines(keepends=True)
    assert not any(passes("".join(whole[:count])) for count in range(len(whole)))


@settings(max_examples=40)
@given(logs(failing=True))
def test_no_truncation_turns_a_failure_into_a_pass(log):
    assert not any(passes(log[:length]) for length in range(len(log) + 1))


PRINTKS = st.builds(
    "{}{}\n".format,
    st.sampled_from(["[    2.000000] ", "<4>[    2.000000] ", ""]),
    st.sampled_from(["random: crng init done", "node 1 is offline", "hrtimer: took 5 ns", "ok"]),
)


@settings(max_examples=40)
@given(logs(failing=True), PRINTKS)
def test_no_printk_turns_a_failure_into_a_pass(log, printk):
    assert [at for at in range(len(log)) if passes(log[:at] + printk + log[at:])] == []


@settings(max_examples=300)
@given(logs(failing=True), st.lists(st.tuples(st.integers(-4, 12), PRINTKS), max_size=4))
def test_nor_do_several_in_the_failing_line(log, insertions):
    failure = log.index("not ok")
    for offset, printk in sorted(insertions, reverse=True):
        log = log[: failure + offset] + printk + log[failure + offset :]
    assert not passes(log)
