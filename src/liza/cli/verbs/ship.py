import shlex

import click

from liza.commands.call import Call, Reply
from liza.commands.verb import Section, verb
from liza.delivery import pull_request, shipping
from liza.landing import human_commits
from liza.model.goal import Progress
from liza.operations.workspace import Workspace
from liza.util import files


@verb("ship", Section.RUN)
@click.option("--branch", metavar="NAME", help="The branch to make.  [default: liza/ and the goal's first words]")
@click.option("--squash", is_flag=True, help="Make it one commit.")
@click.option("--without-plans", is_flag=True, help="Leave out the documents that only planners changed.")
def command(call: Call, branch: str | None, squash: bool, without_plans: bool) -> Reply:
    """Make a checked branch on top of your HEAD, and the text of its pull request. Nothing is pushed."""
    workspace, by = call.workspace, call.caller.name
    shipment = shipping.prepare(workspace, branch, by, squash=squash, without_plans=without_plans)
    losses = shipping.accepted_losses(workspace, shipment)
    checked = human_commits.checked(
        workspace, shipment.base, shipment.commit, "The work on top of your HEAD", losses=losses
    )
    body = workspace.state / pull_request.FILE
    files.replace(body, pull_request.text(workspace, shipment, checked))
    shipping.deliver(workspace, shipment, by)
    complete = workspace.board.goal.status is Progress.COMPLETED
    shown = str(body.relative_to(call.cwd) if body.is_relative_to(call.cwd) else body)
    commands = _commands(workspace, shipment, shown, draft=not complete)
    lines = [
        f"{shipment.branch} is at {shipment.commit:.8}, on top of {shipment.base_branch or 'HEAD'}.",
        "It passed the merge check." if checked.checks else "WARNING: NO TESTS ran on it.",
        *([] if complete else ["WARNING: the goal is not complete; the text says what is missing."]),
        f"The pull request's text is in {shown}. Nothing was pushed. To publish:",
        *(f"  {line}" for line in commands),
    ]
    result = {
        "branch": shipment.branch,
        "commit": shipment.commit,
        "base": shipment.base,
        "left_out": shipment.left_out,
        "pull_request": str(body),
        "commands": commands,
    }
    return Reply(result, "\n".join(lines))


def _commands(workspace: Workspace, shipment: shipping.Shipment, body: str, *, draft: bool) -> list[str]:
    repo, base = workspace.repo, shipment.base_branch
    named = (repo.settings.get(key) for key in ("remote.pushdefault", f"branch.{base}.remote"))
    remotes = repo.git("remote").split()
    remote = next((name for name in (*named, "origin", *remotes) if name and name in remotes), "origin")
    rewritten = shipment.branch_was and not repo.contains(shipment.commit, shipment.branch_was)
    push = ["git", "push", *(["--force-with-lease"] if rewritten else []), "-u", remote, shipment.branch]
    create = ["gh", "pr", "create", *(["--draft"] if draft else []), *(["--base", base] if base else [])]
    create += ["--head", shipment.branch, "--title", pull_request.title(workspace), "--body-file", body]
    return [shlex.join(push), shlex.join(create)]
