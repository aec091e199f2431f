"""The page of any entry but a readable run, and the postings' claims."""

from contextlib import suppress

from faultfarm.archive.index.entry_summary import UNREADABLE, EntrySummary
from faultfarm.archive.running import unfinished
from faultfarm.archive.standing import standing
from faultfarm.errors import InputError
from faultfarm.model.push import Push
from faultfarm.model.reproduction import Answer, Reproduction, Statement
from faultfarm.site import paths, progress
from faultfarm.site.comparisons import comparison_page
from faultfarm.site.context import Site
from faultfarm.site.render import Page

RECENT_REPRODUCTIONS = 100

Found = dict[str, dict[str, tuple[Answer, Reproduction]]]  # by claim and architecture


def entry_page(site: Site, entry_summary: EntrySummary) -> Page:
    path = paths.entry(entry_summary.collection, entry_summary.id)
    if entry_summary.state == UNREADABLE:
        return problem_page(site, path, entry_summary.title)
    entry = site.archive.collections[entry_summary.collection].load(entry_summary.id)
    if entry_summary.collection == "comparisons":
        return comparison_page(site, entry)
    if entry_summary.collection == "reproductions":
        return _claims(site, path, entry.claims, [entry], entry)
    near = site.relations(entry_summary.collection, entry_summary)
    if entry_summary.collection == "pushes":
        return site.render("push.html", path, **_about_a_push(site, entry), **near)
    return site.render(
        "bisection.html", path, bisection=entry, state=entry_summary.state, work=None, **near
    )


def _about_a_push(site: Site, push: Push) -> dict[str, object]:
    works = unfinished(site.archive) if push.is_open else []
    return {
        "push": push,
        "state": progress.state_of(push),
        "standing": standing(push),
        "evidence": lambda finding: progress.evidence_of(site, push, finding, works),
        "under_way": progress.parts_under_way(push.id, works),
    }


def problem_page(
    site: Site, path: str, cause: str, title: str = "This page cannot be shown"
) -> Page:
    return site.render("problem.html", path, title=title, cause=cause)


def claims_page(site: Site) -> Page:
    """Every claim, tested or not, with the latest that was measured on each architecture."""
    from faultfarm.compare.claims import load_claims

    done = []
    for entry_summary in site.catalog.collection("reproductions")[-RECENT_REPRODUCTIONS:]:
        with suppress(InputError):
            done.append(site.archive.reproductions.load(entry_summary.id))
    known = [Statement(**claim.model_dump(), holds_if=claim.holds_if) for claim in load_claims([])]
    # An answer stands beside the wording that it was given for.
    claims = {claim.id: claim for claim in [*known, *(c for each in done for c in each.claims)]}
    return _claims(site, paths.CLAIMS, list(claims.values()), done, None)


def _claims(
    site: Site,
    path: str,
    claims: list[Statement],
    done: list[Reproduction],
    only: Reproduction | None,
) -> Page:
    found: Found = {claim.id: {} for claim in claims}
    for reproduction in done:
        for answer in reproduction.answers:
            earlier = found.setdefault(answer.id, {}).get(answer.arch)
            if answer.comparison or not (earlier and earlier[0].comparison):
                found[answer.id][answer.arch] = answer, reproduction
    postings: dict[str, list[Statement]] = {}
    for claim in claims:
        postings.setdefault(claim.posting, []).append(claim)
    return site.render("claims.html", path, postings=postings, found=found, only=only)
