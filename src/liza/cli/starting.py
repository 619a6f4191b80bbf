"""Beginning or continuing a goal, and working on it: what `liza run` and `liza do` have in common."""

from functools import partial
from typing import TYPE_CHECKING, Any

import click
from msgspec.structs import asdict, replace

from liza.board import records
from liza.checkouts.manager import CheckoutManager
from liza.cli import cluster_options, goal_options, progress, running, start_summary
from liza.commands.call import Call, Reply
from liza.git import command as git
from liza.git.repo import Repo
from liza.operations.goal import goals, settings
from liza.util.record import Record

if TYPE_CHECKING:
    from liza.remote.server import Cluster

DECLINED = Reply({"outcome": "declined"}, "Nothing was started.", 1)
_AGAIN = "Give `{liza} run` its --temporal and --exchange again, or the turns will run on this machine."


class Request(Record, frozen=True):
    """What a person asks for. The fields are those of `Goal`."""

    description: str
    single_change: bool = False
    issue: str = ""


def usable_cluster(call: Call, options: dict[str, Any]) -> "Cluster | None":
    git.require_git()
    cluster = cluster_options.take(options)
    if cluster:
        from liza.remote import coordinator

        coordinator.require_usable(cluster, Repo(call.root))
    return cluster


def begin(call: Call, request: Request, options: dict[str, Any], *, here: bool, ask: bool) -> bool:
    """Returns whether the person agreed."""
    repo = Repo(call.root, call.goal.name)
    proposal, from_files = goal_options.propose(call, request.description, options)
    goal = replace(proposal.goal, single_change=request.single_change, issue=request.issue)
    pipeline = proposal.pipeline.pipeline
    config = start_summary.with_clis(pipeline, proposal.config, here=here)
    proposal = replace(proposal, goal=goal, config=goal_options.with_model(config, pipeline, options))
    terms = start_summary.describe(
        CheckoutManager(repo), proposal.goal, pipeline, proposal.config, proposal.base_note, here=here
    )
    agreed = _agree(call, "\n".join([terms, *from_files]), ask=ask)
    if agreed:
        call.workspace = goals.begin(repo, proposal)
    return agreed


def resume(call: Call, options: dict[str, Any], *, here: bool, ask: bool) -> bool:
    """Apply the options to the goal that is there. Returns whether the person agreed."""
    workspace = call.workspace
    board = workspace.board
    before = board.config
    wanted = goal_options.configured(call, before, options | dict.fromkeys(goal_options.OF_A_NEW_GOAL))
    goal_options.require_valid(wanted, workspace.pipeline, options)
    config = start_summary.with_clis(workspace.pipeline, wanted, here=here)
    config = goal_options.with_model(config, workspace.pipeline, options)
    terms = start_summary.describe(
        workspace.checkouts, board.goal, workspace.pipeline, config, "the work so far", here=here, board=board
    )
    agreed = _agree(call, terms, ask=ask and not board.spent.turns)
    if agreed:
        changes = {key: new for key, new in asdict(config).items() if new != getattr(before, key)}
        settings.change(board, call.caller.name, **changes)
    return agreed


def _agree(call: Call, terms: str, *, ask: bool) -> bool:
    print(f"{terms}\n", file=progress.stream_for(call.json), flush=True)
    return not (ask and call.interactive) or click.confirm("Start?", default=True)


def work(call: Call, cluster: "Cluster | None", *, detach: bool) -> Reply:
    workspace = call.workspace
    records.RUN_OPTIONS.put(workspace.board, cluster_options.arguments(cluster))  # For the dashboard's `g`.
    if detach:
        return running.detached(workspace, cluster_options.arguments(cluster))
    if not cluster:
        return running.until_done(call, workspace)
    from liza.remote import coordinator

    reply = running.until_done(call, workspace, partial(coordinator.open_runner, workspace, cluster))
    return replace(reply, text=f"{reply.text}\n{_AGAIN.format(liza=call.liza)}") if reply.code else reply
