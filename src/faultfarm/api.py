"""What `import faultfarm` offers. docs/reference/python-api.md describes it."""

import os
import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path

import click

from faultfarm.archive.folders import Archive
from faultfarm.bisect import driver as bisections
from faultfarm.bisect.judge import Limits
from faultfarm.cli import options as cli_options
from faultfarm.compare import driver as comparisons
from faultfarm.compare.schedule import until_clear
from faultfarm.engine import ingest as ingestion
from faultfarm.engine import requests
from faultfarm.engine import run as runs
from faultfarm.errors import InputError
from faultfarm.kernel.source.origin import without_password
from faultfarm.kernel.variants import find_arch
from faultfarm.model.bisection import Bisection, Question
from faultfarm.model.comparison import Comparison
from faultfarm.model.defaults import DEFAULT_BUDGET, default_effect
from faultfarm.model.options import OPTIONS
from faultfarm.model.progress import Progress
from faultfarm.model.request import Request
from faultfarm.model.run import Run

AnyPath = str | os.PathLike[str]
Results = Archive | AnyPath


def make_request(**options: object) -> Request:
    """The options of `faultfarm run`, with the same defaults."""
    words = []
    for name, given in options.items():
        if not (option := OPTIONS.get(name)):
            raise InputError(f"unknown option {name!r}; the options are {', '.join(OPTIONS)}")
        if option.is_flag and not isinstance(given, bool | None):
            raise InputError(f"{name} must be True or False")
        if name in ("arches", "suites") and given in ([], ()):
            raise InputError(f"{name} is empty; leave it out to get the default")
        if option.is_flag:
            words += [option.flag] * bool(given)
        elif given is not None:
            values = given if isinstance(given, list | tuple) else [given]
            for value in values or filter(None, [option.if_empty]):
                words += [option.flag, str(value)]
    try:
        return requests.request(cli_options.parse(OPTIONS, words))
    except click.ClickException as error:
        raise InputError(error.format_message()) from None


def run(request: Request, results: Results = "results", progress: Progress | None = None) -> Run:
    """Build, boot and test a kernel, and archive the run."""
    return runs.run(request, _archive(results), progress or Progress())


def run_comparison(
    variants: Mapping[str, Request],
    results: Results = "results",
    progress: Progress | None = None,
    *,
    budget: int = DEFAULT_BUDGET,
    min_effect: float | None = None,
    timed: bool = False,
) -> Comparison:
    """The first variant is the baseline. The others may differ from it only in their kernels."""
    if not isinstance(variants, Mapping) or len(variants) < 2:
        raise InputError("a comparison needs a dict of at least two named requests")
    first = next(iter(variants.values()))
    alike, words = {}, []
    for name, request in variants.items():
        alike[name] = first.model_copy(update={"kernel": request.kernel})
        seed = first.seed if request.is_seed_drawn else request.seed
        if request.model_copy(update={"seed": seed}).key_fields() != alike[name].key_fields():
            raise InputError(f"the variant {name!r} differs from the first in more than its kernel")
        words += ["--variant", f"{name}: {shlex.join(request.kernel.arguments())}"]
    words += [*_shared(first.without("schedule")), "--budget", str(budget), *["--timed"] * timed]
    if min_effect is not None:
        words += ["--min-effect", f"{100 * min_effect:g}"]
    how = (until_clear(budget), _archive(results), progress or Progress())
    return comparisons.compare(alike, *how, _command("compare", words), min_effect, timed=timed)[0]


def run_bisection(
    request: Request,
    good: str,
    bad: str,
    results: Results = "results",
    progress: Progress | None = None,
    *,
    case: str | None = None,
    crash: str | None = None,
    metric: str | None = None,
) -> Bisection:
    """Find the commit that broke `case`, caused `crash`, or made the case's `metric` worse."""
    if not (case or crash) or (metric and (crash or not case)):
        raise InputError("give either a case or a crash (for a failure), or a case and its metric")
    question = Question(
        case=case, crash=crash, metric=metric, min_effect=default_effect(metric or "")
    )
    asked = {"--metric": str(question)} if metric else {"--case": case, "--crash": crash}
    words = ["--good", good, "--bad", bad]
    words += [word for flag, value in asked.items() if value for word in (flag, value)]
    command = _command("bisect", [*words, *request.kernel.arguments(), *_shared(request)])
    keeps_seed = not request.is_seed_drawn
    task = bisections.Task(request, good, bad, question, Limits(), command, keeps_seed)
    return bisections.bisect(task, _archive(results), progress or Progress())


def ingest(
    logs: AnyPath | Iterable[AnyPath], results: Results = "results", arch: str | None = None
) -> Run:
    """Archive console, KTAP or LAVA logs that were made elsewhere, as one run."""
    paths = [Path(logs)] if isinstance(logs, str | os.PathLike) else list(map(Path, logs))
    return ingestion.ingest(paths, _archive(results), find_arch(arch).name if arch else None)


def _archive(results: Results) -> Archive:
    return results if isinstance(results, Archive) else Archive(results)


def _shared(request: Request) -> list[str]:
    """The options that `compare` and `bisect` have too."""
    return request.without("run", "coverage").arguments()


def _command(verb: str, words: list[str]) -> str:
    return without_password(shlex.join(["faultfarm", verb, *words]))
