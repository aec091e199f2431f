"""Read nested KTAP and TAP. Whatever a log promised and did not deliver is `missing`."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from faultfarm.console.complaints import Complaints, stray_failure
from faultfarm.console.line_joiner import LineJoiner
from faultfarm.console.lines import Line
from faultfarm.console.tapline import MAY_MATTER, TapStatement, outcome_of, statement
from faultfarm.model.run import Outcome

MAX_DEPTH = 32
MAX_RESULTS = 20_000  # of good ones, and again of bad ones; the rest are only counted
MAX_NAME = 200

_WORDS = {
    "PASS": Outcome.PASS,
    "OK": Outcome.PASS,
    "FAIL": Outcome.FAIL,
    "FAILED": Outcome.FAIL,
    "SKIP": Outcome.SKIP,
}


class TooDeepError(ValueError):
    pass


@dataclass(slots=True)
class Test:
    name: str
    outcome: Outcome
    reason: str
    line: int
    children: list["Test"] = field(default_factory=list)


@dataclass
class _Level:
    depth: int
    name: str = ""  # from "# Subtest:"
    has_version: bool = False
    plan: int | None = None
    count: int = 0
    last_number: int = 0
    named_children: int = 0
    tests: list[Test] = field(default_factory=list)
    worst: Outcome = Outcome.SKIP  # also of the tests that were not kept
    running: Test | None = None  # a program that run_vmtests.sh has started
    has_programs: bool = False  # so "running" is no mere remark here

    @property
    def is_complete(self) -> bool:
        return self.plan is not None and self.count >= self.plan


class TapReader:
    def __init__(self, *, is_console: bool = True) -> None:
        """A console mixes the output of many programs, and printks break into its lines."""
        self.dropped = 0
        self.has_no_plan = False
        self.complaints = Complaints()
        self._is_console = is_console
        self._mender = LineJoiner(self._is_due)
        self._root = _Level(depth=-1)
        self._levels = [self._root]
        self._kept = {True: 0, False: 0}
        self._plans_come_last = False
        self._line = 0

    def feed(self, line: Line) -> None:
        if self._is_console:
            for mended in self._mender.feed(line):
                self._read(mended)
        elif MAY_MATTER.search(line.text):
            self._read(line)

    def finish(self) -> list[Test]:
        for mended in self._mender.finish():
            self._read(mended)
        for level in self._levels:
            if level.running and level.running.outcome is Outcome.MISSING and level.has_programs:
                self._add(
                    level, Test(level.running.name, Outcome.MISSING, "never ended", self._line)
                )
        self._abandon_deeper_than(-1)
        if self.complaints.veto and self._root.worst.is_good:
            line, name, outcome, reason = self.complaints.veto
            self._add(self._root, Test(name, outcome, reason, line))
        kept = max((test.outcome.severity for test in self._root.tests), default=0)
        if self.dropped and self._root.worst.severity > kept:
            self._root.tests.append(Test("more results", self._root.worst, "not kept", self._line))
        return self._root.tests

    def _read(self, line: Line) -> None:
        found, self._line = statement(line.text), line.number
        if self._is_console and found.kind in (None, "running", "status", "check"):
            self._other_failure(line, found)
        if not found.match:
            return
        if found.kind in ("version", "subtest"):
            self._header(found)
        elif found.kind == "plan":
            level = self._level_at(found.depth, fresh=self._top(found.depth).plan is not None)
            level.plan = int(found.match["count"])
            self._plans_come_last |= level.count > 0
        elif found.kind == "result":
            self._result(found)
        elif found.kind == "bail":
            level = self._level_at(found.depth)
            self._add(level, Test("Bail out!", Outcome.FAIL, found.rest[:MAX_NAME], self._line))
        elif found.depth and line.text.lstrip(" ").startswith("#"):
            self._legacy(found)
        elif found.kind == "status" or found.body.startswith("running ./"):
            self.has_no_plan |= found.kind == "running"
            self._legacy(found)

    def _other_failure(self, line: Line, found: TapStatement) -> None:
        if failure := stray_failure(line.text):
            name, outcome, reason = failure
            self._add(self._root, Test(name[:MAX_NAME], outcome, reason[:MAX_NAME], self._line))
        elif not (found.kind == "status" and self._top(found.depth).running):
            is_in_test = any(not level.is_complete for level in self._levels[1:])
            self.complaints.feed(line.number, found.body, is_in_test=is_in_test)

    def _is_due(self, found: TapStatement) -> bool:
        level = self._top(found.depth)
        is_open = any(level is other for other in self._levels)
        if found.match and found.kind == "result":
            is_next = int(found.match["number"] or level.last_number + 1) == level.last_number + 1
            return is_open and is_next and not level.is_complete
        if found.kind == "plan" and is_open:
            return level.plan is None and level is self._levels[-1]
        is_between_logs = all(level.is_complete for level in self._levels[1:])
        return found.kind in ("version", "plan") and is_between_logs and "#" not in found.nesting

    def _top(self, depth: int) -> _Level:
        """The open level at this depth, or an empty stand-in."""
        return next((lv for lv in reversed(self._levels) if lv.depth == depth), _Level(depth))

    def _level_at(self, depth: int, *, fresh: bool = False) -> _Level:
        self._abandon_deeper_than(depth - 1 if fresh else depth)
        return self._levels[-1] if self._levels[-1].depth == depth else self._open(depth)

    def _open(self, depth: int) -> _Level:
        if len(self._levels) > MAX_DEPTH:
            raise TooDeepError(f"line {self._line}: tests are nested more than {MAX_DEPTH} deep")
        self._levels.append(_Level(depth))
        return self._levels[-1]

    def _header(self, found: TapStatement) -> None:
        level = self._top(found.depth)
        has_begun = level.count or level.plan is not None
        if level.is_complete or not has_begun:
            level = self._level_at(found.depth, fresh=level.is_complete)
        else:
            # KTAP asks for indentation, but old producers nest without.
            self._abandon_deeper_than(found.depth)
            is_restart = found.kind == "version" and level is self._levels[1]
            level = (
                self._level_at(found.depth, fresh=True) if is_restart else self._open(found.depth)
            )
        if found.kind == "version":
            level.has_version = True
        else:
            level.name = found.rest[:MAX_NAME]

    def _result(self, found: TapStatement) -> None:
        assert found.match
        is_ok, level = not found.match["not"], self._top(found.depth)
        number = int(found.match["number"] or level.last_number + 1)
        if not found.match["number"] and is_ok and not (level.has_version or level.plan):
            return  # just the word
        test = Test(*outcome_of(is_ok, found.rest[: 2 * MAX_NAME] + _tail(found.rest)), self._line)
        test.name = test.name[:MAX_NAME] or str(number)
        directive = test.reason.upper()
        is_skip = test.outcome is Outcome.SKIP and directive.startswith("SKIP")
        complaint = self.complaints.settle(self._line, admits_failure=not (is_ok or is_skip))
        if complaint and test.outcome.is_good and not directive.startswith("XFAIL"):
            claim = "SKIP" if is_skip else "ok"
            test.outcome, test.reason = Outcome.FAIL, f"it says {claim}, but printed: {complaint}"
        level = self._adopt_children(test, found.depth)
        if level.running and _program(level.running.name) in test.name:
            level.running = None  # this line says the same as its [PASS]
        if number == 1 and level.is_complete:
            level = self._level_at(found.depth, fresh=True)
        if number <= level.last_number:
            reason = f"result {number} follows result {level.last_number}"
            self._add(level, Test("numbering", Outcome.ERROR, reason, self._line))
        level.count, level.last_number = level.count + 1, max(number, level.last_number)
        self._add(level, test)

    def _adopt_children(self, parent: Test, depth: int) -> _Level:
        """Close the levels that this result sums up, and return the level it belongs to."""
        closed_name = ""
        while self._ends_with(self._levels[-1], parent, depth):
            child = self._levels.pop()
            if self._levels[-1].depth > depth:
                self._hand_up(child, self._levels[-1], has_parent=True)
                continue
            self._check_promises(child, needs_plan=False)
            parent.children, closed_name = child.tests, child.name
            if child.worst.blames_kernel and not parent.outcome.blames_kernel:
                parent.outcome, parent.reason = Outcome.FAIL, "a subtest failed"
            self._levels[-1].worst = max(self._levels[-1].worst, child.worst, key=_severity)
            break
        level = self._level_at(depth)
        level.named_children += bool(closed_name)
        return level

    def _ends_with(self, level: _Level, result: Test, depth: int) -> bool:
        is_flat_child = level.depth == depth and self._levels[-2].depth == depth
        is_summed_up = level.is_complete or (level.plan is None and level.name == result.name)
        return level.depth > depth or (is_flat_child and is_summed_up)

    def _legacy(self, found: TapStatement) -> None:
        assert found.match
        if found.kind == "running":
            level = self._level_at(found.depth)
            self._settle_running(level)
            level.has_programs |= found.rest.startswith("./")
            name = found.rest.removeprefix("./")[:MAX_NAME]
            level.running = Test(name, Outcome.MISSING, "", self._line)
        elif (level := self._top(found.depth)).running:
            if found.kind == "status":
                level.running.outcome, level.has_programs = _WORDS[found.match["word"]], True
            elif self._may_keep(outcome := _WORDS[found.match["verdict"]]):
                level.running.children.append(Test(found.match["what"], outcome, "", self._line))

    def _settle_running(self, level: _Level) -> None:
        test, level.running = level.running, None
        if test and any(child.outcome is Outcome.FAIL for child in test.children):
            test.outcome = Outcome.FAIL
        # With no status line, "running ..." was only a remark.
        if test and test.outcome is not Outcome.MISSING:
            self._add(level, test)

    def _abandon_deeper_than(self, depth: int) -> None:
        while self._levels[-1].depth > depth:
            child = self._levels.pop()
            self._hand_up(child, self._levels[-1], has_parent=False)

    def _hand_up(self, child: _Level, parent: _Level, *, has_parent: bool) -> None:
        """Close a level that no result line has summed up."""
        self._check_promises(child, needs_plan=not has_parent)
        is_document = parent is self._root
        if child.name and not (is_document and child.has_version):
            outcome = Outcome.FAIL if child.worst.blames_kernel else Outcome.MISSING
            self._add(parent, Test(child.name, outcome, "never ended", self._line, child.tests))
            return
        if child.count and not is_document and not has_parent and parent.plan is None:
            self._add(parent, Test("parent", Outcome.MISSING, "never reported", self._line))
        parent.tests += child.tests
        parent.worst = max(parent.worst, child.worst, key=_severity)

    def _check_promises(self, level: _Level, *, needs_plan: bool) -> None:
        self._settle_running(level)
        promised = max(level.plan or 0, level.last_number)
        problem = None
        if level.count < promised:
            problem = Outcome.MISSING, f"{promised - level.count} of {promised} results are missing"
        elif level.plan is not None and level.count > level.plan:
            problem = Outcome.ERROR, f"{level.count} results for a plan of {level.plan}"
        elif level.plan is None and (level.has_version or level.name) and not level.tests:
            problem = Outcome.MISSING, "no results followed the header"
        elif level.plan is None and level.count and needs_plan:
            # KUnit used to print no plan for its list of suites.
            if level.named_children == level.count and not self._plans_come_last:
                self.has_no_plan = True
            else:
                problem = Outcome.MISSING, "there is no plan line (1..N), so the log may be cut off"
        if problem:
            self._add(level, Test("plan", *problem, self._line))

    def _add(self, level: _Level, test: Test) -> None:
        level.worst = max(level.worst, test.outcome, key=_severity)
        if self._may_keep(test.outcome) or test.children:
            level.tests.append(test)

    def _may_keep(self, outcome: Outcome) -> bool:
        self._kept[outcome.is_good] += 1
        self.dropped += self._kept[outcome.is_good] > MAX_RESULTS
        return self._kept[outcome.is_good] <= MAX_RESULTS


def _severity(outcome: Outcome) -> int:
    return outcome.severity


def _tail(rest: str) -> str:
    """The end of a very long description, where its directive would be."""
    return rest[2 * MAX_NAME :][-MAX_NAME:]


def _program(command: str) -> str:
    return next((word for word in command.split() if word != "bash"), "").removeprefix("./")


def flatten(tests: list[Test], prefix: str = "") -> Iterator[tuple[str, Test]]:
    """Each test with a unique path. A repeated name gets " (2)", " (3)"..."""
    seen: dict[str, int] = {}
    for test in tests:
        name = test.name
        while name in seen:
            seen[test.name] += 1
            name = f"{test.name} ({seen[test.name]})"
        seen[name] = 1
        yield prefix + name, test
        yield from flatten(test.children, f"{prefix}{name}/")
