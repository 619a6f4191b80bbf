from typing import get_args

import click

from liza.commands.call import Call, Reply
from liza.commands.verb import TEXT, Section, verb
from liza.model.anomaly import Severity, Urgency
from liza.operations.health import observations
from liza.views import health_shapes


@verb("log-discovery", Section.AGENTS, operation=None)
@click.argument("description", type=TEXT)
@click.option(
    "--severity",
    type=click.Choice(get_args(Severity)),
    default="medium",
    show_default=True,
    help="How much harm it does.",
)
@click.option(
    "--urgency",
    type=click.Choice(get_args(Urgency)),
    default="deferred",
    show_default=True,
    help="An immediate one wakes the orchestrator and alerts the human.",
)
@click.option("--recommendation", type=TEXT, help="What should be done about it.")
def command(call: Call, description: str, severity: Severity, urgency: Urgency, recommendation: str | None) -> Reply:
    """Report work that you noticed and that is not your task."""
    board = call.workspace.board
    found = observations.log_discovery(board, call.caller, description, severity, urgency, recommendation or "")
    return Reply(health_shapes.discovery_shape(found), f"Logged as {found.id}. Leave it, and carry on with your task.")
