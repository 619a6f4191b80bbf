"""Spending the budget: decisive faults first, then the lines that no test runs, then ordinary mutants."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from liza.gates.change import Change
from liza.gates.proof import decisive, fault_tester
from liza.gates.proof.decisive import Verdict
from liza.gates.proof.fault_tester import FaultTester
from liza.gates.proof.file_group import NoTestRuns
from liza.gates.proof.instrumented import Fault
from liza.gates.proof.runs import OutOfTime
from liza.gates.proof.targets import Targets
from liza.gates.results import Result
from liza.gates.run_cache import RunCache
from liza.languages.faults.changed import ChangedFunction
from liza.languages.faults.mutants import Mutant
from liza.languages.faults.nodes import line_of
from liza.languages.faults.source import Source
from liza.util.record import Record

_NO_TIME = "proof_budget ran out"
_NO_TEST_RUNS = "the tests do not pass on instrumented code"
_SHARE_OF_MUTANTS = 1 / 12  # Of the budget. They mostly give only a note, which is not worth a long wait.
_FEWEST_MUTANTS = 3  # These are tried beyond that share. Where code is compiled, each takes seconds.


class MeasuredLine(Record, frozen=True):
    path: str
    line: int
    text: str  # The line, as it is or as it was altered.
    function: str = ""
    why: str = ""


@dataclass
class Measurement:
    """It is stored, and `report.py` makes the findings from it."""

    functions: int = 0
    proven: int = 0
    unproven: list[MeasuredLine] = field(default_factory=list)
    unmeasured: list[MeasuredLine] = field(default_factory=list)
    unrun: list[MeasuredLine] = field(default_factory=list)
    lines_measured: bool = False
    killed: int = 0  # Mutants that a test noticed.
    survivors: list[MeasuredLine] = field(default_factory=list)
    untried_mutants: int = 0
    lost_tests: list[str] = field(default_factory=list)  # They fail on instrumented code with no fault.
    needs_time: bool = False  # A larger budget would measure more.
    seconds: float = 0

    @property
    def tried_mutants(self) -> int:
        return self.killed + len(self.survivors)


def measure(runs: RunCache, change: Change, suite: Result, targets: Targets) -> Measurement:
    began = time.monotonic()
    budget = runs.config.proof_budget
    measurer = _Measurer(targets)
    try:
        with fault_tester.on_commit(runs, change, suite, targets, budget=budget) as tester:
            measurer.judge_functions(tester)
            measurer.find_unrun_lines(tester)
            measurer.try_mutants(tester, max(budget * _SHARE_OF_MUTANTS, suite.duration))
            measurer.recheck_new_parameters(tester)
            measurer.recheck_arithmetic(tester)
            measurer.found.lost_tests = sorted(tester.lost_tests)
    except OutOfTime:
        pass
    except NoTestRuns:
        measurer.tests_can_run = False
    return measurer.finished(time.monotonic() - began)


class _Measurer:
    """The steps of a measurement. Each keeps what it has found, since the budget may end in any of them."""

    def __init__(self, targets: Targets) -> None:
        self._functions = targets.functions
        self._mutants = targets.mutants()
        self._untried = list(self._mutants)
        self._verdicts: dict[ChangedFunction, Verdict] = {}
        self._survivors: list[Mutant] = []
        self.found = Measurement(functions=len(self._functions))
        self.tests_can_run = True  # On instrumented code.

    def judge_functions(self, tester: FaultTester) -> None:
        for changed, why in tester.left_out.items():
            self._verdicts[changed] = Verdict("unmeasured", why, line_of(changed.function.node))
        self._untried = [mutant for mutant in self._untried if mutant.function not in tester.left_out]
        functions = [changed for changed in self._functions if changed not in tester.left_out]
        functions.sort(key=lambda changed: tester.is_slow_to_try(changed.function.mark))
        with suppress(OutOfTime):
            with tester.only_touched_tests():
                undecided = [changed for changed in functions if not self._is_proven_quickly(tester, changed)]
            for changed in undecided:
                self._verdicts[changed] = self._judge(tester, changed)
            for changed in undecided:
                fault = self._verdicts[changed].fault
                if fault and tester.is_noticed_by_any_test(fault):
                    self._verdicts[changed] = decisive.PROVEN

    def _is_proven_quickly(self, tester: FaultTester, changed: ChangedFunction) -> bool:
        verdict = self._judge(tester, changed)
        # No other test can know a new function by name, so its verdict stands if the rest take too long.
        if verdict.state == "proven" or changed.is_new:
            self._verdicts[changed] = verdict
        return verdict.state == "proven"

    def _judge(self, tester: FaultTester, changed: ChangedFunction) -> Verdict:
        return decisive.judge(tester, changed, [mutant for mutant in self._untried if mutant.function is changed])

    def find_unrun_lines(self, tester: FaultTester) -> None:
        with suppress(OutOfTime):
            self.found.unrun = list(dict.fromkeys(self._unrun_lines(tester)))
            self.found.lines_measured = True

    def _unrun_lines(self, tester: FaultTester) -> Iterator[MeasuredLine]:
        for changed in self._functions:
            if changed in tester.left_out:
                continue
            function = changed.function
            places = [(statement.node, statement.mark) for statement in changed.statements]
            if not function.statements:  # Its body is one expression.
                places = [(function.body, function.mark)]
            for node, mark in places:
                if not tester.is_reached(mark):
                    yield _measured_line(changed.source, line_of(node))

    def try_mutants(self, tester: FaultTester, seconds: float) -> None:
        deadline = time.monotonic() + seconds

        def rank(mutant: Mutant) -> tuple[bool, bool]:
            # The survivors in a function that is unproven anyway say the least.
            return tester.is_slow_to_try(mutant.mark), self._is_in_unproven_function(mutant)

        for mutant in sorted(self._untried, key=rank):
            with suppress(OutOfTime):
                if mutant.mark and not tester.is_reached(mutant.mark):
                    self._untried.remove(mutant)  # Its line is reported as not run.
                elif time.monotonic() < deadline or self.found.tried_mutants < _FEWEST_MUTANTS:
                    self._try(tester, mutant)

    def _is_in_unproven_function(self, mutant: Mutant) -> bool:
        verdict = self._verdicts.get(mutant.function) if mutant.function else None
        return bool(verdict and verdict.state == "unproven")

    def _try(self, tester: FaultTester, mutant: Mutant) -> None:
        attempt = tester.attempt(Fault(mutant=mutant))
        self._untried.remove(mutant)
        if attempt.noticed:
            self.found.killed += 1
        elif attempt.compiled:
            self._survivors.append(mutant)
            self.found.survivors.append(_line_of_survivor(mutant))

    def recheck_new_parameters(self, tester: FaultTester) -> None:
        """A function with new parameters is unproven if a mutant survives, and the change's tests notice nothing.

        Any test that uses a new parameter is red on the base, and the old tests notice the decisive fault.
        """
        first_survivors: dict[ChangedFunction, Mutant] = {}
        for mutant in self._survivors:
            changed = mutant.function
            if changed and changed.has_new_parameters and self._is_proven(changed):
                first_survivors.setdefault(changed, mutant)
        with suppress(OutOfTime):
            if first_survivors and tester.own_tests_notice_nothing():
                for changed, mutant in first_survivors.items():
                    fault = "without this line" if mutant.removes_statement else f"with `{mutant.altered_line}`"
                    why = f"only older tests notice a fault in it, and no test fails {fault}"
                    self._verdicts[changed] = Verdict("unproven", why, mutant.line)

    def _is_proven(self, changed: ChangedFunction) -> bool:
        return self._verdicts.get(changed) == decisive.PROVEN

    def recheck_arithmetic(self, tester: FaultTester) -> None:
        for changed in self._functions:
            if changed.is_new and self._is_proven(changed):
                own = [mutant for mutant in self._mutants if mutant.function is changed]
                with suppress(OutOfTime):
                    self._verdicts[changed] = decisive.judge_arithmetic(tester, changed, own)

    def finished(self, seconds: float) -> Measurement:
        found = self.found
        why_unjudged = _NO_TIME if self.tests_can_run else _NO_TEST_RUNS
        for changed in self._functions:
            function = changed.function
            verdict = self._verdicts.get(changed, Verdict("unmeasured", why_unjudged, line_of(function.node)))
            if verdict.state == "proven":
                found.proven += 1
                continue
            places = found.unproven if verdict.state == "unproven" else found.unmeasured
            places.append(_measured_line(changed.source, verdict.line, function.name, verdict.why))
        found.untried_mutants = len(self._untried)
        has_unjudged = any(changed not in self._verdicts for changed in self._functions)
        found.needs_time = self.tests_can_run and (has_unjudged or bool(self._untried))
        found.seconds = round(seconds, 3)
        return found


def _measured_line(source: Source, line: int, function: str = "", why: str = "") -> MeasuredLine:
    return MeasuredLine(source.path, line, source.line(line), function, why)


def _line_of_survivor(mutant: Mutant) -> MeasuredLine:
    if mutant.removes_statement:
        return MeasuredLine(mutant.source.path, mutant.line, mutant.original_line, why="left out")
    return MeasuredLine(mutant.source.path, mutant.line, mutant.altered_line)
