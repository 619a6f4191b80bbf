import shlex

import click
from msgspec.structs import replace

from liza.commands.call import Call, Reply
from liza.commands.verb import TEXT, Section, verb
from liza.delivery import publishing, pull_request, shipping
from liza.delivery.forges import projects, registry
from liza.delivery.forges.base import Project
from liza.git import remotes
from liza.model.evidence import Evidence
from liza.model.goal import Progress
from liza.operations.workspace import Workspace
from liza.util import files
from liza.util.text import one_line, plural


@verb("ship", Section.RUN)
@click.option("--pr", is_flag=True, help="Push, and open or update the pull request.")
@click.option("--title", type=TEXT, help="The pull request's title.  [default: the goal's first line]")
@click.option("--base", metavar="BRANCH", help="With --pr: the branch that a new pull request is to be merged into.")
@click.option("--branch", metavar="NAME", help="The branch to make.  [default: liza/ and the goal's first words]")
@click.option("--squash", is_flag=True, help="Make it one commit.")
@click.option("--without-plans", is_flag=True, help="Leave out the documents that only planners changed.")
def command(
    call: Call, pr: bool, title: str | None, base: str | None, branch: str | None, squash: bool, without_plans: bool
) -> Reply:
    """Make a checked branch and the text of its pull request. Nothing is pushed without --pr."""
    if base and not pr:
        raise click.UsageError("--base needs --pr; without it, the base is your HEAD", click.get_current_context())
    if pr:
        call.require_certain_goal()
    workspace, by = call.workspace, call.caller.name
    title = title and one_line(title, 240)
    if not pr:
        shipment = shipping.prepare_local(workspace, branch, by, squash=squash, without_plans=without_plans)
        return _make_branch(call, shipment, title)
    chosen = publishing.choose(workspace, branch=branch, base_branch=base)
    chosen = replace(chosen, squash=squash or chosen.squash, without_plans=without_plans or chosen.without_plans)
    return _publish(call, chosen, title, base)


def _publish(call: Call, destination: publishing.Destination, title: str | None, base: str | None) -> Reply:
    workspace = call.workspace
    published = publishing.Publisher(workspace, destination, call.caller.name).publish(title)
    pull, shipment = published.pull, published.shipment
    if base and base != pull.base_branch:
        call.warnings.append(f"The pull request was already open, and its base stays {pull.base_branch}.")
    lines = [
        *_summary(workspace, shipment, published.checked),
        f"Pushed to {destination.remote}." if published.was_pushed else f"{destination.remote} had it already.",
        f"{'Opened' if published.is_new else 'Updated'} {pull.url}",
    ]
    if published.was_marked_ready:
        lines.append("The goal is complete, so it is now marked as ready for review.")
    lines.append(f"  next: {call.liza} followup --pr, once it has comments or failed checks")
    result = {"url": pull.url, "number": pull.number, "created": published.is_new, "pushed": published.was_pushed}
    return Reply(_result(workspace, shipment) | result, "\n".join(lines))


def _make_branch(call: Call, shipment: shipping.Shipment, title: str | None) -> Reply:
    workspace = call.workspace
    checked = shipping.check(workspace, shipment)
    body = workspace.state / pull_request.FILE
    files.replace(body, pull_request.text(workspace, shipment, checked))
    shipping.deliver(workspace, shipment, call.caller.name)
    shown = str(body.relative_to(call.cwd) if body.is_relative_to(call.cwd) else body)
    commands = _commands(workspace, shipment, title or pull_request.title(workspace, shipment), shown)
    lines = [
        *_summary(workspace, shipment, checked),
        f"The pull request's text is in {shown}. Nothing was pushed. To publish, use `{call.liza} ship --pr`, or:",
        *(f"  {line}" for line in commands),
    ]
    return Reply(_result(workspace, shipment) | {"commands": commands}, "\n".join(lines))


def _summary(workspace: Workspace, shipment: shipping.Shipment, checked: Evidence) -> list[str]:
    base = shipment.base_branch or "HEAD"
    lines = [f"{shipment.branch} is at {shipment.commit:.8}, on top of {base}."]
    lines.append("It passed the merge check." if checked.checks else "WARNING: NO TESTS ran on it.")
    if workspace.board.goal.status is not Progress.COMPLETED:
        lines.append("WARNING: the goal is not complete; the text says what is missing.")
    foreign = shipping.foreign_commits(workspace, shipment)
    if foreign:
        count = plural(len(foreign), "commit")
        lines.append(f"WARNING: it also carries {count} from outside this goal, which {base} lacks:")
        lines += [f"  {one_line(commit)}" for commit in foreign[:10]]
    return lines


def _result(workspace: Workspace, shipment: shipping.Shipment) -> dict[str, object]:
    return {
        "branch": shipment.branch,
        "commit": shipment.commit,
        "base": shipment.base,
        "left_out": shipment.left_out,
        "carried": shipping.foreign_commits(workspace, shipment),
        "pull_request": str(workspace.state / pull_request.FILE),
        "commands": [],
    }


def _commands(workspace: Workspace, shipment: shipping.Shipment, title: str, body_file: str) -> list[str]:
    repo = workspace.repo
    remote = remotes.for_pushing(repo, shipment.base_branch) if remotes.names(repo) else "origin"
    push = ["git", "push"]
    if shipment.branch_was and not repo.contains(shipment.commit, shipment.branch_was):
        push.append("--force-with-lease")
    push += ["-u", remote, shipment.branch]
    project = projects.from_url(repo.settings.get(f"remote.{remote}.url", "")) or Project("", "")
    forge = registry.known_by_name(project.host) or registry.FORGES[0]
    is_draft = workspace.board.goal.status is not Progress.COMPLETED
    create = forge(project).create_command(shipment.branch, shipment.base_branch, title, body_file, is_draft=is_draft)
    return [shlex.join(push), create]
