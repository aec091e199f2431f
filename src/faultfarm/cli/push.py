"""The commands behind testing on a push."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from faultfarm.cli import options
from faultfarm.cli.output import print_json
from faultfarm.errors import InputError
from faultfarm.system.text import strip_control_chars

if TYPE_CHECKING:
    from faultfarm.push.settings import Checklist

_base = click.option(
    "--base",
    metavar="REF",
    help="The branch that the tested branch forks from.  [default: main or master]",
)
_bisect = click.option(
    "--bisect", is_flag=True, help="Bisect new failures, and metrics that got worse."
)
_compare = click.option(
    "--compare",
    "benchmarks",
    multiple=True,
    metavar="SUITE",
    help="Also compare this suite's metrics with those of the base; repeatable.",
)
_remote = click.argument(
    "folder", metavar="DIR", type=click.Path(path_type=Path, resolve_path=True)
)


def _matching(pattern: str, example: str) -> Any:
    def check(_context: click.Context, _option: click.Parameter, given: Any) -> Any:
        for text in given if isinstance(given, tuple) else [given]:
            if text is not None and not re.fullmatch(pattern, text):
                raise click.BadParameter(f"the value must look like {example}")
        return given

    return check


_URL = _matching(r"https?://[!-~]+", "https://HOST/PATH")
_ADDRESS = _matching(r"[^\s@,<>]+(@[^\s@,<>]+)?", "name@example.invalid")


def _checklist(given: dict[str, Any]) -> "Checklist":
    from faultfarm.engine import requests
    from faultfarm.engine.preflight import check_request
    from faultfarm.kernel.source.patches import find_patches
    from faultfarm.push.settings import Checklist

    request, comparison = requests.request(given), None
    if suites := given["benchmarks"]:
        changes = {"suites": suites, "keyword": None, "flavor": given["flavor"] or "perf"}
        comparison = requests.request(given | changes)
        check_request(comparison)
    check_request(request)
    find_patches(request.kernel.series, request.kernel.patches)
    return Checklist(
        request=request, seed=given["seed"], comparison=comparison, bisect=given["bisect"]
    )


@click.command()
@_base
@click.option(
    "--previous",
    metavar="REV",
    help="The commit to compare with when the tested branch is the base branch itself.",
)
@click.option(
    "--name",
    metavar="BRANCH",
    help="The branch name to show in the results, if --rev is a commit id.",
)
@_bisect
@_compare
@click.option(
    "--junit",
    type=click.Path(path_type=Path, dir_okay=False),
    metavar="FILE",
    help="Also write the branch's results to FILE, as JUnit XML.",
)
@options.kernel
@options.where
@options.cases
@options.schedule
@options.coverage
@options.always
def check(junit: Path | None, results: Path, as_json: bool, **given: Any) -> int:
    """Test a branch, and show which failures are new since its base.

    A push to a `faultfarm remote` runs the same test. Uncommitted edits are not tested. The
    default --source is the current directory.
    """
    from faultfarm.archive.folders import Archive
    from faultfarm.cli.display import showing_progress
    from faultfarm.engine.multi_run import worst_of
    from faultfarm.model.run import EXIT_STATUS
    from faultfarm.push.check import BranchCheck, named_push
    from faultfarm.push.text import publish_push, push_text
    from faultfarm.report.junit import junit_xml
    from faultfarm.report.text import summary

    asked, archive = _checklist(given | {"source": given["source"] or "."}), Archive(results)
    with archive.staging():  # refuses a bad --results now, and keeps `prune` from the runs
        push = named_push(asked, given["name"], given["base"], given["previous"])
        with showing_progress() as progress:
            checking = BranchCheck(push, asked, archive, progress, save=lambda _: None)
            checking.run()
        push.close("done")
        folder = None
        try:
            publish_push(archive.root, push)
            folder = archive.pushes.folder(push.id)
        except OSError as error:
            push.notes.append(f"cannot add this report to {archive.root}: {error.strerror}")
            push.verdict = worst_of([push.verdict or "error", "error"])
    if as_json:
        fields = push.model_dump(mode="json", exclude={"id"})
        print_json({"push": push.id, "folder": folder and str(folder), **fields})
    else:
        if push.run in checking.unarchived.runs:  # nothing else shows how to replay its failures
            click.echo(f"\n{summary(checking.branch_run(), None)}")
        page = f"\n{(folder / 'index.html').as_uri()}" if folder else ""
        click.echo(f"\n{push_text(push)}{page}")
    if junit and push.run:
        junit.parent.mkdir(parents=True, exist_ok=True)
        junit.write_text(junit_xml(checking.branch_run()), encoding="utf-8")
    return EXIT_STATUS[push.verdict or "error"]


@click.command()
@_remote
@click.option("--name", default="farm", show_default=True, help="The remote's name in your tree.")
@_base
@_bisect
@_compare
@click.option(
    "--url",
    callback=_URL,
    metavar="URL",
    help="The address where the archive is served, for links to the results.",
)
@click.option(
    "--mail",
    multiple=True,
    callback=_ADDRESS,
    metavar="ADDRESS",
    help="Mail each result to this address; repeatable.",
)
@click.option(
    "--mail-from",
    callback=_ADDRESS,
    metavar="ADDRESS",
    help="The sender of the mails.  [default: the first --mail address]",
)
@click.option(
    "--smtp",
    default="localhost:25",
    show_default=True,
    callback=_matching(r"[\w.-]+(:\d{1,5})?", "HOST:PORT"),
    metavar="HOST:PORT",
    help="The mail relay. Passwords are not supported.",
)
@click.option(
    "--webhook", callback=_URL, metavar="URL", help="Post each result to this URL as JSON."
)
@options.kernel
@options.where
@options.cases
@options.schedule
@options.coverage
@options.always
def remote(folder: Path, name: str, results: Path, as_json: bool, **given: Any) -> None:
    """Create a git remote in DIR that tests every push.

    The remote starts with the history of --source, or of the kernel tree that you are in, and is
    added to that tree's remotes. Results go to DIR/results unless you name an archive. To replace
    the settings, run this command again.

    Anyone who can push to the remote can run code on this machine, with your rights.
    """
    from faultfarm.engine import requests
    from faultfarm.push.remote import launcher, make_remote
    from faultfarm.push.settings import RemoteSettings

    if given["rev"]:
        raise InputError(
            "remote does not accept --rev, because it tests the commits that are pushed"
        )
    if click.get_current_context().get_parameter_source("results") is ParameterSource.DEFAULT:
        results = folder / "results"
    here = "." if Path(".git").exists() and Path("Kconfig").exists() else None
    source = given["source"] or here
    source = source and requests.kernel_request({"source": source}).source
    notices = {key: given[key] for key in ("url", "mail", "mail_from", "smtp", "webhook")}
    checklist = _checklist(given | {"source": str(folder)})
    settings = RemoteSettings(
        checklist=checklist, results=results.absolute(), base=given["base"], **notices
    )
    is_added = make_remote(folder, settings, source, name)
    reboot = f"@reboot {shlex.join([str(launcher(folder)), 'work', str(folder)])}"
    if as_json:
        print_json({"remote": str(folder), "results": str(settings.results), "crontab": reboot})
        return
    adding = [] if is_added else [shlex.join(["git", "remote", "add", name, str(folder)])]
    steps = "".join(f"    {line}\n" for line in [*adding, f"git push {name} BRANCH"])
    click.echo(f"To test a branch:\n{steps}Results go to {settings.results}")
    click.echo(
        f"To resume the queue after a reboot, add this line with `crontab -e`:\n    {reboot}"
    )
    click.echo("Anyone who can push to this remote can run code on this machine, with your rights.")


@click.command()
@_remote
def work(folder: Path) -> None:
    """Test the waiting pushes of the remote in DIR.

    Each push starts this command automatically.
    """
    from faultfarm.cli.display import showing_progress
    from faultfarm.push import worker

    with showing_progress() as progress:
        worker.work(folder, progress)


@click.command()
@_remote
@click.argument("branch")
def retest(folder: Path, branch: str) -> None:
    """Test a branch of the remote in DIR again, with no new commit."""
    from faultfarm.push.queue import Queue

    queue = Queue(folder)
    push = queue.again(branch.strip())
    _start_worker(folder)
    line = f"{push.name} at {push.commit.id[:12]}: {queue.settings.address(push.id)}"
    click.echo(strip_control_chars(line))


@click.command(hidden=True)
@_remote
def received(folder: Path) -> None:
    """A remote's post-receive hook."""
    from faultfarm.push.queue import Queue, readable

    updates = [os.fsdecode(line).split(" ") for line in sys.stdin.buffer.read().splitlines()]
    refs = [ref for _old, _new, ref in updates]
    queue, base = Queue(folder), None
    for number in range(int(os.environ.get("GIT_PUSH_OPTION_COUNT", 0))):
        key, _, value = readable(os.environ[f"GIT_PUSH_OPTION_{number}"]).partition("=")
        if key == "base":
            base = value
        else:
            click.echo(
                strip_control_chars(f"faultfarm: the only push option is base=REF, not {key}")
            )
    lines = queue.take_in(base, refs)
    names = set(map(readable, refs))
    for push in queue.pushes():
        if push.is_open and push.ref in names:
            names.remove(push.ref)
            lines.append(f"{push.name} at {push.commit.id[:12]}: {queue.settings.address(push.id)}")
    _start_worker(folder)
    for line in lines:
        click.echo(strip_control_chars(f"faultfarm: {line}"))


def _start_worker(folder: Path) -> None:
    """Unlike other children, the worker outlives us. It holds nothing that git waits for."""
    from faultfarm.push.remote import launcher
    from faultfarm.push.settings import own_file

    with own_file(folder, "worker.log").open("ab") as log:
        subprocess.Popen(
            [launcher(folder), "work", folder],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )


COMMANDS = (check, remote, work, retest, received)
