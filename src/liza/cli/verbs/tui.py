import click

from liza.commands.call import Call, Reply
from liza.commands.verb import Section, verb
from liza.model.config import Mode
from liza.operations.goal import catalog, selection
from liza.operations.workspace import Workspace
from liza.util import times
from liza.util.refusal import Refusal


@verb("tui", Section.WATCH)
@click.option("--headless", is_flag=True, help="No screen: print alerts on standard error until the goal is complete.")
@click.option("--interval", default="1s", show_default=True, metavar="TIME", help="How often to read the board.")
def command(call: Call, headless: bool, interval: str) -> Reply:
    """Open the dashboard. In it, `g` runs the goal and `?` lists the keys."""
    seconds = times.parse_span(interval)
    if not seconds:
        raise click.UsageError("--interval takes a time of a second or more, as in 10s.", click.get_current_context())
    if headless:
        from liza.tui.headless import watch

        watch(call.workspace, seconds)
        return Reply({"outcome": "complete"}, "The goal is complete.")
    if not call.interactive:
        call.workspace.board.require_file()  # A missing goal is the first thing to say.
        raise Refusal("The dashboard needs a terminal.", remedy=lambda liza: f"{liza} tui --headless, or {liza} status")
    return _show(call, seconds)


def _show(call: Call, seconds: float) -> Reply:
    """With several goals, their list comes first. `o` returns to it."""
    from liza.tui.app import Dashboard
    from liza.tui.chooser import GoalChooser

    must_choose = not call.asked_goal and len(catalog.present(call.root)) > 1
    while True:
        if must_choose:
            name = GoalChooser(call.root, seconds).run()
            if name is None:
                return Reply(None)
            call.goal = selection.select(call.root, call.cwd, name)
            call.workspace = Workspace(call.root, call.goal.name)
        workspace = call.workspace
        dashboard = Dashboard(workspace, seconds)
        refusal = dashboard.run()
        if refusal:
            raise refusal
        must_choose = dashboard.wants_other_goals
        if not must_choose:
            goes_on = workspace.is_supervised() and workspace.board.config.mode is not Mode.STOPPED
            text = f"The run goes on in the background; `{call.liza} stop` ends it." if goes_on else ""
            return Reply(None, text, dashboard.return_code or 0)
