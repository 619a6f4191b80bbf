import click

from liza.cli import by_hand
from liza.commands.call import Call, Reply
from liza.commands.verb import Section, changed_by_option, verb
from liza.operations.goal import human_notes


@verb("add-human-note", Section.STEER)
@click.argument("subject", metavar="TASK_ID|all")
@click.argument("text", required=False)
@click.option("--note-file", metavar="FILE", help="The note as a file, or - for standard input.")
@changed_by_option
def command(call: Call, subject: str, text: str | None, note_file: str | None, changed_by: str) -> Reply:
    """Leave a note for an open task's next turns, or else for the orchestrator."""
    if (text is None) == (note_file is None):
        raise click.UsageError("Give the note either as TEXT or with --note-file.", click.get_current_context())
    data = call.read(note_file) if note_file else (text or "").encode(errors="replace")
    note = by_hand.note_text(data)
    reader = human_notes.add(call.workspace.board, subject, note, changed_by)
    return Reply({"for": subject, "message": note}, f"Noted. {reader} will read it.")
