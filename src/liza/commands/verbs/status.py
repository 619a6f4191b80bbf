import time
from collections import Counter

import click

from liza.commands import formats
from liza.commands.call import Call, Reply
from liza.commands.verb import Section, verb
from liza.model.goal import Progress
from liza.model.task import LIVE
from liza.operations.agent import orchestration
from liza.operations.health import known_issues
from liza.operations.task import transitions
from liza.reports import goal_status, task_waits
from liza.reports import known_issues as issues_in_words
from liza.util.text import one_line
from liza.util.times import span
from liza.views import health_shapes, shapes

_SHOWN = 50


@verb("status", Section.WATCH, operation=None)
@click.option(
    "--format", "form", type=click.Choice(["dashboard", "json", "yaml"]), default="dashboard", help="How to print it."
)
@click.option("--detailed", is_flag=True, help=f"List every waiting task, not only the first {_SHOWN}.")
def command(call: Call, form: str, detailed: bool) -> Reply:
    """Show where the goal stands, and what each task waits for."""
    workspace = call.workspace
    board, pipeline = workspace.board, workspace.pipeline
    call.shows_records = form != "dashboard"
    is_testing_base = workspace.is_testing_base()
    with board.transaction(write=False):
        counts: Counter[str] = Counter()
        for (pair, stage), count in board.counts().items():
            counts[pipeline.state_name(pair, stage)] += count
        result = {
            "goal": shapes.goal(board),
            "sprint": shapes.sprint(board),
            "name": workspace.paths.label,
            "testing_base": is_testing_base,
            "mode": board.config.mode,
            "tasks": dict(counts),
            "agents": shapes.agents(board),
            "waiting": (waiting := task_waits.describe(workspace, board.tasks(LIVE, limit=-1 if detailed else _SHOWN))),
            "wake_causes": list((causes := orchestration.causes(workspace)).values()),
            "open_transitions": (
                due := [
                    {"task_id": sources[0].id, "transition": step.name}
                    for step, sources in transitions.ready(workspace, "manual")
                ]
            ),
            "known_issues": [health_shapes.discovery_shape(found) for found in known_issues.listed(board)],
            "needs": (needs := goal_status.needs(workspace)),
        }
        goal, sprint = board.goal, board.sprint
        lines = [
            f"Goal    {one_line(goal.title)} ({goal.status})",
            f"Sprint  {sprint.id} ({sprint.status}), system {board.config.mode}",
            f"Tasks   {', '.join(f'{count} {state}' for state, count in counts.items()) or 'none yet'}",
        ]
        if workspace.paths.name:
            lines.insert(1, f"Name    {workspace.paths.name}, on {board.config.integration_branch}")
        if is_testing_base:
            lines += ["", f"The base, {goal.tip:.8}, is being tested. Agents start once its setup and tests work."]
        turns = board.live_turns()
        rows = [
            [turn.agent, turn.task, span(time.time() - turn.started) + (turn.where and f" on {turn.where}")]
            for turn in turns
        ]
        rows += [[name, "idle", ""] for name, agent in shapes.agents(board).items() if "turn" not in agent]
        if rows:
            lines += ["", "Agents", formats.table([], rows, "  ")]
        if causes and all(turn.task for turn in turns):
            lines += ["", f"The orchestrator has yet to see: {one_line(' '.join(causes.values()), 200)}"]
        unlisted = (
            0 if detailed else sum(count for (_, stage), count in board.counts().items() if stage in LIVE) - _SHOWN
        )
    if waiting:
        lines += ["", "Waiting", formats.table([], [[task, f"for {what}"] for task, what in waiting.items()], "  ")]
    if unlisted > 0:
        lines.append(f"  {unlisted:,} more open tasks: liza status --detailed")
    if due:
        lines += ["", "Plans that wait for approval (to let one go ahead alone: liza proceed TASK TRANSITION)"]
        lines.append(formats.table([], [list(entry.values()) for entry in due[: None if detailed else _SHOWN]], "  "))
    lines += issues_in_words.section(board)
    for need in needs:
        lines += ["", need.message, f"  next: {need.remedy}"]
    if goal_status.ended_with_nothing(board):
        lines += ["", "The goal has ended, and nothing was built: its tasks were given up."]
    elif goal.status is Progress.COMPLETED:
        lines += ["", f"The goal is complete, on {board.config.integration_branch}.", "  next: liza ship"]
    elif not (needs or waiting or workspace.is_supervised()):
        lines += ["", "Nothing is running.", "  next: liza run"]
    return Reply(result, "\n".join(lines) if form == "dashboard" else getattr(formats, f"as_{form}")(result))
