"""Test a branch, tell what is new against its base, and find the commits at fault."""

import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from faultfarm.archive.folders import Archive
from faultfarm.bisect import driver as bisections
from faultfarm.bisect.judge import Limits
from faultfarm.bisect.signature import Signature
from faultfarm.engine.change import change_notes
from faultfarm.engine.context import Repeat
from faultfarm.engine.multi_run import Unarchived, worst_of
from faultfarm.engine.preflight import check_request
from faultfarm.errors import FaultfarmError
from faultfarm.kernel.source.origin import commits_of, fetch, without_password
from faultfarm.kernel.source.prepare import prepare_source
from faultfarm.model.bisection import Commit, Question
from faultfarm.model.defaults import DEFAULT_BUDGET, default_effect
from faultfarm.model.describe import troubles
from faultfarm.model.progress import Progress, TroublesOnly
from faultfarm.model.push import Finding, Push
from faultfarm.model.request import Request
from faultfarm.model.run import (
    BOOT,
    BUILD,
    PUSHED_BRANCH,
    Cause,
    Outcome,
    PartOf,
    Result,
    Run,
    Subtest,
)
from faultfarm.push.base import base_tips, fork_point
from faultfarm.push.queue import new_push
from faultfarm.push.settings import Checklist
from faultfarm.suites.load import load_suite
from faultfarm.suites.select import MAX_WORDS
from faultfarm.system.interrupts import passing_on_interrupts

MAX_BISECTIONS = 3  # one broken commit can fail a hundred cases


def named_push(asked: Checklist, name: str | None, base: str | None, previous: str | None) -> Push:
    """For a branch that the user names, rather than pushes."""
    kernel = asked.request.kernel
    repository, (commit,) = commits_of(kernel.source, [kernel.rev or "HEAD"])
    name = name or kernel.rev or fetch(kernel.source, "HEAD").branch or "HEAD"
    fork = fork_point(repository, commit, base_tips(repository, base), previous)
    return new_push(repository, name, commit, fork, asked)


@dataclass
class BranchCheck:
    """Each stage is skipped if the push has its answer, so a check that died can go on."""

    push: Push
    asked: Checklist
    archive: Archive
    progress: Progress
    save: Callable[[Push], None]
    unarchived: Unarchived = field(default_factory=Unarchived)

    def run(self) -> None:
        """Ends with a verdict, unless it is interrupted."""
        push = self.push
        if not push.run:
            with self._stage("testing the branch"):
                self._test_branch()
        if push.run and push.base and not push.base_run and (push.findings or self._skipping()):
            with self._stage("testing the base"):
                self._test_base(push.base.id)
        if push.run and push.base and self.asked.comparison and not push.comparison:
            with self._stage("comparing with the base"):
                self._compare(push.base.id, self.asked.comparison)
        for finding in self._worth_bisecting():
            if push.base and not finding.bisection:
                with self._stage(f"bisecting {finding.label}"):
                    self._bisect(push.base.id, finding)
        if not push.base and (push.findings or self.asked.comparison):
            push.notes.append("the branch has no base to compare with")
        push.notes += self.unarchived.causes
        verdicts = [self.branch_run().verdict if push.run else "error"]
        verdicts += ["error"] * bool(self.unarchived.runs)
        if self.asked.comparison:
            compared = push.comparison and self.archive.comparisons.load(push.comparison)
            verdicts.append(compared.verdict if compared else "error")
        push.verdict = "fail" if any(f.is_skip for f in push.findings) else worst_of(verdicts)

    def branch_run(self) -> Run:
        name = self.push.run or ""
        return self.unarchived.runs.get(name) or self.archive.runs.load(name)

    @contextmanager
    def _stage(self, activity: str) -> Iterator[None]:
        self.push.activity = activity
        self.save(self.push)
        self.progress.doing("check", activity)
        try:
            yield
        except (FaultfarmError, OSError) as error:
            self.push.notes.append(f"{activity}: {error}")
        finally:
            self.progress.doing("check", None)

    def _request(self, request: Request, rev: str | None, **changes: object) -> Request:
        return request.with_kernel(rev=rev).model_copy(update={"seed": self.push.seed, **changes})

    def _run(
        self, request: Request, branch: str | None, progress: Progress, repeat: Repeat | None = None
    ) -> Run:
        check_request(request)
        source = prepare_source(request.kernel, self.push.base.id if self.push.base else None)
        changed = source.changed if branch else []
        source = replace(source, origin=replace(source.origin, branch=branch), changed=changed)
        part_of = self._part(PUSHED_BRANCH if branch else "base")
        with passing_on_interrupts():
            return self.unarchived.run(request, self.archive, progress, source, repeat, part_of)

    def _part(self, role: str) -> PartOf:
        return PartOf(collection="pushes", id=self.push.id, role=role)

    def _test_branch(self) -> None:
        push = self.push
        run = self._run(self._request(self.asked.request, push.commit.id), push.name, self.progress)
        push.run, push.coverage = run.id, run.coverage and run.coverage.of_change()
        push.findings = [
            Finding(
                id=result.id,
                arch=result.arch,
                reason=result.reason,
                failed_subtest=result.failed_subtest,
            )
            for result in run.results
            if result.outcome.blames_kernel
        ]
        push.notes += change_notes(run)
        untested = [result for result in troubles(run) if not result.outcome.blames_kernel]
        for arch in run.arches:
            first = next((result for result in untested if result.arch == arch), None)
            if first and not any(finding.arch == arch for finding in push.findings):
                push.notes.append(f"no verdict on {arch}: {first.id}: {first.reason}")

    def _skipping(self) -> list[Result]:
        """The branch's cases that skip, wholly or in part, what the base may be able to do."""
        return [
            result
            for result in self.branch_run().results
            if result.applies and result.outcome.is_good
            if _skips(result) or any(map(_skips, result.subtests))
        ]

    def _test_base(self, base: str) -> None:
        """After a failure with all the cases, since one may fail only after another."""
        skipping = self._skipping()
        where = [finding.arch for finding in self.push.findings] + [r.arch for r in skipping]
        arches = tuple(dict.fromkeys(where))
        request = self._request(self.asked.request.without("coverage"), base, arches=arches)
        if not self.push.findings:
            names = sorted({result.id for result in skipping})
            if len(names) <= MAX_WORDS // 2:
                request = request.model_copy(update={"keyword": " or ".join(names)})
        # In the branch's order and with its seeds, or an old bug might show on the branch alone.
        like_branch = Repeat.of(self.branch_run(), replay=False, keeps_seed=True)
        boots = [boot for boot in like_branch.boots if boot.info.seed is not None]
        repeat = Repeat(boots=boots, orders=like_branch.orders)
        run = self._run(request, None, TroublesOnly(self.progress, "base"), repeat)
        results = {(result.arch, result.id): result for result in run.results}
        branch = {(result.arch, result.id): result for result in self.branch_run().results}
        self.push.base_run = run.id
        for finding in self.push.findings:
            before = results.get((finding.arch, finding.id))
            if before and before.outcome is Outcome.PASS:
                finding.is_new = True
            elif before and before.outcome.blames_kernel:
                after = branch[finding.arch, finding.id]
                fails_more = bool(_failing_subtests(after) - _failing_subtests(before))
                finding.is_new = fails_more or _gist(before) != _gist(after)
        for result in skipping:
            before = results.get((result.arch, result.id))
            if before and (reason := _newly_skipped(before, result)):
                self.push.findings.append(_skip_finding(result.id, result.arch, reason))
        self.push.notes += [
            f"cannot tell whether the skips on {result.arch} are new, "
            f"because the base did not build or boot: {result.reason}"
            for result in run.results
            if result.id in (BUILD, BOOT) and result.outcome in (Outcome.FAIL, Outcome.ERROR)
            if any(skipped.arch == result.arch for skipped in skipping)
        ]

    def _compare(self, base: str, benchmarks: Request) -> None:
        # SciPy is slow to import
        from faultfarm.compare.driver import compare
        from faultfarm.compare.schedule import until_clear
        from faultfarm.compare.wording import in_brief

        revs = {"base": base, "branch": self.push.commit.id}
        # The branch's own run has said whether its change is compiled.
        benchmarks = benchmarks.with_kernel(allow_unbuilt=True)
        variants = {name: self._request(benchmarks, rev) for name, rev in revs.items()}
        options = [
            word for name, rev in revs.items() for word in ("--variant", f"{name}: --rev {rev}")
        ]
        command = _command("compare", options, self._request(benchmarks, None).without("schedule"))
        schedule = until_clear(DEFAULT_BUDGET)
        with passing_on_interrupts():
            comparison, _ = compare(
                variants,
                schedule,
                self.archive,
                self.progress,
                command,
                part_of=self._part("comparison"),
            )
        self.push.comparison = comparison.id
        self.push.findings += [
            _skip_finding(change.case, change.arch, f"skipped: {change.reason}")
            if change.after is Outcome.SKIP
            else Finding(
                id=change.case,
                arch=change.arch,
                reason=change.reason,
                failed_subtest=change.failed_subtest,
                is_new=True,
            )
            for change in comparison.outcome_changes
            if change.before is Outcome.PASS
            and (change.after.blames_kernel or change.after is Outcome.SKIP)
            and change.cause is not Cause.KNOWN_FAILURE
            and not any((f.id, f.arch) == (change.case, change.arch) for f in self.push.findings)
        ]
        self.push.findings += [
            Finding(id=m.metric, arch=m.arch, reason=in_brief(m), is_metric=True, is_new=True)
            for m in comparison.comparisons
            if m.verdict == "worse"
        ]

    def _worth_bisecting(self) -> list[Finding]:
        """One of each kind of new trouble."""
        kinds: dict[str, Finding] = {}
        for finding in self.push.findings:
            if finding.is_new and self.asked.bisect:
                kinds.setdefault(_gist(finding), finding)
        return list(kinds.values())[:MAX_BISECTIONS]

    def _bisect(self, base: str, finding: Finding) -> None:
        question = Question(case=finding.id, skipped=finding.is_skip)
        if finding.is_metric:
            case, _, metric = finding.id.rpartition(":")
            question = Question(case=case, metric=metric, min_effect=default_effect(metric))
        where = {"arches": (finding.arch,), "seed": self._seed_of(finding)}
        request = self._request(self._asking_for(finding), None, **where)
        ends = ["--good", base, "--bad", self.push.commit.id]
        options = [*ends, "--metric" if finding.is_metric else "--case", finding.id]
        options += ["--skipped"] * finding.is_skip
        command = _command("bisect", options, request)

        def show(culprit: Commit) -> None:
            finding.culprit = culprit
            self.save(self.push)

        what = (request, base, self.push.commit.id, question, Limits(), command)
        task = bisections.Task(
            *what, keeps_seed=True, on_culprit=show, part_of=self._part(finding.label)
        )
        with passing_on_interrupts():
            bisection = bisections.bisect(task, self.archive, self.progress)
        finding.bisection = bisection.id
        finding.culprit = bisection.candidates[0] if bisection.culprit else None

    def _seed_of(self, finding: Finding) -> int:
        """Of the boot in which it failed."""
        run = self.branch_run()
        logs = [r.log.file for r in run.results_on(finding.arch) if r.id == finding.id and r.log]
        seeds = (boot.seed for boot in run.boots if boot.log in logs and boot.seed is not None)
        return next(seeds, self.push.seed)

    def _asking_for(self, finding: Finding) -> Request:
        """The request that ran it, cut down to its suite."""
        requests = [self.asked.request, self.asked.comparison]
        for request in filter(None, requests[finding.is_metric :]):
            for suite in request.suites:
                if finding.id.startswith(f"{load_suite(suite).name}/"):
                    return request.model_copy(update={"suites": (suite,), "keyword": None})
        return self.asked.request.model_copy(update={"keyword": None})  # a build or a boot


def _skips(test: Result | Subtest) -> bool:
    """A known failure is recorded as a skip too, and the base may pass it by chance."""
    return test.outcome is Outcome.SKIP and test.cause is not Cause.KNOWN_FAILURE


def _newly_skipped(before: Result, after: Result) -> str | None:
    if before.outcome is Outcome.PASS and _skips(after):
        return f"skipped: {after.reason}"
    passed = {test.id for test in before.subtests if test.outcome is Outcome.PASS}
    lost = (test for test in after.subtests if _skips(test) and test.id in passed)
    return next((f"skipped {test.id}: {test.reason}" for test in lost), None)


def _skip_finding(case: str, arch: str, reason: str) -> Finding:
    return Finding(id=case, arch=arch, reason=reason, is_new=True, is_skip=True)


def _failing_subtests(result: Result) -> set[str]:
    return {subtest.id for subtest in result.subtests if subtest.outcome.blames_kernel}


def _gist(failure: Result | Finding) -> str:
    return Signature("", failure.reason, subtest=failure.failed_subtest).gist


def _command(verb: str, options: list[str], request: Request) -> str:
    shared = without_password(request.without("coverage").command()).removeprefix("faultfarm run ")
    return f"faultfarm {verb} {shlex.join(options)} {shared}"
