from liza.commands.call import Call, Reply
from liza.commands.verb import Section, verb
from liza.operations.goal import checkpoints
from liza.views import shapes


@verb("sprint-checkpoint", Section.STEER)
def command(call: Call) -> Reply:
    """Hold all agents after their present turn, for a look at the work."""
    board = call.workspace.board
    checkpoints.request(board, call.caller.name)
    step = (
        f"auto-resume will pass it; `{call.liza} pause` holds." if board.config.auto_resume else f"{call.liza} resume"
    )
    digest = call.goal.state_file("sprint_summary.md")
    text = f"{board.sprint.id} is at a CHECKPOINT. Its digest is {digest}.\n  next: {step}"
    return Reply(shapes.sprint(board), text)
