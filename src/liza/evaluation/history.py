"""Choosing past commits whose right outcome is known, and running their tests."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from enum import StrEnum

from msgspec.structs import replace

from liza.checkouts.checkout import SetupFailed
from liza.checkouts.manager import CheckoutManager
from liza.evaluation import commit_messages
from liza.gates.change import Change
from liza.gates.examine import examine
from liza.gates.results import Result, file_of
from liza.gates.run_cache import RunCache
from liza.gates.spec import CheckSpec
from liza.git.command import DIFF_TREE
from liza.git.repo import Repo
from liza.model import evidence
from liza.model.config import Config
from liza.util.record import Record
from liza.util.text import one_line

_MOST_COMMITS = 1000
_MOST_LINES = 500  # Of code. No message describes a larger change well enough to repeat it.


class Reason(StrEnum):
    """Why a commit is left out. The values are stored, and appear in JSON."""

    MERGE = "merge"
    NO_PARENT = "no_parent"
    NO_CODE = "no_code"
    NO_TESTS = "no_tests"
    SHORT_MESSAGE = "short_message"
    REVERT = "revert"
    TOO_LARGE = "too_large"
    CANNOT_RUN = "tests_cannot_run"
    PASSES_BEFORE = "passes_on_parent"
    FAILS_AFTER = "fails_on_commit"
    FLAKY = "flaky"

    @property
    def wording(self) -> str:
        return _WORDING[self]


_WORDING = {
    Reason.MERGE: "it is a merge",
    Reason.NO_PARENT: "it is the first, or the oldest of a shallow clone",
    Reason.NO_CODE: "it changes no code",
    Reason.NO_TESTS: "it changes no test",
    Reason.SHORT_MESSAGE: "its message says too little",
    Reason.REVERT: "it is a revert, so history holds the answer",
    Reason.TOO_LARGE: f"it changes more than {_MOST_LINES} lines of code",
    Reason.CANNOT_RUN: "setup or tests do not work on its parent",
    Reason.PASSES_BEFORE: "its tests pass without its code",
    Reason.FAILS_AFTER: "its tests fail here",
    Reason.FLAKY: "its tests gave two different results",
}
_FOUND_BY_RUNNING = (Reason.CANNOT_RUN, Reason.PASSES_BEFORE, Reason.FAILS_AFTER, Reason.FLAKY)


class PastCommit(Record, frozen=True, kw_only=True):
    commit: str
    parent: str
    message: str  # Without its trailers.
    code: tuple[str, ...]  # The files in which the product changed.
    tests: tuple[str, ...]  # The files in which tests changed.
    # Both are empty where the test command reports no single tests. Then its exit code decides.
    turned_green: tuple[str, ...] = ()  # The tests that fail on the parent and pass on the commit.
    stayed_green: tuple[str, ...] = ()
    rejected_guesses: tuple[str, ...] = ()

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]

    def settings(self, config: Config) -> Config:
        """The settings under which its tests were seen to run."""
        return replace(config, rejected_guesses=self.rejected_guesses)


class LeftOut(Record, frozen=True):
    commit: str
    reason: Reason
    detail: str = ""


class Selection(Record, frozen=True):
    chosen: tuple[PastCommit, ...] = ()  # The newest first.
    left_out: tuple[LeftOut, ...] = ()

    @property
    def counts(self) -> dict[Reason, int]:
        """The commonest reason first."""
        return dict(Counter(item.reason for item in self.left_out).most_common())


def choose(
    checkouts: CheckoutManager,
    config: Config,
    tip: str,
    wanted: int,
    *,
    earlier: Selection | None = None,
    before_testing: Callable[[str, Selection], None] = lambda commit, so_far: None,
) -> Selection:
    """The newest `wanted` commits up to `tip` that make a case, or as many as are found with reasonable effort.

    No commit of an `earlier` selection is examined again. `before_testing` is told of each whose tests are run.
    """
    earlier = earlier or Selection()
    known: Mapping[str, PastCommit | LeftOut] = {
        **{item.commit: item for item in earlier.chosen},
        # The oldest commit of a shallow clone has a parent once more is fetched.
        **{item.commit: item for item in earlier.left_out if item.reason is not Reason.NO_PARENT},
    }
    selection = Selection()
    for commit, parents in _newest_first(checkouts.repo, tip):
        found = known.get(commit)
        if found is None:
            found = _check_without_running(checkouts.repo, commit, parents)
            if isinstance(found, PastCommit):
                before_testing(commit, selection)
                found = _check_by_running(checkouts, config, found)
        if isinstance(found, PastCommit):
            selection = replace(selection, chosen=(*selection.chosen, found))
        else:
            selection = replace(selection, left_out=(*selection.left_out, found))
        if len(selection.chosen) >= wanted or _should_give_up(selection, wanted):
            break
    return selection


def combined(earlier: Selection | None, later: Selection) -> Selection:
    """All that is known of either, to be kept for `choose`."""
    if earlier is None:
        return later
    chosen = dict.fromkeys([*later.chosen, *earlier.chosen])
    left_out = dict.fromkeys([*later.left_out, *earlier.left_out])
    return Selection(tuple(chosen), tuple(left_out))


def _should_give_up(selection: Selection, wanted: int) -> bool:
    """Testing a commit costs up to five runs of the suite, and the older a commit, the less likely it is to build."""
    failures = sum(item.reason in _FOUND_BY_RUNNING for item in selection.left_out)
    return failures >= 10 + 2 * wanted


def _newest_first(repo: Repo, tip: str) -> Iterator[tuple[str, list[str]]]:
    for line in repo.git("rev-list", "--parents", f"--max-count={_MOST_COMMITS}", tip).splitlines():
        commit, *parents = line.split()
        yield commit, parents


def _check_without_running(repo: Repo, commit: str, parents: list[str]) -> PastCommit | LeftOut:
    if not parents:
        return LeftOut(commit, Reason.NO_PARENT)
    if len(parents) > 1:
        return LeftOut(commit, Reason.MERGE)
    change = Change(repo, parents[0], commit)
    tests = (*change.tests, *change.inline_tests)
    if not change.code:
        return LeftOut(commit, Reason.NO_CODE)
    if not tests:
        return LeftOut(commit, Reason.NO_TESTS)
    full_message = repo.git("log", "-1", "--no-show-signature", "--format=%B", commit)
    message = commit_messages.without_trailers(full_message)
    if commit_messages.is_revert(message):
        return LeftOut(commit, Reason.REVERT)
    if not commit_messages.says_enough(message):
        return LeftOut(commit, Reason.SHORT_MESSAGE)
    if _lines_of_code(change) > _MOST_LINES:
        return LeftOut(commit, Reason.TOO_LARGE)
    return PastCommit(commit=commit, parent=parents[0], message=message, code=tuple(change.code), tests=tests)


def _lines_of_code(change: Change) -> int:
    entries = change.repo.git.names(*DIFF_TREE, "-z", "--numstat", change.base, change.commit)
    code = set(change.code)
    lines = 0
    for entry in entries:
        added, removed, path = entry.split("\t", 2)
        is_binary = added == "-"
        if path in code and not is_binary:
            lines += int(added) + int(removed)
    return lines


def _check_by_running(checkouts: CheckoutManager, config: Config, past: PastCommit) -> PastCommit | LeftOut:
    on_parent = examine(checkouts, CheckSpec.for_base(past.parent, config))
    if evidence.refuses(on_parent.findings):
        return LeftOut(past.commit, Reason.CANNOT_RUN, one_line(on_parent.findings[0].detail, 300))
    past = replace(past, rejected_guesses=on_parent.rejected_guesses)
    if not checkouts.commands(past.settings(config), past.parent).test:
        return LeftOut(past.commit, Reason.CANNOT_RUN, "No test command was found.")
    without_code = with_tests_of(checkouts.repo, past, past.parent)
    before: list[Result] = []
    after: list[Result] = []
    try:
        for _ in range(2):
            before.append(run_tests(checkouts, config, past, without_code))
            if len(before) == 1 and before[0].ok:
                return LeftOut(past.commit, Reason.PASSES_BEFORE)
            after.append(run_tests(checkouts, config, past, past.commit))
    except SetupFailed as failure:
        return LeftOut(past.commit, Reason.CANNOT_RUN, one_line(failure.message, 300))
    return compare(past, before, after)


def compare(past: PastCommit, before: list[Result], after: list[Result]) -> PastCommit | LeftOut:
    """`before` are the runs of the commit's tests on the parent's code, and `after` those on the commit."""
    if all(result.unexplained for result in after):
        return LeftOut(past.commit, Reason.FAILS_AFTER, one_line(after[0].tail, 300))
    if not all(result.runners for result in after):
        is_steady = all(result.ok for result in after) and not any(result.ok for result in before)
        return past if is_steady else LeftOut(past.commit, Reason.FLAKY)

    # An example in the product's own comments is part of the answer. Nobody could be asked to repeat it.
    product = set(past.code) - set(past.tests)
    passed = [{test for test in result.passed if file_of(test) not in product} for result in after]
    sometimes_green = set.union(*passed)
    always_green = set.intersection(*passed)
    red = [result.failed | result.kept_from_running(sometimes_green) for result in before]
    turned_green = always_green.intersection(*red)
    if turned_green:
        stayed_green = always_green.intersection(*(result.passed for result in before))
        return replace(past, turned_green=tuple(sorted(turned_green)), stayed_green=tuple(sorted(stayed_green)))
    if sometimes_green & set.union(*red):
        return LeftOut(past.commit, Reason.FLAKY)
    if any(file_of(test) in past.tests for test in after[0].failed):
        return LeftOut(past.commit, Reason.FAILS_AFTER)
    return LeftOut(past.commit, Reason.PASSES_BEFORE)


def with_tests_of(repo: Repo, past: PastCommit, work: str, also: Collection[str] = ()) -> str:
    """A commit on no branch, with the product as `work` has it and the test code as the past commit has it.

    `also` are other files to take from the past commit. The work keeps a test file that its own build names.
    """
    difference = Change(repo, work, past.commit)
    registered_by_work = Change(repo, past.parent, work).registered_tests
    only_in_work = {path for path in difference.tests if difference.is_gone(path)}
    taken = {*difference.tests, *also} - (registered_by_work & only_in_work)
    tree = repo.tree_with(work, taken, source=past.commit)
    with_past_inline_tests = {path: difference.file(path).with_base_code() for path in difference.inline_tests}
    texts = {path: text for path, text in with_past_inline_tests.items() if text is not None}
    if texts:
        tree = repo.tree_with_texts(tree, texts)
    return repo.commit(tree, [work], "Some work, with the tests of a past commit")


def run_tests(checkouts: CheckoutManager, config: Config, past: PastCommit, commit: str) -> Result:
    """One new run of the parent's test command on any commit. Raises `SetupFailed`."""
    config = past.settings(config)
    commands = checkouts.commands(config, past.parent, commit)
    runs = RunCache(checkouts, config, lambda commit: commands.setup, None)
    return runs.run(commit, commands.test or "", reuse=lambda result: False, label=None)
