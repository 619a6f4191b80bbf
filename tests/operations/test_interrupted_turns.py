"""What follows an interrupted turn, however that turn happened to end."""

from liza.model.config import Route
from liza.model.turn import Outcome, Session, TurnResult
from liza.operations.agent import seats, turns
from liza.operations.task import claims, steering
from liza.operations.workspace import Workspace


def test_the_conversation_survives_and_the_task_pays_nothing(project):
    project.init(tasks=["a"])
    workspace, session = Workspace(project.root), Session("first")

    def begin():
        return turns.begin(workspace, "coder-1", "a", Route("claude"), seats.this_process())

    turn = begin()
    for result, resumed in [
        (TurnResult(Outcome.CANCELLED), None),  # Before the CLI had reported its session.
        (TurnResult(Outcome.CANCELLED, session=session), session),
        (TurnResult(Outcome.CANCELLED), session),  # Before the next launch.
        (TurnResult(Outcome.FINISHED, session=session), session),  # It ended by itself at that moment.
    ]:
        steering.tell(workspace, "a", "Go on", "human", to_doer=False)
        turns.end(workspace, turn.id, result)
        turn = begin()
        assert (turn.session, turn.reminder, turn.follows_interruption, turn.iteration) == (resumed, False, True, 1)

    claims.interrupt_all(workspace.board)
    turns.end(workspace, turn.id, TurnResult(Outcome.CRASHED))
    assert workspace.board.task("a").crashes == 0
