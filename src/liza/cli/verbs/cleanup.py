import click

from liza.commands.call import Call, Reply
from liza.commands.verb import Section, verb
from liza.git.repo import Repo
from liza.model.goal import Progress
from liza.operations.goal import cleanup


@verb("cleanup", Section.STEER)
@click.option("--yes", "-y", is_flag=True, help="Do not ask about an unfinished goal.")
def command(call: Call, yes: bool) -> Reply:
    """Take the goal's board and worktrees out of the project. Branches stay, and unmerged work is saved first."""
    unfinished = call.has_goal() and cleanup.require_idle_goal(call.goal)[0].status is not Progress.COMPLETED
    if unfinished and call.interactive and not (yes or click.confirm("The goal is not complete. Give it up?")):
        return Reply({"archive": None, "salvaged": []}, "Nothing was removed.", 1)
    archive, saved = cleanup.clear(Repo(call.root, call.goal.name))
    lines = [f"The board and its transcripts moved to {archive}." if archive else "There was no board."]
    lines += ["The worktrees are removed.", *(f"Unmerged work is saved at {ref}." for ref in saved)]
    return Reply({"archive": archive and str(archive), "salvaged": saved}, "\n".join(lines))
