"""Spending the budget: decisive faults first, then the lines that no test runs, then ordinary mutants."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from liza.gates.change import Change
from liza.gates.proof import decisive, trials
from liza.gates.proof.decisive import Verdict
from liza.gates.proof.group import Unusable
from liza.gates.proof.instrumented import Fault
from liza.gates.proof.runs import OutOfTime
from liza.gates.proof.targets import Targets
from liza.gates.proof.trials import Trials
from liza.gates.results import Result
from liza.gates.run_cache import RunCache
from liza.languages.faults.base import line_of
from liza.languages.faults.changed import ChangedFunction
from liza.languages.faults.mutants import Mutant
from liza.languages.faults.source import Source
from liza.util.record import Record

NO_TIME = "proof_budget ran out"
_NOT_USABLE = "the tests do not pass on instrumented code"
_SHARE_OF_MUTANTS = 1 / 12  # Of the budget. They mostly give only a note, which is not worth a long wait.
_FEWEST_MUTANTS = 3  # These are tried beyond that share. Where code is compiled, each takes seconds.


class Place(Record, frozen=True):
    path: str
    line: int
    text: str  # The line, as it is or as it was altered.
    function: str = ""
    why: str = ""


@dataclass
class Measurement:
    functions: int = 0
    proven: int = 0
    unproven: list[Place] = field(default_factory=list)
    unmeasured: list[Place] = field(default_factory=list)
    unrun: list[Place] = field(default_factory=list)
    lines_measured: bool = False
    killed: int = 0
    survivors: list[Place] = field(default_factory=list)
    untried_mutants: int = 0
    lost_tests: list[str] = field(default_factory=list)
    seconds: float = 0

    @property
    def tried_mutants(self) -> int:
        return self.killed + len(self.survivors)


def measure(runs: RunCache, change: Change, suite: Result, targets: Targets) -> Measurement:
    began = time.monotonic()
    budget = runs.config.proof_budget
    work = _Work(targets)
    try:
        with trials.on_commit(runs, change, suite, targets, budget=budget) as started:
            work.judge_functions(started)
            work.find_unrun_lines(started)
            work.try_mutants(started, max(budget * _SHARE_OF_MUTANTS, suite.duration))
            work.doubt_what_only_old_tests_prove(started)
            work.doubt_arithmetic_of_new_functions(started)
            work.found.lost_tests = sorted(started.lost_tests)
    except OutOfTime:
        pass
    except Unusable:
        work.why_unmeasured = _NOT_USABLE
    return work.finished(time.monotonic() - began)


class _Work:
    def __init__(self, targets: Targets) -> None:
        self._functions = targets.functions
        self._mutants = targets.mutants()
        self._untried = list(self._mutants)
        self._verdicts: dict[ChangedFunction, Verdict] = {}
        self._survivors: list[Mutant] = []
        self.found = Measurement(functions=len(self._functions))
        self.why_unmeasured = NO_TIME

    def judge_functions(self, trials: Trials) -> None:
        for changed, why in trials.left_out.items():
            self._verdicts[changed] = Verdict("unmeasured", why, line_of(changed.function.node))
        self._untried = [mutant for mutant in self._untried if mutant.function not in trials.left_out]
        functions = [changed for changed in self._functions if changed not in trials.left_out]
        functions.sort(key=lambda changed: trials.is_slow_to_try(changed.function.mark))
        with suppress(OutOfTime):
            with trials.only_touched_tests():
                open_functions = [changed for changed in functions if not self._is_proven_quickly(trials, changed)]
            for changed in open_functions:
                self._verdicts[changed] = self._judge(trials, changed)
            for changed in open_functions:
                fault = self._verdicts[changed].fault
                if fault and trials.is_noticed_by_any_test(fault):
                    self._verdicts[changed] = decisive.PROVEN

    def _is_proven_quickly(self, trials: Trials, changed: ChangedFunction) -> bool:
        verdict = self._judge(trials, changed)
        # No other test can know a new function by name, so its verdict stands if the rest take too long.
        if verdict.state == "proven" or changed.is_new:
            self._verdicts[changed] = verdict
        return verdict.state == "proven"

    def _judge(self, trials: Trials, changed: ChangedFunction) -> Verdict:
        return decisive.judge(trials, changed, [mutant for mutant in self._untried if mutant.function is changed])

    def find_unrun_lines(self, trials: Trials) -> None:
        with suppress(OutOfTime):
            self.found.unrun = list(dict.fromkeys(self._unrun_lines(trials)))
            self.found.lines_measured = True

    def _unrun_lines(self, trials: Trials) -> Iterator[Place]:
        for changed in self._functions:
            function = changed.function
            if changed in trials.left_out:
                continue
            places = [(statement.node, statement.mark) for statement in changed.statements]
            for node, mark in places if function.statements else [(function.body, function.mark)]:
                if not trials.is_reached(mark):
                    yield _place(changed.source, line_of(node))

    def try_mutants(self, trials: Trials, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        # The survivors in a function that is unproven anyway say the least.
        in_order = sorted(self._untried, key=self._is_in_unproven_function)
        for mutant in sorted(in_order, key=lambda mutant: trials.is_slow_to_try(mutant.mark)):
            with suppress(OutOfTime):
                if mutant.mark and not trials.is_reached(mutant.mark):
                    self._untried.remove(mutant)  # Its line is reported as not run.
                elif time.monotonic() < deadline or self.found.tried_mutants < _FEWEST_MUTANTS:
                    self._try(trials, mutant)

    def _is_in_unproven_function(self, mutant: Mutant) -> bool:
        verdict = self._verdicts.get(mutant.function) if mutant.function else None
        return bool(verdict and verdict.state == "unproven")

    def _try(self, trials: Trials, mutant: Mutant) -> None:
        attempt = trials.attempt(Fault(mutant=mutant))
        self._untried.remove(mutant)
        if attempt.noticed:
            self.found.killed += 1
        elif attempt.compiled:
            self._survivors.append(mutant)
            text = mutant.original_line if mutant.removes_statement else mutant.altered_line
            why = "left out" if mutant.removes_statement else ""
            self.found.survivors.append(Place(mutant.source.path, mutant.line, text, why=why))

    def doubt_what_only_old_tests_prove(self, trials: Trials) -> None:
        """Any test that uses a new parameter is red on the base, and the old tests notice the decisive fault."""
        first_survivors = {
            mutant.function: mutant
            for mutant in reversed(self._survivors)
            if mutant.function and mutant.function.has_new_parameters
            if self._verdicts.get(mutant.function) == decisive.PROVEN
        }
        if not first_survivors:
            return
        with suppress(OutOfTime):
            if trials.own_tests_notice_nothing():
                for changed, mutant in first_survivors.items():
                    fault = "without this line" if mutant.removes_statement else f"with `{mutant.altered_line}`"
                    why = f"only older tests notice a fault in it, and no test fails {fault}"
                    self._verdicts[changed] = Verdict("unproven", why, mutant.line)

    def doubt_arithmetic_of_new_functions(self, trials: Trials) -> None:
        for changed in self._functions:
            if changed.is_new and self._verdicts.get(changed) == decisive.PROVEN:
                own = [mutant for mutant in self._mutants if mutant.function is changed]
                with suppress(OutOfTime):
                    self._verdicts[changed] = decisive.doubt_arithmetic(trials, changed, own)

    def finished(self, seconds: float) -> Measurement:
        found = self.found
        for changed in self._functions:
            function = changed.function
            verdict = self._verdicts.get(changed, Verdict("unmeasured", self.why_unmeasured, line_of(function.node)))
            if verdict.state == "proven":
                found.proven += 1
                continue
            places = found.unproven if verdict.state == "unproven" else found.unmeasured
            places.append(_place(changed.source, verdict.line, function.name, verdict.why))
        found.untried_mutants = len(self._untried)
        found.seconds = round(seconds, 3)
        return found


def _place(source: Source, line: int, function: str = "", why: str = "") -> Place:
    return Place(source.path, line, source.text.split("\n")[line - 1].strip(), function, why)
