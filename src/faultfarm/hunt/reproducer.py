"""A standalone C program, from the lines that the tester prints as it traces a sequence."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path

_HELPERS = Path(__file__).with_name("helpers.c")
_DEFINED = re.compile(r"^(?:#define |static (?:[\w*]+ )+\**)(\w+)", re.MULTILINE)
# Settings that matter only if the program has one of these words
_NEEDED_FOR = {
    "rcu_expedited": r"(?!)",
    "/ksm/": r"scan_for_merges",
    "/khugepaged/": r"/khugepaged/",
    "/fail": r"fail_allocation|starve",
    "/cgroup": r"/cgroup",
    "/hwpoison/": r"poison\(",
    "/zswap/": r"/zswap/",
}


def program(
    functions: Mapping[str, Sequence[str]], about: str, settings: Mapping[str, str], unit: int
) -> str:
    """`about` is the comment at its top, `settings` the case's, and `unit` the size of a page."""
    bodies = {name: list(lines) for name, lines in functions.items()}
    prepared = [f'put("{path}", "{value}");' for path, value in settings.items()]
    prepared += bodies.pop("prepare", [])
    used = "\n".join(line for lines in bodies.values() for line in lines)
    bodies["prepare"] = [line for line in prepared if _is_needed(line, used)]
    for child in re.findall(r"\bchild_\d+", used):
        bodies.setdefault(child, [])
    account = bodies.pop("account", [])[-1:]
    is_race = bool(re.search(r"start_(racers|background)", used))
    if "start_background" in used:
        bodies.setdefault("background", [])
    order = sorted(bodies, key=lambda name: (name == "trial", name == "prepare"))
    own = [_function(f"static void {name}(void)", bodies[name]) for name in order]
    own += [_function("static long account(void)", account)] * bool(account)
    call = "repeat_for_a_minute(trial)" if is_race else "attempt(trial)"
    call = "attempt_and_count(trial, account)" if account else call
    own.append(_function("int main(void)", ["prepare();", f"return {call};"]))
    header, *helpers = _HELPERS.read_text().strip().split("\n\n")[1:]
    comment = textwrap.indent(about.replace("*/", "* /"), " * ", lambda _: True)
    comment = re.sub(r" +$", "", comment, flags=re.MULTILINE)
    parts = [f"/*\n{comment}\n */\n{header}", f"#define UNIT {unit:#x}ul /* the size of a page */"]
    return "\n\n".join([*parts, *_helpers_for("\n".join(own), helpers), *own]) + "\n"


def _is_needed(line: str, used: str) -> bool:
    return all(re.search(word, used) for part, word in _NEEDED_FOR.items() if part in line)


def _function(signature: str, lines: Sequence[str]) -> str:
    spaced = [
        "\n" * (n > 0 and line.startswith("/*")) + f"\t{line}" for n, line in enumerate(lines)
    ]
    return "\n".join([signature, "{", *spaced, "}"])


def _helpers_for(text: str, paragraphs: Sequence[str]) -> list[str]:
    """Each helper stands before its users. An indented paragraph continues a function."""
    blocks = re.split(r"\n\n(?!\t)", "\n\n".join(paragraphs))
    kept: list[str] = []
    for block in reversed(blocks):
        if any(re.search(rf"\b{name}\b", text) for name in _DEFINED.findall(block)):
            kept.insert(0, block)
            text += block
    return kept
