"""Judging one function by its decisive fault: a wrong result, or a body that does nothing."""

import re
from typing import Literal, NamedTuple

from liza.gates.proof.fault_tester import FaultTester
from liza.gates.proof.instrumented import Fault
from liza.languages.faults.base import Effect, Returned
from liza.languages.faults.changed import ChangedFunction
from liza.languages.faults.mutants import Mutant
from liza.languages.faults.nodes import end_of, last_line_of, line_of

_MOST_MUTANTS = 6  # For a function that its decisive fault could not settle.


class Verdict(NamedTuple):
    state: Literal["proven", "unproven", "unmeasured"]
    why: str = ""
    line: int = 0
    fault: Fault | None = None  # The one that no test noticed.


PROVEN = Verdict("proven")
_NO_VALUE = "the tests never get a value from it"


def judge(tester: FaultTester, changed: ChangedFunction, mutants: list[Mutant]) -> Verdict:
    """`mutants` are the function's own."""
    function = changed.function
    line = line_of(function.node)
    if not tester.is_reached(function.mark):
        if changed.source.faults.is_conditional(changed.source.path, function):
            return Verdict("unmeasured", "it may not be built on this machine", line)
        return Verdict("unproven", "no test runs it", line)
    if function.constant or not function.results:
        verdict = _without_body(tester, changed)
    else:
        verdict = _with_wrong_result(tester, changed, mutants)
    if verdict.state == "unproven" and _only_adds_checked_effects(tester, changed, mutants):
        return PROVEN
    return verdict


def judge_arithmetic(tester: FaultTester, changed: ChangedFunction, mutants: list[Mutant]) -> Verdict:
    """For a new function whose decisive fault was noticed.

    A test that only sees that something was written notices an empty body, and `total([]) == 0` notices a wrong
    result. Neither checks what the function computes.
    """
    reached = [mutant for mutant in mutants if mutant.mark and tester.is_reached(mutant.mark)]
    arithmetic = [mutant for mutant in reached if mutant.is_arithmetic]
    has_result = bool(changed.function.results) and not changed.function.constant
    # Where tests check a result, arithmetic that they miss is often harmless, such as the size of a buffer.
    candidates = reached if has_result else arithmetic
    if not arithmetic or any(tester.was_noticed(Fault(mutant=mutant)) for mutant in candidates):
        return PROVEN
    survivor = None
    for mutant in sorted(candidates, key=lambda mutant: not mutant.is_arithmetic)[:_MOST_MUTANTS]:
        attempt = tester.attempt(Fault(mutant=mutant))
        if attempt.noticed:
            return PROVEN
        if attempt.compiled and mutant.is_arithmetic:
            survivor = survivor or mutant
    if survivor is None:
        return PROVEN
    why = f"no test checks its arithmetic: they pass with `{survivor.altered_line}` in place of"
    return Verdict("unproven", why, survivor.line)


def _without_body(tester: FaultTester, changed: ChangedFunction, *, without_smoke_tests: bool = False) -> Verdict:
    function = changed.function
    line = line_of(function.node)
    if not changed.source.faults.can_be_emptied(function):
        return Verdict("unproven", _NO_VALUE, line)
    fault = Fault((function.mark,), counts="no-smoke-tests" if without_smoke_tests else "all")
    if tester.attempt(fault).noticed:
        return PROVEN
    does = f"only returns {function.constant}" if function.constant else "does nothing"
    tests = "no test that checks a value" if without_smoke_tests else "no test"
    return Verdict("unproven", f"{tests} fails when it {does}", line, fault)


def _with_wrong_result(tester: FaultTester, changed: ChangedFunction, mutants: list[Mutant]) -> Verdict:
    """The old tests vouch only for the old results, so those that the change adds or alters are tried first."""
    function = changed.function
    own = [] if changed.is_new else _changed_results(changed)
    effects: set[Effect] = set()
    for results in (own, function.results):
        if not results:
            continue
        fault = Fault(tuple(result.mark for result in results))
        attempt = tester.attempt(fault)
        if attempt.noticed:
            return PROVEN
        effects = attempt.effects
        if Effect.ALTERED in effects:
            shown = next((result for result in results if tester.is_reached(result.mark)), results[0])
            return Verdict("unproven", "no test fails when its result is wrong", line_of(shown.node), fault)
    line = line_of(function.node)
    if Effect.OPAQUE in effects:
        return _by_other_faults(tester, changed, mutants)
    if Effect.EMPTY in effects:
        return Verdict("unproven", "the tests only get an empty result from it", line)
    if Effect.NOTHING in effects or not _has_value_on_every_path(changed):
        return _without_body(tester, changed)
    return Verdict("unproven", _NO_VALUE, line)


def _has_value_on_every_path(changed: ChangedFunction) -> bool:
    """As against a function that works by its effects, and returns a value only to leave early."""
    function = changed.function
    last = max(function.results, key=lambda result: end_of(result.node))
    return last_line_of(function.body) - last_line_of(last.node) <= 1


def _changed_results(changed: ChangedFunction) -> list[Returned]:
    return [result for result in changed.function.results if result.statement in changed.statements]


def _by_other_faults(tester: FaultTester, changed: ChangedFunction, mutants: list[Mutant]) -> Verdict:
    """For a result such as a file or a lock, of which no wrong one can be made."""
    if changed.source.faults.can_be_emptied(changed.function):
        # It then gives a null, which even `is not None` notices.
        verdict = _without_body(tester, changed, without_smoke_tests=changed.is_new)
        if verdict.state == "unproven":
            return verdict
    survivor = None
    for mutant in mutants[:_MOST_MUTANTS]:
        attempt = tester.attempt(Fault(mutant=mutant))
        if attempt.noticed:
            return PROVEN
        if attempt.compiled and mutant.mark and tester.is_reached(mutant.mark):
            survivor = survivor or mutant
    if survivor and changed.is_new:
        return Verdict("unproven", f"no test fails with `{survivor.altered_line}`, or any other mutant", survivor.line)
    return Verdict("unmeasured", "no wrong result of its type could be made", line_of(changed.function.node))


def _only_adds_checked_effects(tester: FaultTester, changed: ChangedFunction, mutants: list[Mutant]) -> bool:
    """A change that adds an error or an effect, with a test for that, does not answer for the function's result."""
    if changed.is_new or _changed_results(changed):
        return False
    removals = [mutant for mutant in mutants if mutant.removes_statement][:_MOST_MUTANTS]
    attempts = (tester.attempt(Fault(mutant=mutant)) for mutant in removals)
    is_assertion = re.compile(changed.source.faults.failed_assertion)
    return any(attempt.noticed and is_assertion.search(attempt.reason) for attempt in attempts)
