"""What a scan is told, so that it does not begin from nothing or find again what is settled."""

from collections.abc import Iterator

from liza.board import events, health, records
from liza.board.board import Board
from liza.model.anomaly import DISMISSED
from liza.model.pipeline import Pipeline
from liza.model.task import DELIVERED, Stage, Task
from liza.reports import review_evidence
from liza.util.text import one_line

_WIDTH = 300


def suite_result(board: Board) -> str:
    last = records.LAST_PASS.get(board)
    if last is None or last.commit != board.goal.tip:
        return "Liza has no result of the tests on this commit."
    return f"Liza ran these on this very commit, so you need not:\n{review_evidence.checks(last.checks)}"


def earlier_scans(board: Board, pipeline: Pipeline, current: Task) -> str:
    """The latest first, since a long list is cut at its end."""
    lines: list[str] = []
    for task in reversed(board.tasks(DELIVERED)):
        if pipeline.is_scan(task.role_pair) and task.id != current.id:
            lines += _outcome(board, task)
    dismissed = (found for found in health.discoveries(board).values() if found.converted_to_task == DISMISSED)
    lines += [f"- Dismissed, so do not raise it again: {one_line(found.description, _WIDTH)}" for found in dismissed]
    return "\n".join(lines)


def _outcome(board: Board, scan: Task) -> Iterator[str]:
    fixes = board.children(scan.id)
    yield f"- {scan.id} led to {'these fixes:' if fixes else 'no fix.'}"
    for fix in fixes:
        yield f"  - {fix.id} {_status_in_words(fix)}: {one_line(fix.description, _WIDTH)}"
    for found in health.discoveries(board).values():
        if found.source == "scan" and found.during == scan.id:
            yield f"  - A lesser finding became {found.id}."
    for event in board.history(scan.id):
        reason = event.read(events.Approved).reason if event.is_a(events.Approved) else ""
        if reason:
            yield f"  - Its reviewer said: {one_line(reason, 3 * _WIDTH)}"


def _status_in_words(fix: Task) -> str:
    if fix.stage in DELIVERED:
        return "was reviewed and has landed"
    if fix.stage is Stage.SUPERSEDED and fix.superseded_by:
        return f"was replaced by {', '.join(fix.superseded_by)}"
    return "was not done"


def decisions(board: Board) -> str:
    """The answers that the goal's finished tasks were given."""
    return "\n".join(
        f"- {task.id}: {one_line(decision, 3 * _WIDTH)}"
        for task in board.tasks(DELIVERED)
        for decision in task.decisions
    )
