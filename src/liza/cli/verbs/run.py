from functools import partial
from typing import Any

import click
from msgspec.structs import asdict, replace

from liza.board import records
from liza.checkouts.manager import CheckoutManager
from liza.cli import cluster_options, goal_options, progress, running, start_summary
from liza.commands.call import Call, Reply
from liza.commands.verb import Section, verb
from liza.git import command as git
from liza.git.repo import Repo
from liza.model.goal import Progress
from liza.operations.goal import goals, settings, sprints
from liza.operations.workspace import Workspace, has_goal
from liza.util.text import printable

_AGAIN = "Give `liza run` its --temporal and --exchange again, or the turns will run on this machine."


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
    git.require_git()
    if cluster := cluster_options.take(options):
        from liza.remote import coordinator

        coordinator.require_usable(cluster, Repo(call.root))
    if goal is None or _is_under_way(call, goal, options):
        agreed = _continue(call, options, repeated=goal is not None, here=not cluster)
    else:
        agreed = _begin(call, goal, options, here=not cluster)
    if not agreed:
        return Reply({"outcome": "declined"}, "Nothing was started.", 1)
    workspace = call.workspace
    records.RUN_OPTIONS.put(workspace.board, cluster_options.arguments(cluster))  # For the dashboard's `g`.
    if approve and (done := sprints.approve(workspace, call.caller.name)):
        print(printable(done), file=progress.stream_for(call.json), flush=True)
    if detach:
        return running.detached(workspace, cluster_options.arguments(cluster))
    if not cluster:
        return running.until_done(call, workspace)
    reply = running.until_done(call, workspace, partial(coordinator.open_runner, workspace, cluster))
    return replace(reply, text=f"{reply.text}\n{_AGAIN}") if reply.code else reply


def _is_under_way(call: Call, description: str, options: dict[str, Any]) -> bool:
    """Whether this is the command that started the present goal, typed again. Any other asks for a new goal."""
    if not has_goal(call.root):
        return False
    board = Workspace(call.root).board
    goal, branch = board.goal, board.config.integration_branch
    board.close()
    return (
        (goal.description, goal.status) == (description.strip(), Progress.IN_PROGRESS)
        and options["integration_branch"] in (None, branch)
        and options["entry_point"] in (None, goal.entry_point)
        and (not options["spec"] or (call.cwd / options["spec"]).resolve() == (call.root / goal.spec_ref).resolve())
    )


def _begin(call: Call, description: str, options: dict[str, Any], *, here: bool) -> bool:
    repo = Repo(call.root)
    proposal, from_files = goal_options.propose(call, description, options)
    pipeline = proposal.pipeline.pipeline
    config = start_summary.with_clis(pipeline, proposal.config, here=here)
    proposal = replace(proposal, config=goal_options.with_model(config, pipeline, options))
    terms = start_summary.describe(
        CheckoutManager(repo), proposal.goal, pipeline, proposal.config, proposal.base_note, here=here
    )
    if agreed := _agree(call, "\n".join([terms, *from_files]), ask=not options["yes"]):
        call.workspace = goals.begin(repo, proposal)
    return agreed


def _continue(call: Call, options: dict[str, Any], *, repeated: bool, here: bool) -> bool:
    if not repeated and (given := [flag for key, flag in goal_options.OF_A_NEW_GOAL.items() if options[key]]):
        raise click.UsageError(f"{given[0]} belongs to a new goal, and no GOAL was given.", click.get_current_context())
    workspace = call.workspace
    board = workspace.board
    before = board.config
    wanted = goal_options.configured(call, before, options | dict.fromkeys(goal_options.OF_A_NEW_GOAL))
    goal_options.require_valid(wanted, workspace.pipeline, options)
    config = start_summary.with_clis(workspace.pipeline, wanted, here=here)
    config = goal_options.with_model(config, workspace.pipeline, options)
    terms = start_summary.describe(
        workspace.checkouts, board.goal, workspace.pipeline, config, "the work so far", here=here
    )
    if agreed := _agree(call, terms, ask=not (options["yes"] or board.spent.turns)):
        changes = {key: new for key, new in asdict(config).items() if new != getattr(before, key)}
        settings.change(board, call.caller.name, **changes)
    return agreed


def _agree(call: Call, terms: str, *, ask: bool) -> bool:
    print(f"{terms}\n", file=progress.stream_for(call.json), flush=True)
    return not (ask and call.interactive) or click.confirm("Start?", default=True)
