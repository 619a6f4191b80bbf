"""The goal's requirements on the board: storing them once, and what still keeps the goal from being complete."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from liza.board.board import Board
from liza.board.records import Single
from liza.git import streams
from liza.git.repo import Repo
from liza.model import requirements
from liza.model.requirements import Requirement, Row
from liza.model.task import DROPPED, Task
from liza.util.text import decode, one_line

_REQUIREMENTS = Single("requirements", tuple[Requirement, ...])  # A board from before there were any has none.
_WAIVED = Single("waived_requirements", dict[str, str])  # Each with the person who accepted it as unproven.
_OUTCOMES = Single("test_outcomes", dict[str, dict[str, str]])  # Of the named tests, by commit, oldest first.
_KEPT_COMMITS = 16  # More than one bisection of the merge queue checks.
_MOST_OF_A_SPEC = 4 << 20


def record(board: Board, repo: Repo) -> None:
    """Give a new goal's requirements their ids. If the goal is its own one task, they are that task's criteria."""
    goal = board.goal
    spec = goal.description
    if goal.spec_ref:
        data = streams.blob_start(repo.git, f"{goal.base_commit}:{goal.spec_ref}", _MOST_OF_A_SPEC)
        spec = decode(data, errors="replace")
    from liza.model import spec_requirements  # Slow to load, and a spec is read only once.

    found = spec_requirements.find(spec)
    if not found:
        return
    with board.transaction():
        _REQUIREMENTS.put(board, found)
        criteria = tuple(f"{requirement.id}: {requirement.text}" for requirement in found)
        for task in board.tasks():
            board.save(replace(task, criteria=criteria, covers=tuple(requirement.id for requirement in found)))


def known(board: Board) -> tuple[Requirement, ...]:
    return _REQUIREMENTS.get(board) or ()


def covered(board: Board, ids: Sequence[str]) -> tuple[str, ...]:
    """What a task's `covers` is stored as. In a goal without requirements it means nothing, and is dropped."""
    listed = known(board) if ids else ()
    return requirements.as_spelled(ids, listed) if listed else ()


def rows(board: Board) -> list[Row]:
    listed = known(board)
    if not listed:
        return []
    outcomes = (_OUTCOMES.get(board) or {}).get(board.goal.tip, {})
    waived = _WAIVED.get(board) or {}
    table = []
    for row in requirements.rows(listed, board.tasks(), outcomes):
        if row.id in waived and not row.is_settled:
            table.append(replace(row, reason="Accepted without proof at a checkpoint.", accepted_by=(waived[row.id],)))
        else:
            table.append(row)
    return table


def not_handed_on(board: Board, task: Task) -> tuple[Row, ...]:
    """The requirements that no entry of the task's output covers."""
    handed_on = {name for entry in task.output for name in entry.covers}
    return tuple(row for row in rows(board) if row.id not in handed_on)


def left_out_by(board: Board, plan: Task) -> tuple[Row, ...]:
    """What the plan was given and does not hand on. A first plan is given all that has no owner, test or reason."""
    table = not_handed_on(board, plan)
    if plan.covers or plan.parent_tasks:
        return tuple(row for row in table if row.id in plan.covers)
    return tuple(row for row in table if not (row.tasks or row.tests or row.accepted_by))


def named_tests(board: Board) -> tuple[str, ...]:
    """Those whose result the table needs, now or once their tasks have landed."""
    if not known(board):
        return ()
    proofs = [proof for task in board.tasks() if task.stage not in DROPPED for proof in task.evidence.proofs]
    return tuple(sorted({test for proof in proofs for test in proof.tests}))


def record_outcomes(board: Board, commit: str, outcomes: Mapping[str, str]) -> None:
    with board.transaction():
        stored = _OUTCOMES.get(board) or {}
        stored[commit] = stored.pop(commit, {}) | dict(outcomes)
        kept = {board.goal.tip, *list(stored)[-_KEPT_COMMITS:]}
        _OUTCOMES.put(board, {name: found for name, found in stored.items() if name in kept})


def why_incomplete(board: Board) -> str:
    """Empty if every requirement has passing tests or an accepted reason."""
    unsettled = [f"{row.id} ({row.result})" for row in rows(board) if not row.is_settled]
    if not unsettled:
        return ""
    liza = board.paths.liza
    return (
        f"These requirements have neither a passing test nor an accepted reason: {one_line(', '.join(unsettled), 400)}."
        f" See `{liza} get requirements`. Add a task with `{liza} add-task --covers ID`, or accept them as they are."
    )


def waive(board: Board, by: str) -> None:
    """A person accepts what is unsettled."""
    with board.transaction():
        waived = _WAIVED.get(board) or {}
        for row in rows(board):
            if not row.is_settled:
                waived[row.id] = by
        _WAIVED.put(board, waived)
