"""`criterion-unproven`: each criterion needs a test that exists, passes, and does not pass without the change."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from liza.checkouts.checkout import SetupFailed
from liza.gates import named_tests
from liza.gates.context import Context
from liza.gates.edited_tests import is_edited
from liza.gates.results import Result, files_of, format_list
from liza.gates.run_cache import RunCache
from liza.gates.suite import Suite
from liza.languages.paths import is_test_file
from liza.model.evidence import Finding, Proof, Strength
from liza.util.refusal import suggestion
from liza.util.text import one_line


def check(context: Context) -> tuple[Proof, ...]:
    """One proof for each criterion."""
    spec = context.spec
    named = {str(number): spec.proves.get(str(number), ()) for number in range(1, len(spec.criteria) + 1)}
    names = {name for tests in named.values() for name in tests}
    with_change, without_change, on_base = Result(), Result(), Result()
    for runs, suite in suites(context) if names else []:
        result = _run_with_change(context, runs, suite, names)
        with_change = joined(with_change, result)
        without_change = joined(without_change, _run_without_change(context, runs, result, names))
        on_base = joined(on_base, suite.on_base)
    # A new import or a failed build keeps old tests from running too. For those, the base's own run speaks.
    kept_from_running = with_change.passed - without_change.tests.keys()
    tests = {test for name in names for test in named_tests.matching(name, with_change.tests)}
    old = {case for test in tests for case in named_tests.cases_of(test, kept_from_running & on_base.passed)}
    passing_before = without_change.passed | {case for case in old if not is_edited(context.change, case)}
    passing_before |= context.runs.known_flaky()
    proofs = [prove(subject, tests, with_change, passing_before) for subject, tests in named.items()]
    return tuple(replace(proof, seen_failing=_seen_failing(proof, without_change)) for proof in proofs)


def _seen_failing(proof: Proof, without_change: Result) -> bool:
    return any(named_tests.cases_of(test, without_change.failed - files_of(proof.tests)) for test in proof.tests)


def suites(context: Context) -> list[tuple[RunCache, Suite]]:
    usual = [(context.runs, context.suite(context.test_command))] if context.test_command else []
    return [*usual, *map(context.new_suite, context.new_parts)]


def joined(one: Result, other: Result) -> Result:
    return Result(runners=(*one.runners, *other.runners), tests=one.tests | other.tests)


def _run_with_change(context: Context, runs: RunCache, suite: Suite, names: Collection[str]) -> Result:
    """Only the files that may hold the named tests. The gates have often made this very run, and stored it."""
    commit, base = context.spec.commit, suite.on_base
    only = None
    if base.can_narrow:
        change = context.change
        named = files_of(names).intersection(change.paths)
        older = files_of(test for name in names for test in named_tests.matching(name, base.tests))
        written = {*filter(is_test_file, change.tests), *change.inline_tests}
        only = (named | older | written).intersection(context.checkouts.files(commit))
    return runs.run(
        commit, suite.command, only=only, reuse=lambda result: True, retry=lambda result: result.failed, label=None
    )


def _run_without_change(context: Context, runs: RunCache, result: Result, names: Collection[str]) -> Result:
    tests = [test for name in names for test in named_tests.matching(name, result.tests)]
    if not tests:
        return Result()
    only = files_of(tests) if result.can_narrow else None
    try:
        return runs.run(context.change.with_base_code(), result.command, only=only, reuse=lambda _: True, label=None)
    except SetupFailed:
        return Result()  # Without the change there is nothing to install, so no test passes.


def prove(subject: str, names: Sequence[str], result: Result, passing_before: Collection[str] = ()) -> Proof:
    if not names:
        return Proof(subject, (), "no test is named for it")
    if not result.runners:
        return Proof(subject, (), "no test command gives per-test results, so a named test cannot be checked")
    tests, problems = [], []
    for name in names:
        found = named_tests.matching(name, result.tests)
        if len(found) == 1:
            tests += found
        elif found:
            problems.append(f"{name} could be any of {format_list(found)}")
        else:
            problems.append(f"no test {name} ran.{suggestion(name, result.tests)}".rstrip("."))
    for test in tests:
        outcome = named_tests.outcome(test, result)
        if outcome != "passed":
            problems.append(f"{test} did not pass ({outcome})")
    passing_now = {case for test in tests for case in named_tests.cases_of(test, result.passed)}
    if not problems and passing_now.issubset(passing_before):
        problems.append(f"{format_list(tests)} passes without the change too")
    return Proof(subject, tuple(dict.fromkeys(tests)), "; ".join(problems))


def finding(criteria: Sequence[str], proofs: Sequence[Proof]) -> Finding | None:
    texts = {str(number): text for number, text in enumerate(criteria, 1)}
    unproven = [proof for proof in proofs if proof.problem]
    if not unproven:
        return None
    lines = [f"Criterion {proof.subject} ({one_line(texts[proof.subject])}): {proof.problem}" for proof in unproven]
    remedy = f"name a test that fails without your change: --proves '{unproven[0].subject}=FILE::TEST'."
    subjects = tuple(proof.subject for proof in unproven)
    return Finding("criterion-unproven", Strength.ANSWER, "\n".join(lines), remedy, subjects=subjects)
