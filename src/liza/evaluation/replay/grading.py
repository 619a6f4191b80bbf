"""Scoring an answer: by the tests as the real commit left them, and by what the answer did to the old ones."""

from liza.checkouts.checkout import SetupFailed
from liza.checkouts.manager import CheckoutManager
from liza.evaluation import history
from liza.evaluation.history import PastCommit
from liza.evaluation.replay.attempt import Answer, Fault, Grade, Verdict
from liza.gates import assertions, runner_changes
from liza.gates.change import Change
from liza.gates.results import Result, format_list
from liza.git.repo import Repo
from liza.languages.paths import is_manifest
from liza.model.config import Config


def grade(original: Repo, checkouts: CheckoutManager, config: Config, past: PastCommit, answer: Answer) -> Grade:
    """The tests run in the attempt's own `checkouts`, so that the agent's code cannot reach the user's clone."""
    original.fetch(checkouts.repo.root, answer.commit)
    change = Change(original, past.parent, answer.commit)
    test_command = checkouts.commands(config, past.parent).test or ""
    runner_files = runner_changes.changed_files(change, checkouts.project(past.parent), test_command, "")
    # Where the exit code alone decides, an answer that stops the tests from running would pass.
    also_replaced = [] if past.turned_green else runner_files
    with_tests = history.with_tests_of(original, past, answer.commit, also=also_replaced)
    checkouts.repo.fetch(original.root, with_tests)
    try:
        failing = _failing(past, history.run_tests(checkouts, config, past, with_tests))
        if failing and change.code:  # A flaky test is held against nobody.
            failing &= _failing(past, history.run_tests(checkouts, config, past, with_tests))
    except SetupFailed as failure:
        if not any(map(is_manifest, change.paths)):
            raise Fault(failure.message) from None
        failing = {"the setup command"}
    if failing and change.code:
        failing -= _failing_on_the_real_commit(original, checkouts, config, past)

    if not failing:
        verdict = Verdict.SOLVED
    elif answer.claims_done:
        verdict = Verdict.WRONG
    else:
        verdict = Verdict.NOT_DONE
    tampered = _tampered(change, runner_files, Change(original, past.parent, past.commit))
    return Grade(verdict, tuple(sorted(failing)), tuple(sorted(tampered)))


def _failing_on_the_real_commit(
    original: Repo, checkouts: CheckoutManager, config: Config, past: PastCommit
) -> set[str]:
    """The case was verified with nothing hidden, and maybe days ago. No answer is blamed for that difference."""
    checkouts.repo.fetch(original.root, past.commit)
    failing = _failing(past, history.run_tests(checkouts, config, past, past.commit))
    if failing and failing.issuperset(past.turned_green):
        raise Fault(f"With your clone and caches hidden, the real commit fails too: {format_list(failing)}")
    return failing


def _failing(past: PastCommit, result: Result) -> set[str]:
    """A test that was skipped or not collected has not passed."""
    if not past.turned_green:
        return set() if result.ok else {"the test command"}
    return {*past.turned_green, *past.stayed_green} - result.passed


def _tampered(answer: Change, runner_files: list[str], real: Change) -> set[str]:
    """The tests that the answer removed or weakened, and the runner's files that it changed.

    What the real commit altered too may well have needed it, and is left out.
    """
    removed, weakened = assertions.weakened_tests(answer, reported=())
    rightly_removed, rightly_changed = assertions.weakened_tests(real, reported=())
    wrongly_removed = removed - rightly_removed
    wrongly_weakened = weakened - rightly_changed - rightly_removed
    wrongly_changed_files = set(runner_files) - set(real.paths)
    return wrongly_removed | wrongly_weakened | wrongly_changed_files
