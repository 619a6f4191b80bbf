"""Answering the `liza` commands that turns send."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Coroutine
from concurrent import futures

import click

from liza.agents.providers import catalog
from liza.agents.spec import Request, Response
from liza.board import records
from liza.commands import dispatch
from liza.commands.call import Call, unreadable
from liza.commands.verb import json_option
from liza.gates.spec import CheckSpec
from liza.git.private import Work
from liza.model import repro
from liza.model.evidence import Evidence
from liza.model.task import Stage, Task
from liza.model.turn import Turn
from liza.operations.workspace import Caller, Workspace
from liza.util import storage
from liza.util.record import Record
from liza.util.refusal import Refusal


@click.group(cls=dispatch.Verbs)
@click.option("-g", "--goal", hidden=True, expose_value=False)  # A turn belongs to its own goal, whatever this says.
@json_option
def _agent_commands() -> None:
    """The commands open to agents. Your prompt says which of them your role may use."""


class _Received(Record, frozen=True):
    response: Response | None = None


def _calls_of(turn_id: str) -> records.Keyed[_Received]:
    return records.Keyed(f"calls {turn_id}", _Received)


class AgentCalls:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.board_changed = threading.Condition()
        self.closing = False
        self.run_gates: Callable[[CheckSpec], Coroutine[None, None, Evidence]] | None = None  # The runner's.
        self.loop: asyncio.AbstractEventLoop | None = None
        self.storage_fault: Refusal | None = None

    async def handle(self, turn_id: str, request_id: str, request: Request) -> Response:
        """Every agent call comes through here, and the caller is whoever the turn is."""
        self.loop = asyncio.get_running_loop()
        return await asyncio.to_thread(self._answer_once, turn_id, request_id, request)

    def forget(self, turn_id: str) -> None:
        _calls_of(turn_id).clear(self.workspace.board)

    def _answer_once(self, turn_id: str, request_id: str, request: Request) -> Response:
        """A worker repeats a call that got no answer, perhaps to a new process. So its calls are remembered."""
        board, received = self.workspace.board, _calls_of(turn_id)
        turn = board.turn(turn_id)
        if not turn.where or turn.ended is not None:
            return self._answer(turn_id, request)
        earlier = received.get(board, request_id)
        if earlier and earlier.response:
            return earlier.response
        received.put(board, request_id, _Received())
        response = self._answer(turn_id, request, repeated=earlier is not None)
        received.put(board, request_id, _Received(response))
        return response

    def _answer(self, turn_id: str, request: Request, *, repeated: bool = False) -> Response:
        board = self.workspace.board
        call = _TurnCall(self, board.turn(turn_id), request)
        call.repeated = repeated
        try:
            return Response(*dispatch.execute(_agent_commands, request.argv, call), settled=board.turn(turn_id).settled)
        except Exception as error:
            logging.getLogger(__name__).exception("liza %s failed", request.argv[:1])
            self.storage_fault = self.storage_fault or storage.write_failure_behind(error, self.workspace.state)
            refusal = Refusal(
                f"Liza itself failed: {error!r}", remedy="try once more, then end your turn.", code="internal"
            )
            return Response(*dispatch.failure(call, refusal))


class _TurnCall(Call):
    def __init__(self, calls: AgentCalls, turn: Turn, request: Request) -> None:
        super().__init__(calls.workspace.root, Caller(turn.agent, turn))
        self.root, self.goal = calls.workspace.root, calls.workspace.paths
        self._calls, self._turn, self._request = calls, turn, request
        self.added_files = request.added

    @property
    def workspace(self) -> Workspace:
        if self._turn.ended is not None:
            raise Refusal("Your turn is over.", remedy="stop working; your work is kept.", code="stale_caller")
        return self._calls.workspace

    def read(self, name: str) -> bytes:
        if name not in self._request.files:
            raise unreadable(name)
        return self._request.files[name]

    def turn_on(self, task_id: str, agent: str | None) -> Turn:
        return self._turn

    def work(self, turn: Turn) -> Work:
        if self._request.work is None:
            raise Refusal("This turn has no worktree to submit.", remedy="use `liza submit-for-review TASK` as a doer.")
        return self._request.work

    def run_gates(self, spec: CheckSpec) -> Evidence:
        calls = self._calls
        assert calls.run_gates and calls.loop
        patience = catalog.provider(self._turn.provider).shell_timeout
        deadline = time.monotonic() + (patience or float("inf"))
        running = asyncio.run_coroutine_threadsafe(calls.run_gates(spec), calls.loop)
        try:
            while not futures.wait([running], timeout=0.2).done:
                if calls.closing or calls.workspace.board.turn(self._turn.id).ended is not None:
                    raise Refusal("Your turn is over.", remedy="stop working.", code="stale_caller")
                if patience and time.monotonic() > deadline:
                    raise repro.too_slow(patience)
            return running.result()
        finally:
            running.cancel()

    def await_gates(self, turn: Turn, task: Task) -> None:
        patience = catalog.provider(turn.provider).shell_timeout
        deadline = time.monotonic() + (patience or float("inf"))
        board, changed = self._calls.workspace.board, self._calls.board_changed
        with changed:
            while board.task(task.id).stage is Stage.CHECKING and not self._calls.closing:
                if (left := deadline - time.monotonic()) <= 0:
                    return
                changed.wait(min(left, 1))
