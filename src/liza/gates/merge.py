"""The gates on the commit that is about to become a branch's tip."""

from collections.abc import Iterator

from liza.gates import submission
from liza.gates.context import Context
from liza.gates.findings import checks_failed
from liza.gates.results import file_of
from liza.model import evidence
from liza.model.evidence import Finding, Strength


def findings(context: Context) -> Iterator[Finding]:
    found = list(_tests(context))
    yield from found
    if not evidence.refuses(found):
        yield from _project_checks(context)


def _project_checks(context: Context) -> Iterator[Finding]:
    """They stay out of the evidence's `checks`, by which a landing tells whether any test ran."""
    listed = list(context.runs.checks)
    yield from submission.project_checks(context)
    context.runs.checks[:] = listed


def _tests(context: Context) -> Iterator[Finding]:
    spec, command = context.spec, context.test_command
    if not command:
        if not context.only_plans:
            context.try_setup()
        return
    # Plans too: no one can tell which documents a test reads.
    suite = context.suite(command)
    result = suite.run()
    found = suite.findings(result)
    for part in context.new_parts:
        _, first_tests = context.new_suite(part)
        found += first_tests.findings(first_tests.run())
    yield from (finding for finding in found if finding.strength is not Strength.ANSWER)  # Those were reviewed.
    if evidence.refuses(found):
        return
    lost = [test for test in suite.lost_tests(result) if file_of(test) not in spec.accepted_losses]
    if lost:
        yield checks_failed.of_lost_tests(lost)
    yield from context.tests_not_run(result)
