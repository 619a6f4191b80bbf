"""The circuit breaker. It halts and reports, and never repairs."""

import time

from liza.board import events, health, records
from liza.board.board import LIZA
from liza.model import breaker
from liza.model.breaker import Match
from liza.model.config import Mode
from liza.model.goal import Progress, Trigger
from liza.operations.goal import checkpoints
from liza.operations.health import setbacks
from liza.operations.workspace import Workspace
from liza.util import files
from liza.util.text import one_line
from liza.util.times import stamp
from liza.views import health_shapes


def analyze(workspace: Workspace) -> None:
    """Take in the events since the last pass, and trip if they complete a pattern. With none, it writes nothing."""
    board = workspace.board
    with board.transaction():
        seen = records.LAST_ANALYZED_EVENT.get(board) or 0
        new_events = board.events(*setbacks.EVENTS, events.AnomalyLogged, after=seen)
        if not new_events:
            return
        since = health.acknowledged(board)
        for event in new_events:
            setbacks.note(workspace, event, since)
        records.LAST_ANALYZED_EVENT.put(board, board.last_event())
        if health.open_trip(board) or board.goal.status is Progress.COMPLETED:
            return
        merge = board.latest(events.Merged)
        found = breaker.match(health.anomalies(board, after=since), merge.seq if merge else 0)
        if found:
            _trip(workspace, found)


def _trip(workspace: Workspace, found: Match) -> None:
    board, pattern = workspace.board, found.pattern
    liza = workspace.paths.liza
    remedy = pattern.remedy.format(liza=liza)
    reason = f"{pattern.name}: {found.explanation}"
    board.log(
        events.CircuitBreakerTripped(
            pattern=pattern.name,
            severity=pattern.severity,
            response=pattern.response,
            message=found.explanation,
            remedy=remedy,
            evidence=[health_shapes.anomaly_shape(item) for item in found.evidence],
        )
    )
    message = f"{reason} Last seen: {one_line(found.evidence[-1].summary, 200)} Next: {remedy}"
    board.alert(f"breaker:{board.last_event()}", "CIRCUIT BREAKER", message, urgent=True)
    files.replace(workspace.state / health.REPORT, _report(found, remedy, liza))
    if pattern.response == "HALT" and board.config.mode is not Mode.STOPPED:
        checkpoints.set_mode(board, Mode.CIRCUIT_BREAKER_TRIPPED, LIZA, pattern.name)
    if board.sprint.status is Progress.CHECKPOINT:  # One `resume` will pass both, so the human must see both.
        reason += f" Before that: {board.sprint.reason}"
    checkpoints.reach(board, Trigger.CIRCUIT_BREAKER, reason)


def _report(found: Match, remedy: str, liza: str) -> str:
    pattern = found.pattern
    effect = "All agents were halted" if pattern.response == "HALT" else "No new turn starts"
    lines = [
        f"# Circuit breaker: {pattern.name} ({pattern.severity})",
        "",
        one_line(found.explanation, 400),
        "",
        f"It tripped at {stamp(time.time())}. {effect}, and all work is kept.",
        "",
        "## Remedy",
        "",
        remedy,
        f"Agents read the integration branch, so commit any change on your own branch and `{liza} sync`.",
        f"Then `{liza} resume` and `{liza} run`. The evidence below cannot trip the breaker again.",
        "",
        "## Evidence",
        "",
    ]
    for item in found.evidence:
        lines.append(f"- {item.task or 'No task'}, {item.type} from {item.reporter}: {one_line(item.summary, 1000)}")
        lines += [f"  - {one_line(key)}: {one_line(value, 500)}" for key, value in item.details.items()]
    return "\n".join(
        [*lines, "", f"`{liza} get tasks ID` has a task's history, and `{liza} logs ID` its transcripts.", ""]
    )
