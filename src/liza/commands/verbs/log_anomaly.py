import click

from liza.commands.call import Call, Reply
from liza.commands.verb import TEXT, Section, assignments, verb
from liza.model.anomaly import REPORTABLE
from liza.operations.goal import checkpoints
from liza.operations.health import breaker, observations


@verb("log-anomaly", Section.AGENTS, operation=None)
@click.argument("kind", metavar="TYPE")
@click.argument("summary", type=TEXT)
@click.option("--detail", multiple=True, type=TEXT, metavar="KEY=VALUE", help="Some types need one; see below.")
def command(call: Call, kind: str, summary: str, detail: tuple[str, ...]) -> Reply:
    """Report trouble that may lie beyond one task. Several that agree halt the run."""
    board = call.workspace.board
    with board.transaction():
        observations.log_anomaly(board, call.caller, kind, summary, assignments(detail, "--detail", "KEY=VALUE"))
        breaker.analyze(call.workspace)
    next_step = "Carry on." if checkpoints.running(board) else f"The run is on hold; `{call.liza} status` says why."
    return Reply({"type": kind}, f"Logged. {next_step}")


command.epilog = "\b\nTypes, with the detail that each needs:\n" + "\n".join(
    f"  {kind:25}{' '.join(f'{key}=…' for key in keys)}".rstrip() for kind, keys in REPORTABLE.items()
)
