from liza.board import pipeline_hold
from liza.commands.call import Call, Reply
from liza.commands.verb import Section, changed_by_option, verb
from liza.operations.goal import checkpoints, settings, sprints
from liza.views import shapes


@verb("resume", Section.STEER)
@changed_by_option
def command(call: Call, changed_by: str) -> Reply:
    """Lift a pause, or take one step past a checkpoint."""
    workspace = call.workspace
    text = sprints.resume(workspace, changed_by)
    confirmed = settings.confirm(workspace.board, changed_by)
    if confirmed:
        text += f"\nYour edit of {', '.join(confirmed)} is now in force."
    if pipeline_hold.confirm(workspace.board, supervised=workspace.is_supervised()):
        outdated = pipeline_hold.warning(workspace.board)
        workspace.warnings[:] = [line for line in workspace.warnings if line != outdated]
        text += f"\nYour edit of {pipeline_hold.FILE} is confirmed."
    if checkpoints.running(workspace.board) and not workspace.is_supervised():
        text += f"\n  next: {call.liza} run"
    return Reply({"mode": workspace.board.config.mode, "sprint": shapes.sprint(workspace.board)}, text)
