"""Reading trouble from the engine's own events, so that the breaker does not depend on agents' reports."""

from collections.abc import Iterable

from liza.board import events, health
from liza.board.board import LIZA, Board
from liza.board.events import Event
from liza.model import anomaly
from liza.model.anomaly import Setback
from liza.model.task import LIVE, Stage, Task
from liza.operations.workspace import Workspace
from liza.util.text import plural
from liza.views import shapes

SETBACKS = (events.TurnFailed, events.SubmissionRefused, events.Rejected, events.IntegrationFailed)
EVENTS = (*SETBACKS, events.Blocked)

_MARGIN = 2  # Rounds left when a task's limit is announced.
_WORDS = {
    anomaly.CRASHES: "failed turn",
    anomaly.REFUSALS: "refusal",
    anomaly.FAILING_TEST: "failure",
    anomaly.REJECTIONS: "rejection",
    anomaly.PLAN_REJECTIONS: "rejection",
    anomaly.FAILED_MERGES: "failed merge",
}
_LOOP_ALERTS = {
    anomaly.REFUSALS: "REFUSAL LOOP",
    anomaly.REJECTIONS: "REVIEW LOOP",
    anomaly.FAILED_MERGES: "INTEGRATION FAILED",
}


def note(workspace: Workspace, event: Event, since: int) -> None:
    """Record the anomalies and alerts that one event gives rise to, counting only what came after `since`."""
    if not event.task or event.seq <= since:
        return
    board = workspace.board
    task = board.task(event.task)
    history = board.history(event.task)
    pair = workspace.pipeline.pair(task.role_pair)
    planning = not pair.writes_code and not pair.starts_when
    is_block = event.is_a(events.Blocked)
    recent = [earlier for earlier in history if since < earlier.seq <= event.seq]
    # A submission that passed is a step too: what failed before it is not why the task was blocked.
    past = [earlier for earlier in recent if earlier.is_a(*SETBACKS, events.SubmittedForReview)]
    steps = [_setbacks(step, planning) for step in past]
    found = anomaly.given_up_on(steps) if is_block else anomaly.repeated(steps)
    for setback in found:
        count = sum(setback in step for step in steps)
        _record(board, task, setback, count, last=past[-1])
    if not is_block:
        _warn_of_limits(board, task)
    elif len(task.lineage) >= anomaly.REPLACEMENTS and _is_first_block(event, history):
        summary = f"{' -> '.join(task.lineage)} -> {task.id}, which is blocked: {shapes.summary_line(event)}"
        health.log(board, LIZA, task.id, anomaly.REBLOCKED, summary, {})


def _is_first_block(event: Event, history: list[Event]) -> bool:
    return event == next(earlier for earlier in history if earlier.is_a(events.Blocked))


def _record(board: Board, task: Task, setback: Setback, count: int, *, last: Event) -> None:
    what = plural(count, _WORDS[setback.type])
    details = {}
    if setback.cause:
        what += f" ({setback.cause})"
        details["cause"] = setback.cause
    summary = f"{what}. The last: {shapes.summary_line(last)}"
    health.log(board, LIZA, task.id, setback.type, summary, details)
    category = _LOOP_ALERTS.get(setback.type)
    if category and task.stage is not Stage.BLOCKED:
        board.alert(f"{setback.type}:{task.id}", category, f"{task.id}: {summary}", task=task.id)


def _setbacks(event: Event, planning: bool) -> list[Setback]:
    if event.is_a(events.TurnFailed):
        return [Setback(anomaly.CRASHES)]
    if event.is_a(events.Rejected):
        return [Setback(anomaly.PLAN_REJECTIONS if planning else anomaly.REJECTIONS)]
    if event.is_a(events.IntegrationFailed):
        return [*_failing_tests(event.read(events.IntegrationFailed).tests), Setback(anomaly.FAILED_MERGES)]
    if event.is_a(events.SubmissionRefused):
        findings = event.read(events.SubmissionRefused).findings
        refusals = [Setback(anomaly.REFUSALS, kind) for kind in sorted({finding.kind for finding in findings})]
        return [*_failing_tests(test for finding in findings for test in finding.tests), *refusals]
    return []


def _failing_tests(tests: Iterable[str]) -> list[Setback]:
    return [Setback(anomaly.FAILING_TEST, test) for test in sorted(set(tests))]


def _warn_of_limits(board: Board, task: Task) -> None:
    used = {"max_review_cycles": task.review_cycles_current, "max_coder_iterations": task.iteration}
    for key, count in used.items():
        cap = getattr(board.config, key)
        if task.stage in LIVE and task.stage is not Stage.BLOCKED and max(2, cap - _MARGIN) <= count < cap:
            message = f"{task.id} has used {count} of {key} = {cap}, and will be blocked at the limit."
            board.alert(f"{key}:{task.id}:{task.blocks}", "APPROACHING LIMIT", message, task=task.id)
