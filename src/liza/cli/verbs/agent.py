from contextlib import nullcontext

import click

from liza.agents.providers import catalog
from liza.cli import end_summary, goal_options, progress
from liza.commands.call import Call, Reply
from liza.commands.verb import Section, verb
from liza.execution import sandbox
from liza.git import command as git
from liza.model import routing
from liza.model.config import Route
from liza.operations.agent import seats
from liza.supervisor import main_loop
from liza.supervisor.ending import End
from liza.supervisor.staffing import FixedSeat
from liza.util.refusal import Refusal


@verb("agent", Section.RUN)
@click.argument("role")
@click.option("--cli", help="The CLI that takes the turns.  [default: the one configured for the role]")
@click.option("--model", help="The model that it uses.")
@click.option("--agent-id", envvar="LIZA_AGENT_ID", help="The seat's name.  [default: the lowest free ROLE-N]")
@click.option("--interactive", "-i", is_flag=True, help="Open the CLI's own screen for each turn.")
@click.option("--no-log", is_flag=True, help="Keep no transcripts or prompts.")
def command(
    call: Call, role: str, cli: str | None, model: str | None, agent_id: str | None, interactive: bool, no_log: bool
) -> Reply:
    """Hold one seat in this terminal, and take that role's work as it comes."""
    git.require_git()
    workspace = call.workspace
    workspace.pipeline.role(role)
    config = workspace.board.config
    configured = routing.first_choice(workspace.pipeline, config, role).cli
    usual = routing.first_choice(workspace.pipeline, goal_options.configured(call, config, {}), role).cli
    if cli:
        cli = catalog.with_absolute_path(cli, call.cwd)
    elif not configured or usual != configured:  # Otherwise the seat follows the board's settings as they change.
        cli = usual or catalog.first_installed()
    provider = catalog.installed(cli or configured or "").name
    if interactive:
        _require_screens(call, [provider, *config.fallback_clis])
    confined = sandbox.is_active(config)
    agent = seats.register(workspace, role, agent_id, provider, seats.this_process())
    stream = progress.stream_for(call.json)
    print(f"{agent} is ready, on {provider}, with the sandbox {'on' if confined else 'off'}.", file=stream, flush=True)
    with nullcontext() if interactive else progress.shown(workspace, stream):
        ending = main_loop.supervise(
            workspace, fixed_seat=FixedSeat(agent, role, Route(cli, model), interactive), log=not no_log
        )
    why = {
        End.COMPLETE: "the goal is complete",
        End.IDLE: "it had no work for too long, or its seat was taken away",
        End.INTERRUPTED: "it was interrupted; its work is kept",
        End.NEEDS_HUMAN: "you are needed",
    }[ending.end]
    failed = any(need.kind in ("base", "login", "launch") for need in ending.needs)
    text = "\n".join([f"{agent} has left: {why}.", *map(end_summary.describe_need, ending.needs)])
    return Reply({"agent_id": agent, "outcome": ending.end.name.lower(), "needs": ending.needs}, text, int(failed))


def _require_screens(call: Call, clis: list[str]) -> None:
    if not call.interactive:
        raise Refusal("-i needs a terminal.", remedy="run it in one, or leave out -i.")
    for name in clis:
        if not catalog.provider(name).interactive:
            raise Refusal(f"Liza knows no interactive mode of {name}.", remedy="leave out -i, or use another CLI.")
