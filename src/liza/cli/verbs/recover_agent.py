import click

from liza.agents.providers import catalog
from liza.commands.call import Call, Reply
from liza.commands.verb import TEXT, Section, changed_by_option, verb
from liza.operations.health import recovery
from liza.supervisor import detach


@verb("recover-agent", Section.STEER)
@click.argument("agent_id")
@click.option("--cli", help="Start it again on this CLI, in the background.")
@click.option("--force", is_flag=True, help="Even if it is alive; its turn ends and it leaves.")
@click.option("--reason", type=TEXT, default="recovered by hand", help="Why, for the log.")
@changed_by_option
def command(call: Call, agent_id: str, cli: str | None, force: bool, reason: str, changed_by: str) -> Reply:
    """Free an agent's seat and claim after a crash, and keep its work. Safe to repeat."""
    workspace = call.workspace
    role = workspace.pipeline.role_of(agent_id)
    if cli:
        cli = catalog.with_absolute_path(cli, call.cwd)
        catalog.installed(cli)
    done = recovery.agent(workspace, agent_id, changed_by, reason, force=force)
    lines = [f"{agent_id} is gone from the board. It held {', '.join(done.released) or 'no task'}."]
    lines += [f"Its work stays in the worktree, and is saved at {ref}." for ref in done.saved]
    pid = detach.start(workspace, ["agent", role, "--agent-id", agent_id, "--cli", cli]).pid if cli else None
    if pid:
        lines.append(f"It starts again as process {pid}, with its output in {call.goal.state_file(detach.LOG)}.")
    return Reply(
        {"agent_id": agent_id, "released": done.released, "salvaged": done.saved, "pid": pid}, "\n".join(lines)
    )
