from typing import Any

import click

from liza.cli import cluster_options, goal_options, progress, starting
from liza.commands.call import Call, Reply
from liza.commands.verb import Section, verb
from liza.git.repo import Repo
from liza.model.goal import Progress
from liza.operations.goal import base, sprints
from liza.operations.workspace import Workspace, has_goal
from liza.util.text import printable


@verb("run", Section.RUN)
@click.argument("goal", required=False)
@goal_options.declare
@click.option("--approve", is_flag=True, help="First pass the checkpoint at which the goal stands.")
@click.option("--detach", is_flag=True, help="Go on in the background, after this terminal has closed too.")
@cluster_options.declare
def command(call: Call, /, goal: str | None, approve: bool, detach: bool, **options: Any) -> Reply:
    """Work on a goal until it is done or needs you.

    With GOAL, sets up whatever is missing and starts it. Without, continues the goal in this repository.
    Exits with 0 when the goal is complete, and with 3 when it needs you.
    """
    cluster = starting.usable_cluster(call, options)
    here, ask = not cluster, not options["yes"]
    if goal is None:
        _require_no_option_of_a_new_goal(options)
        call.asked_goal = options["name"] or call.asked_goal
    else:
        goal_options.name_the_goal(call, options)
    if goal is None or _is_under_way(call, goal, options):
        agreed = starting.resume(call, options, here=here, ask=ask)
    else:
        agreed = starting.begin(call, starting.Request(goal), options, here=here, ask=ask)
    if not agreed:
        return starting.DECLINED
    done = sprints.approve(call.workspace, call.caller.name) if approve else ""
    if done:
        print(printable(done), file=progress.stream_for(call.json), flush=True)
    return starting.work(call, cluster, detach=detach)


def _require_no_option_of_a_new_goal(options: dict[str, Any]) -> None:
    for key, flag in goal_options.OF_A_NEW_GOAL.items():
        if options[key]:
            raise click.UsageError(f"{flag} belongs to a new goal, and no GOAL was given.", click.get_current_context())


def _is_under_way(call: Call, description: str, options: dict[str, Any]) -> bool:
    """Whether this is the command that started the present goal, typed again. Any other asks for a new goal."""
    if not has_goal(call.root, call.goal.name):
        return False
    board = Workspace(call.root, call.goal.name).board
    goal, branch = board.goal, board.config.integration_branch
    board.close()
    can_go_on = goal.status is Progress.IN_PROGRESS or bool(call.goal.name)  # A named goal is never replaced.
    spec = options["spec"]
    has_same_spec = not spec or (call.cwd / spec).resolve() == (call.root / goal.spec_ref).resolve()
    return (
        goal.description == description.strip()
        and can_go_on
        and options["integration_branch"] in (None, branch)
        and base.is_base_of(Repo(call.root), goal, options["base"])
        and options["entry_point"] in (None, goal.entry_point)
        and has_same_spec
    )
