import time
from collections.abc import Iterator

import click

from liza.board import events
from liza.board.board import Board
from liza.commands import formats
from liza.commands.call import Call, Reply
from liza.commands.verb import Section, verb
from liza.model.goal import Progress
from liza.model.task import LIVE
from liza.operations.agent import orchestration
from liza.operations.health import known_issues
from liza.operations.task import transitions
from liza.operations.workspace import Workspace
from liza.reports import goal_status, task_waits
from liza.reports import known_issues as issues_in_words
from liza.util.text import one_line
from liza.util.times import span
from liza.views import health_shapes, shapes
from liza.views.shapes import Shape

_SHOWN = 50


@verb("status", Section.WATCH, operation=None)
@click.option(
    "--format", "form", type=click.Choice(["dashboard", "json", "yaml"]), default="dashboard", help="How to print it."
)
@click.option("--detailed", is_flag=True, help=f"List every waiting task, not only the first {_SHOWN}.")
def command(call: Call, form: str, detailed: bool) -> Reply:
    """Show where the goal stands, and what each task waits for."""
    workspace = call.workspace
    is_testing_base = workspace.is_testing_base()
    with workspace.board.transaction(write=False):
        result = _result(workspace, is_testing_base=is_testing_base, detailed=detailed)
        lines = [
            *_heading(workspace, result),
            *_agents(workspace, result),
            *_waiting(workspace, result, detailed=detailed),
            *issues_in_words.section(workspace.board),
        ]
    lines += _next_steps(workspace, result)
    if form == "json":
        return Reply(result, formats.as_json(result))
    if form == "yaml":
        return Reply(result, formats.as_yaml(result))
    return Reply(result, "\n".join(lines))


def _result(workspace: Workspace, *, is_testing_base: bool, detailed: bool) -> Shape:
    board = workspace.board
    open_tasks = board.tasks(LIVE, limit=-1 if detailed else _SHOWN)
    plans = transitions.ready(workspace, "manual")
    return {
        "goal": shapes.goal(board),
        "sprint": shapes.sprint(board),
        "name": workspace.paths.label,
        "testing_base": is_testing_base,
        "mode": board.config.mode,
        "tasks": shapes.counts_by_state(board, workspace.pipeline),
        "agents": shapes.agents(board),
        "waiting": task_waits.describe(workspace, open_tasks),
        "wake_causes": list(orchestration.causes(workspace).values()),
        "open_transitions": [{"task_id": sources[0].id, "transition": step.name} for step, sources in plans],
        "known_issues": [health_shapes.discovery_shape(found) for found in known_issues.listed(board)],
        "needs": goal_status.needs(workspace),
    }


def _heading(workspace: Workspace, result: Shape) -> Iterator[str]:
    board = workspace.board
    yield f"Goal    {one_line(board.goal.title)} ({board.goal.status})"
    if workspace.paths.name:
        yield f"Name    {workspace.paths.name}, on {board.config.integration_branch}"
    yield f"Sprint  {board.sprint.id} ({board.sprint.status}), system {board.config.mode}"
    counts = ", ".join(f"{count} {state}" for state, count in result["tasks"].items())
    yield f"Tasks   {counts or 'none yet'}"
    if result["testing_base"]:
        yield f"\nThe base, {board.goal.tip:.8}, is being tested. Agents start once its setup and tests work."


def _agents(workspace: Workspace, result: Shape) -> Iterator[str]:
    turns = workspace.board.live_turns()
    rows = []
    for turn in turns:
        duration = span(time.time() - turn.started)
        rows.append([turn.agent, turn.task, f"{duration} on {turn.where}" if turn.where else duration])
    rows += [[name, "idle", ""] for name, agent in result["agents"].items() if "turn" not in agent]
    if rows:
        yield "\nAgents"
        yield formats.table([], rows, "  ")
    orchestrator_is_at_work = any(turn.task is None for turn in turns)
    if result["wake_causes"] and not orchestrator_is_at_work:
        yield f"\nThe orchestrator has yet to see: {one_line(' '.join(result['wake_causes']), 200)}"


def _waiting(workspace: Workspace, result: Shape, *, detailed: bool) -> Iterator[str]:
    if result["waiting"]:
        yield "\nWaiting"
        yield formats.table([], [[task, f"for {what}"] for task, what in result["waiting"].items()], "  ")
    open_tasks = sum(count for (_, stage), count in workspace.board.counts().items() if stage in LIVE)
    liza = workspace.paths.liza
    if open_tasks > _SHOWN and not detailed:
        yield f"  {open_tasks - _SHOWN:,} more open tasks: {liza} status --detailed"
    plans = [list(entry.values()) for entry in result["open_transitions"]]
    if plans:
        yield f"\nPlans that wait for approval (to let one go ahead alone: {liza} proceed TASK TRANSITION)"
        yield formats.table([], plans if detailed else plans[:_SHOWN], "  ")


def _next_steps(workspace: Workspace, result: Shape) -> Iterator[str]:
    board = workspace.board
    for need in result["needs"]:
        yield f"\n{need.message}\n  next: {need.remedy}"
    if goal_status.ended_with_nothing(workspace):
        yield "\nThe goal has ended, and nothing was built: its tasks were given up."
    elif board.goal.status is Progress.COMPLETED:
        yield f"\nThe goal is complete, on {board.config.integration_branch}.{_about_shipping(board)}"
    elif not (result["needs"] or result["waiting"] or workspace.is_supervised()):
        yield f"\nNothing is running.\n  next: {workspace.paths.liza} run"


def _about_shipping(board: Board) -> str:
    shipped = board.latest(events.Shipped)
    liza = board.paths.liza
    if shipped is None or board.events(events.Merged, events.HumanCommit, after=shipped.seq):
        return f"\n  next: {liza} ship"
    branch = shipped.read(events.Shipped).branch
    return (
        f" It was shipped as {branch}.\n  next: {liza} followup --pr, if its pull request has comments or failed checks"
    )
