import time
from pathlib import Path

import click

from liza.agents import transcript
from liza.agents.providers import catalog
from liza.commands import formats
from liza.commands.call import Call, Reply
from liza.commands.verb import Section, verb
from liza.model.turn import Turn
from liza.operations.agent import seats
from liza.operations.workspace import Workspace
from liza.util import times
from liza.util.refusal import unknown
from liza.util.text import one_line, printable
from liza.views import shapes


@verb("logs", Section.WATCH)
@click.argument("subject", required=False, metavar="[TASK|AGENT|TURN]")
@click.option("--prompt", is_flag=True, help="What the agent was told, in place of what it did.")
@click.option("--raw", is_flag=True, help="The provider's own output.")
@click.option("--last", type=click.IntRange(min=1), metavar="N", help="Only the latest N turns.")
@click.option("--follow", "-f", is_flag=True, help="Print the latest turn as it goes, until it ends.")
def command(call: Call, subject: str | None, prompt: bool, raw: bool, last: int | None, follow: bool) -> Reply:
    """List the turns, or read the transcripts and prompts of a task, an agent or one turn."""
    workspace = call.workspace
    turns = _about(workspace, subject)
    if last:
        turns = turns[-last:]
    if not turns:
        return Reply([], f"No agent has had a turn on {subject} yet." if subject else "No agent has had a turn yet.")
    if follow and call.caller.human and not (call.json or prompt):
        _follow(workspace, turns[-1], raw)
        return Reply(None)
    listed = [_shape(workspace, turn) for turn in turns]
    if not (subject or prompt or raw):
        columns = ["turn", "task", "started", "took", "outcome"]
        rows = [[entry[column] for column in columns] for entry in listed]
        return Reply(listed, formats.table([column.upper() for column in columns], rows))
    for turn, entry in zip(turns, listed, strict=True):
        entry["text"] = "\n".join(_lines(workspace, turn, "prompt" if prompt else "transcript", raw))
    parts = [
        f"== {entry['turn']}, on {entry['task'] or 'the board'}: {entry['outcome']} ==\n{entry['text'] or '(nothing)'}"
        for entry in listed
    ]
    return Reply(listed, "\n\n".join(parts))


def _about(workspace: Workspace, subject: str | None) -> list[Turn]:
    board = workspace.board
    if subject and board.has(subject):
        return [turn for turn in board.turns(subject) if turn.owner]
    turns = [turn for turn in board.turns() if turn.owner]
    if not subject:
        return turns
    as_number = f"{subject.zfill(4)}-"
    found = [turn for turn in turns if subject in (turn.agent, turn.role, turn.id) or turn.id.startswith(as_number)]
    if not found and subject not in board.seats():
        known = {name for turn in turns for name in (turn.agent, turn.task) if name}
        raise unknown("task, agent or turn", subject, known, remedy=lambda liza: f"`{liza} logs` lists the turns.")
    return found


def _files(workspace: Workspace, turn: Turn) -> dict[str, Path]:
    return {
        "transcript": transcript.path(workspace.state, turn.id),
        "prompt": workspace.state / "agent-prompts" / f"{turn.id}.md",
    }


def _shape(workspace: Workspace, turn: Turn) -> shapes.Shape:
    return {
        "turn": turn.id,
        "agent": turn.agent,
        "task": turn.task,
        "provider": turn.provider,
        "started": times.stamp(turn.started),
        "took": times.span((turn.ended or time.time()) - turn.started),
        "outcome": _outcome(turn),
        **{
            name: str(file.relative_to(workspace.root)) if file.exists() else None
            for name, file in _files(workspace, turn).items()
        },
    }


def _outcome(turn: Turn) -> str:
    result = turn.result
    if result is None:
        return "running"
    if result.detail and result.outcome != "finished":
        return f"{result.outcome} ({one_line(result.detail, 80)})"
    return str(result.outcome)


def _lines(workspace: Workspace, turn: Turn, kind: str, raw: bool) -> list[str]:
    file = _files(workspace, turn)[kind]
    if not file.exists():
        return []
    if raw or kind == "prompt":
        return file.read_text(errors="replace").splitlines()
    return list(transcript.readable(file, catalog.provider(turn.provider), last_bytes=2 * transcript.MAX_BYTES))


def _follow(workspace: Workspace, turn: Turn, raw: bool) -> None:
    assert turn.owner
    shown = 0
    over = False
    while not over:
        over = workspace.board.turn(turn.id).ended is not None or seats.is_dead(turn.owner)
        for line in _lines(workspace, turn, "transcript", raw)[shown:]:
            click.echo(printable(line))
            shown += 1
        time.sleep(0 if over else 0.5)
