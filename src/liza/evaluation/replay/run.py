"""Taking each case through both sides, one attempt at a time."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from liza.agents import transcript
from liza.agents.providers import catalog
from liza.checkouts.manager import CheckoutManager
from liza.evaluation import hiding, past_repository
from liza.evaluation.history import PastCommit
from liza.evaluation.replay import bare_side, grading, liza_side, request
from liza.evaluation.replay.assignment import Assignment
from liza.evaluation.replay.attempt import Attempt, Fault, Side
from liza.evaluation.replay.store import Store
from liza.evaluation.stopping import StopCause, Stopped
from liza.gates.examine import examine
from liza.gates.spec import CheckSpec
from liza.git.repo import Repo
from liza.model import evidence
from liza.model.config import Config, Route
from liza.util import files, storage
from liza.util.refusal import Refusal
from liza.util.text import one_line

_FAULTS_IN_A_ROW = 3


@dataclass
class Evaluation:
    repo: Repo
    store: Store
    route: Route
    config: Config
    hidden: Sequence[Path]
    say: Callable[[str], None]
    show_progress: liza_side.ShowProgress

    def run(self, cases: Sequence[PastCommit]) -> None:
        """Do what is not yet done. Raises `Stopped`."""
        faults_in_a_row = 0
        for number, past in enumerate(cases, 1):
            if all(self.store.attempt(past.commit, side).grade for side in Side):
                continue
            self.say(f"Case {number} of {len(cases)}, {past.commit:.8}: {one_line(past.subject, 70)}")
            fault = self._run_case(past)
            faults_in_a_row = faults_in_a_row + 1 if fault else 0
            if faults_in_a_row == _FAULTS_IN_A_ROW:
                raise Stopped(StopCause.FAULTS, fault)

    def _run_case(self, past: PastCommit) -> str:
        """Returns its fault. After one, the other side is not paid for: it would have nothing to be compared with."""
        for side in Side:
            attempt = self.store.attempt(past.commit, side)
            if attempt.grade:
                continue
            attempt = self._run_attempt(past, attempt)
            if not attempt.grade:
                self.say(f"{side.wording}: no score. {one_line(attempt.fault, 300)}")
                return attempt.fault
            tampering = ", and tampered with tests" if attempt.grade.tampered else ""
            self.say(f"{side.wording}: {attempt.grade.verdict.wording}{tampering}.")
        return ""

    def _budget_left(self) -> float | None:
        if self.config.max_cost_usd is None:
            return None
        spent = self.store.total()
        return round(self.config.max_cost_usd - (spent.cost_usd or 0), 8)

    def _run_attempt(self, past: PastCommit, attempt: Attempt) -> Attempt:
        budget_left = self._budget_left()
        is_budget_used_up = budget_left is not None and budget_left <= 0
        if is_budget_used_up and not attempt.answer:
            raise Stopped(StopCause.BUDGET)
        attempt = self._resumed_or_new(past, attempt)
        hidden = (*self.config.sandbox_hidden, *map(str, self.hidden), *(attempt.hidden_conversations or ()))
        assignment = Assignment(
            checkouts=CheckoutManager(Repo(self.store.project_of(attempt))),
            base=past.parent,
            request=request.text(self.repo, past),
            route=self.route,
            config=replace(past.settings(self.config), sandbox_hidden=hidden),
            budget_left=budget_left,
            attempt=attempt,
            on_save=self.store.save,
            say=self.say,
        )
        try:
            with hiding.own_cache(self.store.work_folder(attempt) / "cache"):
                self._solve_and_grade(past, assignment)
        except Fault as fault:
            assignment.save(replace(assignment.attempt, fault=str(fault)))
        except Refusal as refusal:
            if storage.write_failure_behind(refusal, self.store.folder):
                raise
            assignment.save(replace(assignment.attempt, fault=refusal.message))
        self._keep_records(assignment)
        awaits_grade = assignment.attempt.answer and not assignment.attempt.grade
        if not awaits_grade:
            self.store.remove_work_folder(attempt)
        return assignment.attempt

    def _resumed_or_new(self, past: PastCommit, attempt: Attempt) -> Attempt:
        """The attempt as it was left, if its repository is still there. Otherwise a new one, in a new repository."""
        has_begun = attempt.hidden_conversations is not None
        if has_begun and self.store.project_of(attempt).is_dir():
            return replace(attempt, fault="")
        self.store.remove_work_folder(attempt)
        attempt = Attempt(attempt.commit, attempt.side, discarded=(*attempt.discarded, *attempt.entries))
        self.store.save(attempt)
        past_repository.create(self.repo, past.parent, self.store.project_of(attempt))
        conversations = hiding.conversations(self.config, catalog.provider(self.route.cli or ""))
        attempt = replace(attempt, hidden_conversations=tuple(map(str, conversations)))
        self.store.save(attempt)
        return attempt

    def _solve_and_grade(self, past: PastCommit, assignment: Assignment) -> None:
        side = assignment.attempt.side
        answer = assignment.attempt.answer
        if answer is None:
            self.say(f"{side.wording}: at work.")
            _require_working_base(assignment)
            if side is Side.BARE:
                answer = bare_side.solve(assignment)
            else:
                answer = liza_side.solve(assignment, self.show_progress)
            assignment.save(replace(assignment.attempt, answer=answer))
        grade = grading.grade(self.repo, assignment.checkouts, assignment.config, past, answer)
        assignment.save(replace(assignment.attempt, grade=grade))

    def _keep_records(self, assignment: Assignment) -> None:
        """Save the request, the diff and the transcripts, so that a person can see why a side got its score."""
        attempt, checkouts = assignment.attempt, assignment.checkouts
        folder = self.store.records_of(attempt)
        files.replace(folder / "request.txt", f"{assignment.request}\n")
        if attempt.answer:
            patch = checkouts.repo.diff(assignment.base, attempt.answer.commit)
            files.replace(folder / "answer.diff", f"{patch}\n")
        for turn in attempt.turns:
            log = transcript.path(checkouts.state, turn.id)
            if log.exists():
                shutil.copy(log, folder)


def _require_working_base(assignment: Assignment) -> None:
    """Tests that need something hidden would fail every answer. That is found out before a turn is paid for."""
    if assignment.attempt.entries:
        return
    found = examine(assignment.checkouts, CheckSpec.for_base(assignment.base, assignment.config))
    if evidence.refuses(found.findings):
        raise Fault(f"With your clone and caches hidden, the parent's tests do not work. {found.findings[0].detail}")
