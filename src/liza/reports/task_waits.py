"""What each task waits for, in words."""

import time
from collections import Counter

from liza.board import records
from liza.model.goal import Need
from liza.model.task import FOR_REVIEWER, LIVE, Stage, Task
from liza.model.turn import Outage, Outcome
from liza.operations.agent.readiness import Readiness, Reason, Wait
from liza.operations.workspace import Workspace
from liza.reports import goal_status
from liza.util import times
from liza.util.text import one_line


def describe(workspace: Workspace, tasks: list[Task]) -> dict[str, str]:
    """For each of these tasks that nobody is working on."""
    waits = _Waits(workspace)
    reasons = {task.id: waits.of(task) for task in tasks if task.stage in LIVE}
    return {task_id: reason for task_id, reason in reasons.items() if reason}


class _Waits:
    def __init__(self, workspace: Workspace) -> None:
        board, pipeline = workspace.board, workspace.pipeline
        self._workspace = workspace
        self._liza = workspace.paths.liza
        self._halt = goal_status.halt_reason(workspace)
        self._is_supervised = workspace.is_supervised()
        self._is_testing_base = workspace.is_testing_base()
        self._queued = goal_status.queued_for_workers(workspace)
        self._busy = Counter(turn.role for turn in board.live_turns() if turn.owner)
        config = board.config
        seats = Counter({role: pipeline.seats(role, config) for role in pipeline.roles})
        self._readiness = Readiness(workspace, seats - self._busy)

    def of(self, task: Task) -> str | None:
        if task.stage is Stage.BLOCKED:
            return f"an answer: {one_line(' '.join((task.blocked_reason, *task.blocked_questions)), 200)}"
        if task.stage is Stage.CHECKING:
            return self._unless_stopped("its checks")
        if task.turn:
            return self._of_claimed(task.turn)
        if task.stage is Stage.APPROVED:
            return self._of_approved()
        pair = self._workspace.pipeline.pair(task.role_pair)
        role = pair.reviewer if task.stage in FOR_REVIEWER else pair.doer
        answer = self._readiness.check(role, task)
        return self._of_unclaimed(task, role, answer if isinstance(answer, Wait) else Wait(Reason.NO_SEAT))

    def _of_claimed(self, turn_id: str) -> str | None:
        if not self._is_supervised:
            turn = self._workspace.board.turn(turn_id)
            if turn.owner:
                return f"a new turn, since the process of {turn.agent} is gone: {self._liza} run"
        queued = self._queued.get(turn_id)
        return queued.wants if queued else None

    def _of_approved(self) -> str:
        if self._halt:
            return _the_human(self._halt)
        held = records.MERGE_WAIT.get(self._workspace.board)
        return self._unless_stopped(f"the merge: {held.message}" if held else "the merge check")

    def _of_unclaimed(self, task: Task, role: str, wait: Wait) -> str:
        now = time.time()
        if wait.reason is Reason.DEPENDENCIES:
            return f"{one_line(', '.join(wait.names))} to merge"
        if self._halt:
            return _the_human(self._halt)
        if wait.reason is Reason.SAME_FILES:
            return self._unless_stopped(f"{one_line(', '.join(wait.names))} to merge, which changed the same files")
        if wait.reason is Reason.PROVIDERS_DOWN:
            return ", ".join(map(_end_of_outage, self._workspace.board.outages(now).values()))
        an_agent = f"an {role}" if role[0] in "aeio" else f"a {role}"
        if not self._is_supervised:
            return f"{an_agent}, and none is running: {self._liza} run"
        if wait.reason is Reason.RETRY_DELAY:
            return f"a retry in {times.span(task.not_before - now + 1)}, after {task.crashes} failed turns"
        if wait.reason is Reason.CAP_AT_RISK:
            return f"the running turns to be counted against {wait.names[0]}"
        if wait.reason is Reason.WORKTREE_IN_USE:
            return "its last turn to end"
        if self._busy[role]:
            return f"a free {role} seat ({self._busy[role]} busy)"
        queued_checks = [sent for sent in self._queued.values() if not sent.cli]
        if queued_checks:
            return queued_checks[0].wants  # Nothing starts before the base has been checked.
        if self._is_testing_base:
            return "the tests on the base"
        return f"{an_agent}: {self._liza} agent {role}, or {self._liza} run"

    def _unless_stopped(self, step: str) -> str:
        return step if self._is_supervised else f"{step}, and nothing is running: {self._liza} run"


def _the_human(need: Need) -> str:
    return f"you ({need.kind}): {need.remedy}"


def _end_of_outage(outage: Outage) -> str:
    if outage.cause is Outcome.CRASHED:
        return f"a repair of {outage.name}, which cannot be launched"
    if outage.until is None:
        return f"a login to {outage.name}"
    if outage.cause is Outcome.LIMITED:
        return f"{outage.name}'s usage limit to lift at {times.local(outage.until)}"
    return f"another try of the unavailable {outage.name} at {times.local(outage.until)}"
