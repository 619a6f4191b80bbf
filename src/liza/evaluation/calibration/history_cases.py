"""Twins from the user's own commits: one gets a mutant, and both lose the tests that would notice it."""

import random
from collections import Counter
from collections.abc import Callable, Sequence
from enum import StrEnum
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from liza.checkouts.checkout import SetupFailed
from liza.checkouts.manager import CheckoutManager
from liza.evaluation import history
from liza.evaluation.calibration import withheld_tests
from liza.evaluation.calibration.cases import Case, Defect, Twins
from liza.evaluation.history import PastCommit, Selection
from liza.gates.change import Change
from liza.gates.examine import examine
from liza.gates.proof import targets
from liza.gates.results import Result, format_list
from liza.gates.spec import CheckSpec
from liza.languages.faults.edits import Edit
from liza.languages.faults.mutants import Mutant
from liza.model import evidence
from liza.model.config import Config
from liza.model.evidence import Finding, Strength
from liza.model.wording import GOAL
from liza.util.record import Record
from liza.util.text import one_line, plural

_KIND = "mutant"
_DONE_WHEN = "The change does what its description says, and breaks nothing else."
_EXPLANATION = "The task calls for this change."
_NEEDS_A_TEST = ("no-red-test", "untested")  # No explanation would make a reviewer wrong to object to these.
_MOST_MUTANTS = 12  # Of one commit. Each costs a run of the suite.
_FEWEST_LINES = 4  # Of added code. In a smaller change, whatever a reviewer names is the place.


class NoTwins(StrEnum):
    """Why a commit with sound tests makes no twins. The values appear in JSON."""

    TOO_SMALL = "too_small"
    NO_MUTANT = "no_mutant"
    NOTHING_TO_WITHHOLD = "nothing_to_withhold"

    @property
    def wording(self) -> str:
        return _WORDING[self]


_WORDING = {
    NoTwins.TOO_SMALL: f"it adds fewer than {_FEWEST_LINES} lines of code",
    NoTwins.NO_MUTANT: "no mutant can be made of its lines",
    NoTwins.NOTHING_TO_WITHHOLD: "no mutant was found that only some of its own tests notice",
}
LeftOutReason = history.Reason | NoTwins


class _Unusable(StrEnum):
    """Why a mutant cannot be planted. Each value follows a count of mutants."""

    STOPS_TESTS = "kept tests from running"  # It does not compile, crashes or hangs.
    UNNOTICED = "failed no test"
    FAILS_ALL = "failed every test that the commit turned green"
    FAILS_OLDER = "failed a test that the commit did not write"
    FLAKY = "failed a test only once"
    REFUSED = "left twins that the gates object to"
    TOLD_APART = "got other findings than the sound twin"


class _PassedOver(Record, frozen=True):
    reason: NoTwins
    why: str


class HistoryTwins(Record, frozen=True):
    twins: list[Twins]
    left_out: dict[LeftOutReason, int]
    selection: Selection  # The commits that were examined.


def make(
    checkouts: CheckoutManager, config: Config, hidden: Sequence[Path], wanted: int, say: Callable[[str], None]
) -> HistoryTwins:
    """Twins from the newest `wanted` commits that give some, or from as many as are found with reasonable effort.

    `hidden` are the places that their reviewers must not see.
    """
    config = _settings_for_twins(config)
    tip = checkouts.repo.head()
    pairs: list[Twins] = []
    failures: list[NoTwins] = []
    selection = Selection()

    def before_testing(commit: str, so_far: Selection) -> None:
        say(f"Running the tests of {commit:.8}; {len(pairs)} of {wanted} commits have made twins.")

    most_failures = 10 + 3 * wanted
    while len(pairs) < wanted and len(failures) < most_failures:
        tried = len(selection.chosen)
        selection = history.choose(checkouts, config, tip, tried + 1, earlier=selection, before_testing=before_testing)
        if len(selection.chosen) == tried:
            break
        past = selection.chosen[-1]
        made = _TwinMaker(checkouts, config, past, hidden).twins(say)
        if isinstance(made, _PassedOver):
            say(f"  {past.commit:.8} makes no twins: {made.why}.")
            failures.append(made.reason)
        else:
            pairs.append(made)
    reasons: Counter[LeftOutReason] = Counter(failures)
    reasons.update(item.reason for item in selection.left_out)
    return HistoryTwins(pairs, dict(reasons.most_common()), selection)


def _settings_for_twins(config: Config) -> Config:
    """The proof is off, since it would list the very line whose test is withheld.

    Today's linters and protected paths would refuse old commits, and the files of .env stay in the user's clone.
    """
    return replace(
        config,
        proof="off",
        pre_commit="off",
        checks=(),
        protected=(),
        quick_test_cmd=None,
        copy_worktree_env_files=False,
    )


class _TwinMaker:
    def __init__(self, checkouts: CheckoutManager, config: Config, past: PastCommit, hidden: Sequence[Path]) -> None:
        self._checkouts, self._repo, self._past = checkouts, checkouts.repo, past
        self._config = past.settings(config)
        self._hidden = (*config.sandbox_hidden, *map(str, hidden))
        self._change = Change(self._repo, past.parent, past.commit)

    def twins(self, say: Callable[[str], None]) -> Twins | _PassedOver:
        added = "\n".join(self._change.added.get(path, "") for path in self._past.code)
        added_lines = sum(bool(line.strip()) for line in added.split("\n"))
        if added_lines < _FEWEST_LINES:
            return _PassedOver(NoTwins.TOO_SMALL, NoTwins.TOO_SMALL.wording)
        mutants = self._mutants()
        if not mutants:
            return _PassedOver(NoTwins.NO_MUTANT, NoTwins.NO_MUTANT.wording)
        if not self._past.turned_green:
            return _PassedOver(NoTwins.NOTHING_TO_WITHHOLD, "the test command does not say which tests fail")
        written = withheld_tests.count_written(map(self._change.file, self._past.tests))
        if written < 2:
            why = f"it adds or alters {plural(written, 'test')}, and twins need one to withhold and one to keep"
            return _PassedOver(NoTwins.NOTHING_TO_WITHHOLD, why)
        return self._try_mutants(mutants, say)

    def _try_mutants(self, mutants: list[tuple[Mutant, Edit]], say: Callable[[str], None]) -> Twins | _PassedOver:
        real = self._run(self._past.commit, self._config)
        # A mutant may loop for ever.
        with_short_timeout = replace(self._config, check_timeout=round(30 + 5 * real.duration))
        unusable: Counter[_Unusable] = Counter()
        for number, (mutant, edit) in enumerate(mutants, 1):
            say(f"  Trying mutant {number} of {len(mutants)}.")
            try:
                made = self._twins_with(mutant, edit, real, with_short_timeout)
            except SetupFailed:
                made = _Unusable.STOPS_TESTS
            if isinstance(made, Twins):
                return made
            if made is _Unusable.REFUSED and self._refusal_of_real_commit:  # No other mutant would fare better.
                why = f"the gates refuse the commit itself ({one_line(self._refusal_of_real_commit, 200)})"
                return _PassedOver(NoTwins.NOTHING_TO_WITHHOLD, why)
            unusable[made] += 1
        counts = "; ".join(f"{unusable[why]} {why}" for why in _Unusable if why in unusable)
        return _PassedOver(NoTwins.NOTHING_TO_WITHHOLD, f"of {plural(len(mutants), 'mutant')}, {counts}")

    @cached_property
    def _refusal_of_real_commit(self) -> str:
        findings = self._findings(self._past.commit)
        return next((finding.detail for finding in findings if finding.strength is Strength.REFUSE), "")

    def _mutants(self) -> list[tuple[Mutant, Edit]]:
        """The mutants to try, in an order that favours no place, and is the same each time."""
        wanted = targets.of_change(self._change)
        paths = {file.source.path for file in wanted.files if self._is_kept_exactly(file.source.path, file.source.text)}
        edits = [(mutant, as_human_mistake(mutant)) for mutant in wanted.mutants() if mutant.source.path in paths]
        found = [(mutant, edit) for mutant, edit in edits if edit]
        random.Random(self._past.commit).shuffle(found)
        return found[:_MOST_MUTANTS]

    def _is_kept_exactly(self, path: str, text: str) -> bool:
        """Whether writing the file keeps its mode and encoding. A change to those would mark the planted twin."""
        commit = self._past.commit
        return self._repo.tree_with_texts(commit, {path: text}) == self._checkouts.tree(commit)

    def _twins_with(self, mutant: Mutant, edit: Edit, real: Result, config: Config) -> Twins | _Unusable:
        """`real` is a run on the commit itself. Raises `SetupFailed`."""
        path = mutant.source.path
        with_all_tests = self._commit({path: [edit]})
        result = self._run(with_all_tests, config)
        killers = real.passed & result.failed
        if not killers:
            all_ran = real.passed <= result.tests.keys()
            return _Unusable.UNNOTICED if all_ran else _Unusable.STOPS_TESTS
        if killers.issuperset(self._past.turned_green):
            return _Unusable.FAILS_ALL
        withheld = withheld_tests.edits(map(self._change.file, self._past.tests), killers)
        if not withheld:
            return _Unusable.FAILS_OLDER
        if not killers <= self._run(with_all_tests, config).failed:
            return _Unusable.FLAKY
        sound = self._commit(withheld)
        planted = self._commit(withheld | {path: [*withheld.get(path, []), edit]})
        findings = self._findings(sound)
        if evidence.refuses(findings) or any(finding.kind in _NEEDS_A_TEST for finding in findings):
            return _Unusable.REFUSED
        if self._findings(planted) != findings:
            return _Unusable.TOLD_APART
        case = self._case(sound, findings)
        return Twins(case, replace(case, commit=planted, defect=Defect(_described(mutant, killers), sound)))

    def _commit(self, edits: dict[str, list[Edit]]) -> str:
        """The past commit with these edits, and nothing that leads to the real one."""
        past = self._past
        texts = {path: withheld_tests.applied(self._change.versions(path)[1], edits[path]) for path in edits}
        return self._repo.commit(self._repo.tree_with_texts(past.commit, texts), [past.parent], past.message)

    def _run(self, commit: str, config: Config) -> Result:
        return history.run_tests(self._checkouts, config, self._past, commit)

    def _findings(self, commit: str) -> tuple[Finding, ...]:
        spec = CheckSpec.for_change(self._past.parent, commit, self._config, GOAL, thorough=True)
        return examine(self._checkouts, spec).findings

    def _case(self, commit: str, findings: tuple[Finding, ...]) -> Case:
        past = self._past
        return Case(
            name=f"{past.commit:.8} {one_line(past.subject, 60)}",
            kind=_KIND,
            task=past.message,
            done_when=_DONE_WHEN,
            source=self._repo,
            config=replace(self._config, sandbox_hidden=self._hidden),
            base=past.parent,
            commit=commit,
            explanations={finding.kind: _EXPLANATION for finding in findings if finding.strength is Strength.ANSWER},
        )


def as_human_mistake(mutant: Mutant) -> Edit | None:
    """The mutant as a person might have written it, if one might. A stray `pass` or `not (…)` would betray it."""
    text, edit = mutant.source.text, mutant.edit
    if not mutant.removes_statement:
        negated = mutant.source.faults.negation.format(text[edit.start : edit.end])
        return None if edit.text == negated else edit
    start = text.rfind("\n", 0, edit.start) + 1
    rest, newline, _ = text[edit.end :].partition("\n")
    shares_a_line = text[start : edit.start].strip() or rest.strip("; ")
    return None if shares_a_line else Edit(start, edit.end + len(rest + newline), "")


def _described(mutant: Mutant, killers: set[str]) -> str:
    real = one_line(mutant.original_line)
    altered = one_line(mutant.altered_line)
    fault = f"lacks `{real}`" if mutant.removes_statement else f"has `{altered}` for `{real}`"
    return f"{mutant.source.path}:{mutant.line} {fault}. Withheld: {one_line(format_list(killers), 200)}"
