from contextlib import nullcontext
from typing import Any

import click

from liza.cli import cluster_options, goal_options, progress, starting
from liza.commands.call import Call, Reply
from liza.commands.verb import Section, verb
from liza.delivery.forges import tickets
from liza.delivery.forges.base import Ticket
from liza.git.goal_paths import GoalPaths, records_folder
from liza.git.merged import is_merged
from liza.git.repo import Repo
from liza.model.goal import Goal, Progress, title_of
from liza.operations.goal import base, catalog, naming
from liza.util import documents, files
from liza.util.refusal import Refusal
from liza.util.text import one_line, plural

_MAX_TICKET = 200_000  # Characters. A longer text is a spec.


@verb("do", Section.RUN)
@click.argument("text", required=False)
@click.option("--file", metavar="FILE", help="Read the ticket from a file, committed or not, or from - .")
@click.option("--issue", metavar="NUMBER|URL", help="Read the ticket from GitHub or GitLab.")
@goal_options.declare
@click.option("--detach", is_flag=True, help="Go on in the background, after this terminal has closed too.")
@cluster_options.declare
def command(
    call: Call, /, text: str | None, file: str | None, issue: str | None, detach: bool, **options: Any
) -> Reply:
    """Make one change, checked and reviewed, on a branch of its own.

    The ticket is TEXT, a file or an issue, and its first line is its title. The work starts from your HEAD and lands
    on liza/NAME. The same command, typed again, continues it. Exits as `liza run` does.
    """
    if sum(source is not None for source in (text, file, issue)) != 1:
        raise click.UsageError('Give one of "TEXT", --file FILE and --issue NUMBER.', click.get_current_context())
    cluster = starting.usable_cluster(call, options)
    ticket = tickets.read(Repo(call.root), issue) if issue is not None else None
    if ticket:
        request = _request(f"{ticket.title}\n\n{ticket.body}", ticket.url)
    elif file is not None:
        request = _request(documents.text(call.read(file), file))
    else:
        request = _request(text or "")
    options["entry_point"] = options["entry_point"] or "task"
    is_named = options["name"] is not None or bool(call.asked_goal)
    # Two commands that start together must not take the same name.
    with nullcontext() if is_named else files.locked(records_folder(call.root) / "naming.lock"):
        if not is_named:
            options["name"] = _name_for(Repo(call.root), request, ticket, options["base"] or "HEAD")
        goal_options.name_the_goal(call, options)
        if _has_begun(call.goal, request, options["base"]):
            note = f"This is the goal {call.goal.name}, begun earlier. To start another, give it a new --name."
            print(note, file=progress.stream_for(call.json))
            starting.resume(call, options, here=not cluster, ask=False)
        else:
            _warn_of_uncommitted_edits(call, file)
            options["auto_resume"] = options["auto_resume"] is not False
            starting.begin(call, request, options, here=not cluster, ask=False)
    return starting.work(call, cluster, detach=detach)


def _request(text: str, issue: str = "") -> starting.Request:
    ticket = text.encode(errors="replace").decode().replace("\r\n", "\n").strip()
    if not ticket:
        raise Refusal("The ticket is empty.", remedy='say what to change: liza do "TEXT"')
    if len(ticket) > _MAX_TICKET:
        raise Refusal(
            f"The ticket has {len(ticket):,} characters, and may have {_MAX_TICKET:,}.",
            remedy='commit it as a spec: liza do "TITLE" --spec FILE',
        )
    return starting.Request(ticket, single_change=True, issue=issue)


def _is_same(repo: Repo, goal: Goal, request: starting.Request, base_ref: str | None) -> bool:
    """An issue stays the same when it is edited."""
    is_same_ticket = goal.issue == request.issue if request.issue else goal.description == request.description
    return is_same_ticket and base.is_base_of(repo, goal, base_ref)


def _is_over(repo: Repo, goal: Goal, base_ref: str) -> bool:
    """Once its work has been merged, the same words ask for more: "Update the dependencies" comes every month."""
    if goal.status is not Progress.COMPLETED:
        return False
    start = repo.resolve(base_ref)
    if start is None or repo.resolve(goal.tip) is None:
        return True
    return is_merged(repo, goal.tip, into=start)


def _name_for(repo: Repo, request: starting.Request, ticket: Ticket | None, base_ref: str) -> str:
    def is_wanted(goal: Goal) -> bool:
        return _is_same(repo, goal, request, base_ref) and not _is_over(repo, goal, base_ref)

    number = f"{ticket.number}-" if ticket else ""
    name = number + naming.from_title(title_of(request.description))
    return naming.find(repo, number or name, is_wanted) or naming.free(repo, name)


def _has_begun(paths: GoalPaths, request: starting.Request, base_ref: str | None) -> bool:
    summary = catalog.summary(paths.board)
    return summary is not None and _is_same(Repo(paths.root), summary.goal, request, base_ref)


def _warn_of_uncommitted_edits(call: Call, ticket_file: str | None) -> None:
    entries = Repo(call.root).git.names("status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal")
    ticket = (call.cwd / ticket_file).resolve() if ticket_file else None
    paths = [entry[3:] for entry in entries if call.root / entry[3:] != ticket]
    if paths:
        listed = one_line(", ".join(paths), 200)
        message = f"Agents will not see your uncommitted edits ({plural(len(paths), 'path')}): {listed}"
        click.echo(f"warning: {message}", err=True)
