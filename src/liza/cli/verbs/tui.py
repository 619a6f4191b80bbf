import click

from liza.commands.call import Call, Reply
from liza.commands.verb import Section, verb
from liza.model.config import Mode
from liza.util import times
from liza.util.refusal import Refusal


@verb("tui", Section.WATCH)
@click.option("--headless", is_flag=True, help="No screen: print alerts on standard error until the goal is complete.")
@click.option("--interval", default="1s", show_default=True, metavar="TIME", help="How often to read the board.")
def command(call: Call, headless: bool, interval: str) -> Reply:
    """Open the dashboard. In it, `g` runs the goal and `?` lists the keys."""
    if not (seconds := times.parse_span(interval)):
        raise click.UsageError("--interval takes a time of a second or more, as in 10s.", click.get_current_context())
    workspace = call.workspace
    if headless:
        from liza.tui.headless import watch

        watch(workspace, seconds)
        return Reply({"outcome": "complete"}, "The goal is complete.")
    if not call.interactive:
        raise Refusal("The dashboard needs a terminal.", remedy="liza tui --headless, or liza status")
    from liza.tui.app import Dashboard

    dashboard = Dashboard(workspace, seconds)
    if refusal := dashboard.run():
        raise refusal
    goes_on = workspace.is_supervised() and workspace.board.config.mode is not Mode.STOPPED
    text = "The run goes on in the background; `liza stop` ends it." if goes_on else ""
    return Reply(None, text, dashboard.return_code or 0)
