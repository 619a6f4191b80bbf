import click

from liza.commands.call import Call, Reply
from liza.commands.verb import Section, verb
from liza.operations.health import observations
from liza.views import health_shapes


@verb("set-discovery-disposition", Section.STEER)
@click.argument("discovery_id")
@click.argument("disposition", metavar="TASK_ID|deferred|dismissed")
def command(call: Call, discovery_id: str, disposition: str) -> Reply:
    """Say what becomes of a discovery."""
    settled = observations.settle_discovery(call.workspace.board, call.caller, discovery_id, disposition)
    text = f"{discovery_id}: {settled.converted_to_task}."
    if settled.converted_to_task != disposition:
        text += " Only a person can close a serious one without new work, and will be asked before the goal ends."
    return Reply(health_shapes.discovery_shape(settled), text)
