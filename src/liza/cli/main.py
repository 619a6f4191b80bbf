"""`liza` at a terminal."""

import io
import os
import sys
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import click

from liza.commands import dispatch, view_sync
from liza.commands.call import INTERRUPTED, Call, Reply
from liza.commands.verb import json_option
from liza.model.task import Task
from liza.model.turn import Turn
from liza.operations.workspace import Workspace
from liza.util.refusal import Refusal
from liza.util.text import printable

if TYPE_CHECKING:
    from liza.git.private import Work

COMPLETING = "_LIZA_COMPLETE"


class _AllVerbs(dispatch.Verbs):
    packages = ("liza.commands.verbs", "liza.cli.verbs")
    everyday = (
        *("check", "do", "run", "ship", "followup"),
        *("ls", "status", "tui", "tell", "stop"),
        *("init", "doctor", "demo"),
    )

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # Click would take the command that follows a bare --check-update for its value.
        if "--check-update" in args:
            at = args.index("--check-update")
            if args[at + 1 : at + 2] not in (["true"], ["false"]) and not self._modules().keys() & args[:at]:
                args[at] += "=true"
        return super().parse_args(ctx, args)


@click.group(cls=_AllVerbs, invoke_without_command=True)
@click.option("-C", "--project-root", type=click.Path(exists=True, file_okay=False), help="Act as if started there.")
@click.option("-g", "--goal", metavar="NAME", envvar="LIZA_GOAL", help="Act on that goal.  [default: $LIZA_GOAL]")
@click.option("--check-update", type=bool, metavar="[=false]", help="Look for a newer Liza, now and daily. Saved.")
@click.option("--update-channel", type=click.Choice(["stable", "main"]), help="Releases, or every commit. Saved.")
@click.option("--version", is_flag=True, help="Print the version.")
@click.option("--refusal-file", type=click.Path(path_type=Path), hidden=True, help="For the dashboard.")
@json_option
@click.pass_obj
def liza(
    call: Call,
    project_root: str | None,
    goal: str | None,
    check_update: bool | None,
    update_channel: str | None,
    version: bool,
    refusal_file: Path | None,
) -> Reply | None:
    """Hand a goal to coding agents, and come back to reviewed, tested, merged code.

    Start with `liza demo`, or in your own repository with `liza check` and `liza do "TEXT"`. To pair with one agent
    instead, use `liza init`.
    """
    call.asked_goal = goal
    call.refusal_file = refusal_file
    if project_root:
        os.chdir(project_root)
        call.cwd = Path.cwd()
    context = click.get_current_context()
    saving = check_update is not None or update_channel
    if context.invoked_subcommand and not (saving or call.interactive):
        return None
    from liza.install import updates

    saved = updates.save(check_update, update_channel) if saving else None
    if context.invoked_subcommand:
        notice = call.interactive and updates.daily_notice()
        if notice:
            print(printable(notice), file=sys.stderr)
        return None
    if version:
        return Reply({"version": updates.version()}, f"liza {updates.version()}")
    if saved is None:
        raise click.UsageError("Missing command.", context)
    return Reply(saved, updates.describe(saved, check=bool(check_update)))


class PersonsCall(Call):
    @cached_property
    def workspace(self) -> Workspace:
        workspace = Workspace(self.root, self.goal.name)
        view_sync.read_edits(workspace)
        _warn(workspace)
        return workspace

    def work(self, turn: Turn) -> "Work":
        workspace = self.workspace
        checkout = workspace.checkouts.worktree(turn.task or "", workspace.board.config, tip=workspace.board.goal.tip)
        checkout.private.publish(workspace.checkouts.work_ref(turn.task or ""))
        return checkout.private.work()

    def await_gates(self, turn: Turn, task: Task) -> None:
        from liza.landing import checks

        checks.check_now(self.workspace, task)


def main(argv: list[str]) -> int:
    instruction = os.environ.get(COMPLETING)
    if instruction:
        from click.shell_completion import shell_complete

        return shell_complete(liza, {}, "liza", COMPLETING, instruction)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # The locale may be ASCII.
    call = PersonsCall(Path())
    call.json = "--json" in argv
    try:
        call.cwd = _current_folder()
        code, out, err = dispatch.execute(liza, argv, call)
        if "workspace" in vars(call):
            _refresh_views(call)
    except (KeyboardInterrupt, click.Abort):
        return INTERRUPTED
    except Exception as error:
        code, out, err = dispatch.failure(call, _unexpected(error))
    try:
        sys.stdout.write(out)
        sys.stdout.flush()
    except BrokenPipeError:  # As with `| head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.stderr.write(err)
    return code


def _current_folder() -> Path:
    try:
        return Path.cwd()
    except FileNotFoundError:  # As in a worktree that has been cleaned up.
        raise Refusal("The current folder has been removed.", remedy="cd to the project.", code="not_found") from None


def _refresh_views(call: Call) -> None:
    try:
        view_sync.refresh(call.workspace)
        _warn(call.workspace)
    except Refusal:
        return  # The command has reported the same trouble, or did not depend on it.
    except OSError as error:
        print(f"warning: {call.goal.relative_state}/state.yaml could not be updated: {error}", file=sys.stderr)


def _warn(workspace: Workspace) -> None:
    while workspace.warnings:
        print(f"warning: {printable(workspace.warnings.pop(0))}", file=sys.stderr)


def _unexpected(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, OSError):
        return Refusal(str(error), remedy="correct that, then repeat the command.", code="filesystem")
    import tempfile
    import traceback

    with tempfile.NamedTemporaryFile("w", prefix="liza-bug-", suffix=".log", delete=False) as log:
        traceback.print_exception(error, file=log)
    return Refusal(f"Liza itself failed: {error!r}", remedy=f"please report it, with {log.name}.", code="internal")
