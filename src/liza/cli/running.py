"""Working on a goal from a terminal, or apart from one."""

from collections.abc import Sequence

import click

from liza.cli import end_summary, progress
from liza.commands import view_sync
from liza.commands.call import Call, Reply
from liza.landing import human_commits
from liza.model.task import Task
from liza.operations.goal import plan_edits, review_folder, sprints
from liza.operations.workspace import Workspace
from liza.supervisor import detach, main_loop
from liza.util.refusal import Refusal
from liza.util.text import printable


def until_done(call: Call, workspace: Workspace, open_runner: main_loop.OpenRunner | None = None) -> Reply:
    while True:
        with progress.shown(workspace, progress.stream_for(call.json)):
            ending = main_loop.supervise(workspace, open_runner=open_runner)
        reply = end_summary.summary(workspace, ending)
        if not (call.interactive and any(need.kind == "checkpoint" for need in ending.needs)):
            return reply
        view_sync.refresh(workspace)
        click.echo(printable(reply.text))
        if not _pass_checkpoint(workspace, call.caller.name):
            return Reply(reply.result, f"It stays at the checkpoint.\n  next: {call.liza} run", reply.code)


def _pass_checkpoint(workspace: Workspace, by: str) -> bool:
    """Ask until the person has got past it, or wants to stop."""
    while True:
        waiting = [plan.id for plan in plan_edits.waiting(workspace)]
        offered = ["continue", *(["replan"] if waiting else []), "stop"]
        answer = click.prompt(f"\n{', '.join(f'[{word[0]}]{word[1:]}' for word in offered)}").strip().lower()
        answer = {"y": "c", "yes": "c", "n": "s", "no": "s"}.get(answer, answer)
        try:
            match next((word for word in offered if answer and word.startswith(answer)), None):
                case "continue":
                    click.echo(printable(sprints.approve(workspace, by)))
                    return True
                case "replan":
                    _replan(workspace, waiting, by)
                    return True
                case "stop":
                    return False
        except Refusal as refusal:
            click.echo(printable(str(refusal)))


def _replan(workspace: Workspace, waiting: list[str], by: str) -> None:
    question = f"Edit the plan in {review_folder.folder(workspace)} and press Enter, or say what should change"
    reason = click.prompt(question, "", show_default=False)
    chosen = list(plan_edits.edited(workspace)) or waiting
    if chosen is waiting and len(waiting) > 1:
        chosen = [click.prompt("Which plan", type=click.Choice(waiting))]
    for task_id in chosen:
        click.echo(printable(replanned(*human_commits.replan(workspace, task_id, by, reason.strip()))))


def replanned(task: Task, edits: Sequence[str]) -> str:
    taken = f", from your edit of {', '.join(edits)}" if edits else ". No edit to it was found"
    return f"{task.id} will plan {task.supersedes[0]} again{taken}."


def detached(workspace: Workspace, arguments: Sequence[str] = ()) -> Reply:
    child = detach.start(workspace, ["run", *arguments])
    log = workspace.paths.state_file(detach.LOG)
    liza = workspace.paths.liza
    text = f"Running in the background as process {child.pid}, with its output in {log}.\n  next: {liza} status"
    return Reply({"pid": child.pid, "log": log, "name": workspace.paths.label}, text)
