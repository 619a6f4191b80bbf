import click
from msgspec.structs import replace

from liza.cli import running
from liza.cli.pull_request_loop import PullRequestLoop
from liza.commands.call import Call, Reply
from liza.commands.verb import TEXT, Section, verb
from liza.delivery import followups, publishing
from liza.util import files
from liza.util.refusal import Refusal


@verb("followup", Section.RUN)
@click.argument("text", type=TEXT, required=False)
@click.option("--pr", is_flag=True, help="Take the work from the pull request's comments and failed checks.")
@click.option("--watch", is_flag=True, help="With --pr: go on until the pull request is merged or closed.")
@click.option(
    "--interval",
    type=click.IntRange(min=1, max=86400),
    default=60,
    show_default=True,
    metavar="SECONDS",
    help="How often --watch looks.",
)
def command(call: Call, text: str | None, pr: bool, watch: bool, interval: int) -> Reply:
    """Do more work on a goal, finished or not.

    With TEXT, that becomes one more task, and nothing is pushed. With --pr, the result is pushed and each thread
    is answered with its commit. Liza never merges. The exit codes are those of `liza run`.
    """
    if bool(text) == (pr or watch):
        raise click.UsageError("give either TEXT or --pr", click.get_current_context())
    call.require_certain_goal()
    if text:
        return _from_text(call, text)
    with files.owned(call.workspace.state / "followup.lock") as is_ours:
        if not is_ours:
            message = f"Another `{call.liza} followup --pr` is at work on this goal."
            raise Refusal(message, remedy="wait for it, or stop it.", code="race_condition")
        loop = PullRequestLoop(call)
        return loop.watch(interval) if watch else loop.once()


def _from_text(call: Call, text: str) -> Reply:
    workspace = call.workspace
    task = followups.from_text(workspace, text, call.caller.name)
    reply = running.until_done(call, workspace)
    assert isinstance(reply.result, dict)
    reply = replace(reply, result=reply.result | {"tasks": [task.id]})
    if reply.code or not publishing.DESTINATION.get(workspace.board):
        return reply
    return replace(reply, text=f"{reply.text}\nNothing was pushed. `{call.liza} ship --pr` updates the pull request.")
