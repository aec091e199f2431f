"""The pages in the archive's own folders. Each is one file that loads nothing."""

from pathlib import Path

from markupsafe import Markup

from faultfarm.model.describe import crashes_in, results_to_show
from faultfarm.model.push import Push
from faultfarm.model.run import Run
from faultfarm.site import paths
from faultfarm.site.coverage import shown_change
from faultfarm.site.logs import Logs
from faultfarm.site.matrix import Matrix, own_columns
from faultfarm.site.render import ASSETS, Links, render


def run_page(run: Run, folder: Path) -> str:
    troubles, logs = results_to_show(run), Logs(folder, run.crashes)
    anchors = {(r.arch, r.id): f"#{paths.slug(r.arch, r.id)}" for r in troubles}
    return _render(
        "run_alone.html",
        paths.entry("runs", run.id),
        run=run,
        troubles=troubles,
        change=shown_change(run, folder),
        matrix=Matrix(run, list(own_columns(run, lambda r: anchors.get((r.arch, r.id))))),
        excerpt=lambda result: logs.excerpt(result.log, crashes_in(run, result)),
    )


def push_page(push: Push) -> str:
    """Whoever changes the push writes this, so it cannot tell that they have stopped."""
    return _render(
        "push.html",
        paths.entry("pushes", push.id),
        push=push,
        state=push.verdict or push.state,
        standing=push.activity or "waiting for its turn",
        evidence=lambda finding: finding.bisection and ("bisections", finding.bisection),
    )


def _render(template: str, path: str, **values: object) -> str:
    style = (ASSETS / "style.css").read_text("utf-8")
    return render(template, Links(path), style=Markup(style), **values).text
