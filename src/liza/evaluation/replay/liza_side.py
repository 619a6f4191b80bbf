"""Liza: the goal that `liza do` begins, worked on until it is complete or needs a human."""

import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

from msgspec.structs import replace

from liza.evaluation.replay.assignment import Assignment
from liza.evaluation.replay.attempt import BREAKDOWNS, Answer, Fault
from liza.evaluation.stopping import StopCause, Stopped
from liza.git.repo import Repo
from liza.model import config as configuration
from liza.model.goal import over_budget
from liza.model.tally import Entry
from liza.model.turn import HUMAN, PAUSING, PROVIDER_FAILURES, Outcome
from liza.operations.goal import goals, settings
from liza.operations.workspace import Workspace, has_goal
from liza.reports import goal_status
from liza.reports.usage import GoalRecords
from liza.supervisor import main_loop
from liza.supervisor.ending import End, Ending
from liza.util.text import one_line

ShowProgress = Callable[[Workspace], AbstractContextManager[None]]
_CUT_SHORT = (*PROVIDER_FAILURES, Outcome.CANCELLED, Outcome.LOST)


def solve(assignment: Assignment, show_progress: ShowProgress) -> Answer:
    """`show_progress` tells the person of each step. Only what has landed is the answer."""
    root = assignment.checkouts.repo.root
    workspace = Workspace(root) if has_goal(root) else _begin(assignment)
    try:
        ending = _work(assignment, workspace, show_progress)
        return _answer(assignment, workspace, ending)
    finally:
        workspace.board.close()


def _begin(assignment: Assignment) -> Workspace:
    repo, route = Repo(assignment.checkouts.repo.root), assignment.route
    config = replace(assignment.config, default_cli=route.cli, auto_resume=True)
    proposal = goals.propose(repo, assignment.request, spec=None, entry_point="task", pipeline=None, config=config)
    if route.model:
        config = configuration.with_model(config, route.model, proposal.pipeline.pipeline.roles)
    goal = replace(proposal.goal, single_change=True)
    return goals.begin(repo, replace(proposal, goal=goal, config=config))


def _work(assignment: Assignment, workspace: Workspace, show_progress: ShowProgress) -> Ending:
    board = workspace.board
    most_cost = None
    if assignment.budget_left is not None:
        # What is left is reckoned from the stored attempt. After a kill, the board has turns that it lacks.
        most_cost = assignment.attempt.cost_usd + assignment.budget_left
    while True:
        most_turns = _most_turns(assignment)
        settings.change(
            board, HUMAN, max_cost_usd=most_cost, max_turns=most_turns, sandbox_hidden=assignment.config.sandbox_hidden
        )
        began = time.time()
        try:
            with show_progress(workspace):
                ending = main_loop.supervise(workspace)
        finally:
            entries = GoalRecords(workspace).entries
            now = time.time()
            worked = now - began - _seconds_waited_for_provider(entries, began, now)
            seconds = assignment.attempt.seconds + worked
            assignment.save(replace(assignment.attempt, entries=tuple(entries), seconds=seconds))
        met_a_cap = any(need.kind == "budget" for need in ending.needs)
        has_earned_more_turns = _most_turns(assignment) != most_turns
        if not (met_a_cap and has_earned_more_turns):
            return ending


def _most_turns(assignment: Assignment) -> int:
    """Turns that a limit or Ctrl-C cut short must not bring Liza nearer to giving up."""
    results = (turn.result for turn in assignment.attempt.turns)
    cut_short = sum(result is None or result.outcome in _CUT_SHORT for result in results)
    return assignment.config.max_turns + cut_short


def _seconds_waited_for_provider(entries: Sequence[Entry], began: float, now: float) -> float:
    """The seconds since `began` between a turn that the provider refused and the next one."""
    next_starts = [*(entry.turn.started for entry in entries[1:]), now]
    return sum(
        max(0, next_start - max(entry.ended, began))
        for entry, next_start in zip(entries, next_starts, strict=False)
        if entry.turn.result and entry.turn.result.outcome in PAUSING
    )


def _answer(assignment: Assignment, workspace: Workspace, ending: Ending) -> Answer:
    board = workspace.board
    needs = {need.kind: need for need in ending.needs}
    if ending.end is End.COMPLETE and not goal_status.ended_with_nothing(workspace):
        return Answer(board.goal.tip, claims_done=True)
    if ending.end is End.INTERRUPTED:
        raise Stopped(StopCause.INTERRUPTED)
    if "login" in needs:
        raise Stopped(StopCause.LOGIN, needs["login"].message)
    if "base" in needs:
        raise Fault(needs["base"].message)
    met_own_cap = over_budget(board.spent, replace(board.config, max_cost_usd=None), time.time())
    if "budget" in needs and not met_own_cap:
        raise Stopped(StopCause.BUDGET)
    results = [turn.result for turn in assignment.attempt.turns if turn.task and turn.result]
    if results and results[-1].outcome in BREAKDOWNS:
        raise Fault(f"The last turn ended as {results[-1].outcome}: {results[-1].detail}")
    note = ending.needs[0].message if ending.needs else "Its task was given up."
    return Answer(board.goal.tip, claims_done=False, note=one_line(note, 300))
