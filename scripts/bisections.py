"""Make a history of real kernels with three regressions in it, and bisect each of them."""

import secrets
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from faultfarm.archive.folders import Archive
from faultfarm.bisect import driver as engine
from faultfarm.bisect.judge import Limits
from faultfarm.bisect.text import percent
from faultfarm.cli import options, run_command
from faultfarm.cli.display import showing_progress
from faultfarm.engine import requests
from faultfarm.errors import InputError
from faultfarm.kernel.source.origin import commits_of
from faultfarm.kernel.source.prepare import prepare_source
from faultfarm.kernel.source.store import Store
from faultfarm.model.bisection import Question
from faultfarm.model.request import KernelRequest
from faultfarm.system import process
from faultfarm.system.interrupts import passing_on_interrupts

LENGTH = 64
# Commits 16 to 26 are a side branch.
PARENTS = {16: [8], 27: [15, 26]}
BYSTANDERS = ("mm/msync.c", "mm/fadvise.c", "mm/mmzone.c", "mm/maccess.c")


@dataclass(frozen=True)
class Change:
    subject: str
    path: str
    before: str  # a line that the addition goes in front of
    addition: str
    undone_by: int | None = None


CHANGES = {
    21: Change(
        "mm/mincore: warn in three boots out of ten",
        "mm/mincore.c",
        "\t/* This also avoids any overflows on PAGE_ALIGN */",
        "\tstatic int dice;\n\n\tif (!dice)\n\t\tdice = 1 + get_random_u32_below(10);\n"
        "\tWARN_ON(dice <= 3);",
    ),
    24: Change(
        "mm/madvise: crash",
        "mm/madvise.c",
        "\tif (!madvise_behavior_valid(behavior))",
        "\tBUG_ON(len_in);",
        undone_by=28,
    ),
    30: Change(
        "mm/mincore: call what is not there",
        "mm/mincore.c",
        "\ttmp = (void *) __get_free_page(GFP_USER);",
        "\tno_such_function();",
        undone_by=34,
    ),
    41: Change(
        "mm/madvise: keep single pages",
        "mm/madvise.c",
        "\tzap_page_range_single(vma, start, end - start, NULL);",
        "\tif (end - start == PAGE_SIZE)\n\t\treturn 0;",
    ),
    55: Change(
        "mm: map no pages around a fault",
        "mm/memory.c",
        "\t65536 >> PAGE_SHIFT;",
        "\t0 *",
    ),
}
REGRESSIONS = {
    "steady": (41, Question(case="smoke/anonymous")),
    "flaky": (21, Question(case="smoke/swap")),
    "counter": (55, Question(case="bench/shmem-read", metric="pgfault")),
}


def make_history(folder: Path) -> None:
    """Commit N is tagged step-N. The files that no commit touches stay in faultfarm's store."""
    store, tree = Store(), prepare_source(KernelRequest()).tree
    paths = {*BYSTANDERS, *(change.path for change in CHANGES.values())}
    originals = {path: store.read(tree, path) or "" for path in sorted(paths)}
    # So that neither the cache nor ccache has seen any of these kernels
    salt = secrets.randbelow(10**9)
    contains: dict[int, set[int]] = {0: set()}
    stream = [_commit(0, "Linux with faultfarm's series", []), f'M 040000 {tree} ""\n']
    for number in range(1, LENGTH + 1):
        parents = PARENTS.get(number, [number - 1])
        contains[number] = {number}.union(*(contains[parent] for parent in parents))
        stream.append(_commit(number, _subject(number), parents))
        for path, text in originals.items():
            stream += [
                f"M 100644 inline {path}\n",
                _data(_edited(path, text, contains[number], salt)),
            ]
    process.run(["git", "init", "--quiet", "--bare", "--initial-branch=main", folder])
    (folder / "objects/info/alternates").write_text(f"{store.path / 'objects'}\n")
    stream += [f"reset refs/tags/step-{number}\nfrom :{number + 1}\n" for number in contains]
    process.run(["git", "-C", folder, "fast-import", "--quiet"], feed="".join(stream).encode())


def _subject(number: int) -> str:
    undoing = {change.undone_by: f'Revert "{change.subject}"' for change in CHANGES.values()}
    if len(PARENTS.get(number, [])) > 1:
        return "Merge the side branch"
    return (
        CHANGES[number].subject if number in CHANGES else undoing.get(number, f"mm: step {number}")
    )


def _edited(path: str, text: str, commits: set[int], salt: int) -> str:
    for number in sorted(commits):
        change = CHANGES.get(number)
        if change and change.path == path and change.undone_by not in commits:
            if text.count(f"\n{change.before}\n") != 1:
                raise InputError(f"{path} has changed, and {change.subject!r} no longer fits it")
            text = text.replace(change.before, f"{change.addition} /* {salt} */\n{change.before}")
        elif _subject(number).startswith("mm: step") and BYSTANDERS[number % 4] == path:
            text += f"\nconst int mm_step_{number} = {salt};\n"
    return text


def _commit(number: int, subject: str, parents: list[int]) -> str:
    links = zip(("from", "merge"), parents, strict=False)
    return (
        f"commit refs/heads/main\nmark :{number + 1}\n"
        f"committer faultfarm <farm@example.invalid> {1_700_000_000 + number} +0000\n"
        + _data(subject)
        + "".join(f"{word} :{parent + 1}\n" for word, parent in links)
    )


def _data(text: str) -> str:
    return f"data {len(text.encode())}\n{text}\n"


@click.command()
@click.argument("folder", type=click.Path(path_type=Path, resolve_path=True))
@click.option("--only", multiple=True, type=click.Choice(list(REGRESSIONS)))
@options.where
@options.archive
def bisections(folder: Path, only: tuple[str, ...], results: Path, **given: Any) -> int:
    """Fails unless each bisection names the right commit. An existing FOLDER is used again."""
    if not folder.exists():
        make_history(folder)
    _, ids = commits_of(str(folder), [f"step-{number}" for number in range(LENGTH + 1)])
    is_right = []
    given |= {"source": str(folder), "arches": given["arches"] or ("x86_64",)}
    click.echo(
        "| Regression | Culprit found | Confidence | Commits tested | Commits skipped | Boots | "
        "Time |"
    )
    click.echo("|---" * 7 + "|")
    for name in only or REGRESSIONS:
        number, question = REGRESSIONS[name]
        request = requests.request(given | {"suites": (str(question).partition("/")[0],)})
        command = shlex.join(["make", "bisections", f"HISTORY={folder}", f"ARGS=--only {name}"])
        task = engine.Task(request, ids[0], ids[-1], question, Limits(), command)
        with passing_on_interrupts(), showing_progress() as progress:
            found = engine.bisect(task, Archive(results), progress)
        is_right.append(found.culprit == ids[number])
        answer = "Correct" if is_right[-1] else "WRONG" if found.culprit else found.why_undecided
        skipped = sum(step.mark == "skip" for step in found.steps)
        cells = [name, answer, percent(found.confidence), len(found.steps), skipped, found.boots]
        click.echo(f"| {' | '.join(map(str, cells))} | {found.seconds:.0f} s |")
    return 0 if all(is_right) else 1


if __name__ == "__main__":
    run_command(bisections)
