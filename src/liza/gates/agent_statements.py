"""Checking what agents say of a commit: that an objection is fixed, that a test proves something, that a plan works."""

from msgspec.structs import replace

from liza.gates import criteria, named_tests, planned_commands, repros
from liza.gates.context import Context
from liza.gates.findings import requirements, scope
from liza.gates.results import Result
from liza.languages.paths import is_test_code
from liza.model.evidence import Evidence, Finding, refuses, with_findings


def add_to(found: Evidence, context: Context) -> Evidence:
    """The evidence of the gates, with what the spec's claims add to it."""
    spec = context.spec
    tests_hold = not refuses(found.findings)
    found = replace(found, attempts=repros.attempt_all(context))
    if spec.occasion == "repro":
        return found
    found = with_findings(found, *repros.findings(context, found.attempts))
    if not tests_hold:
        return found
    if spec.criteria:
        found = replace(found, proofs=criteria.check(context))
        found = with_findings(found, criteria.finding(spec.criteria, found.proofs))
    else:
        found = _with_requirements(found, context)
    return with_findings(
        found, requirements.unowned(spec.unowned), *planned_commands.findings(context), _scope(context)
    )


def _with_requirements(found: Evidence, context: Context) -> Evidence:
    """The suite has run on this tree for its merge, so this is normally only a look at the stored result."""
    spec = context.spec
    result = Result()
    if spec.named_tests or spec.proves:
        for runs, suite in criteria.suites(context):
            result = criteria.joined(result, runs.run(spec.commit, suite.command, reuse=lambda _: True, label=None))
    proofs = tuple(criteria.prove(subject, names, result) for subject, names in spec.proves.items())
    tests = {*spec.named_tests, *(test for proof in proofs for test in proof.tests)}
    outcomes = named_tests.outcomes(tests, result)
    found = replace(found, proofs=proofs, outcomes=outcomes)
    return with_findings(found, requirements.unproven(spec.to_prove, proofs, outcomes))


def _scope(context: Context) -> Finding | None:
    """New tests are never outside it."""
    spec, change = context.spec, context.change
    if not spec.scope:
        return None
    changed = [path for path in change.paths if not (is_test_code(path) and change.is_new(path))]
    return scope.find(spec.scope, changed, {*context.checkouts.files(spec.base), *change.paths})
