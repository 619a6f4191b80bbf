import click

from liza.checkouts.manager import CheckoutManager
from liza.commands.call import Call, Reply
from liza.commands.verb import Section, verb
from liza.git.repo import Repo
from liza.model.goal import Progress
from liza.operations.goal import cleanup
from liza.reports import disk_use


@verb("cleanup", Section.STEER)
@click.option("--yes", "-y", is_flag=True, help="Do not ask about an unfinished goal.")
def command(call: Call, yes: bool) -> Reply:
    """Take the goal's board and worktrees out of the project. Branches stay, and unmerged work is saved first."""
    unfinished = call.has_goal() and cleanup.require_idle_goal(call.goal)[0].status is not Progress.COMPLETED
    if unfinished and call.interactive and not (yes or click.confirm("The goal is not complete. Give it up?")):
        return Reply({"archive": None, "salvaged": [], "freed": disk_use.DiskUse()}, "Nothing was removed.", 1)
    checkouts = CheckoutManager(Repo(call.root, call.goal.name))
    before = disk_use.measure(checkouts)
    archive, saved = cleanup.clear(checkouts.repo)
    checkouts.pool.shrink()  # It stays for the project's other goals, if there are any.
    freed = before.minus(disk_use.measure(checkouts))
    lines = [f"The board and its transcripts moved to {archive}." if archive else "There was no board."]
    lines += ["The worktrees are removed.", *(f"Unmerged work is saved at {ref}." for ref in saved)]
    lines.append(f"Freed {freed.describe()}.")
    return Reply({"archive": archive and str(archive), "salvaged": saved, "freed": freed}, "\n".join(lines))
