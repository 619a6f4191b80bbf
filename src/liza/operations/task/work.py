"""What doers and reviewers do to the task that they hold."""

import shlex
import time
from collections.abc import Mapping, Sequence

from msgspec.structs import asdict, replace

from liza.board import events
from liza.board.board import LIZA, Board
from liza.git import nested
from liza.git.private import Work
from liza.model import evidence as findings
from liza.model import graph, lifecycle, review, scans
from liza.model.evidence import Evidence, Finding, Strength
from liza.model.task import Checkpoint, Handoff, Stage, Submission, Subtask, Task
from liza.model.turn import Turn
from liza.operations.goal import requirements
from liza.operations.health import known_issues
from liza.operations.task import allocation, tasks
from liza.operations.workspace import Workspace
from liza.util.refusal import Refusal
from liza.util.text import one_line


def write_checkpoint(workspace: Workspace, turn: Turn, task_id: str, checkpoint: Checkpoint) -> Task:
    board = workspace.board
    with board.transaction():
        task = lifecycle.write_checkpoint(board.task(task_id), turn, checkpoint)
        return board.save(task, events.PreExecutionCheckpoint(**asdict(checkpoint)), turn.agent)


def set_output(workspace: Workspace, turn: Turn, task_id: str, output: Sequence[Subtask]) -> Task:
    board = workspace.board
    graph.require_valid_output(output)
    with board.transaction():
        output = [replace(entry, covers=requirements.covered(board, entry.covers)) for entry in output]
        task = lifecycle.set_output(board.task(task_id), turn, output)
        allocation.require_possible(workspace, task)
        _require_known_dependencies(board, output)
        known_issues.require_listed(board, output)
        return board.save(task, events.TaskOutputSet(entries=len(output)), turn.agent)


def _require_known_dependencies(board: Board, output: Sequence[Subtask]) -> None:
    entry_of = {name: index for index, entry in enumerate(output) for name in entry.task_depends_on}
    for name, index in entry_of.items():
        try:
            tasks.require_dependable(board, name)
        except Refusal as refusal:
            field = f"[{index}].task_depends_on"
            first = refusal.remedy_for(board.paths.liza)
            remedy = f"{first} For a sibling, put its index in `depends_on`. Nothing was stored."
            raise Refusal(f"`{field}`: {refusal.message}", remedy=remedy, details={"field": field}) from None


def submit(
    workspace: Workspace,
    turn: Turn,
    task_id: str,
    work: Work,
    explanations: Mapping[str, str],
    contests: Mapping[int, str],
    proves: Sequence[tuple[str, str]] = (),
    *,
    caveats: Sequence[str] = (),
) -> Task:
    """Record a submission for the gates. What needs no checkout to refuse is refused here."""
    board = workspace.board
    base = workspace.repo.merge_base(board.goal.tip, work.commit)
    if base is None:
        raise Refusal(
            "Your commit shares no history with the integration branch.",
            remedy=f"redo the work on top of {board.config.integration_branch}.",
        )
    workspace.repo.kept.add(work.commit)
    left_out = _files_left_out(workspace, base, work)
    with board.transaction():
        task = board.task(task_id)
        excused = {"no-red-test": task.checkpoint.tdd_not_required} if task.checkpoint else {}
        submission = Submission(
            turn.id,
            work.commit,
            base,
            explanations=excused | dict(explanations),
            proves=_named_tests(workspace, task, proves),
            caveats=_caveats(task, caveats),
        )
        task = lifecycle.submit(task, turn, submission, contests)
        task = board.save(task, events.SubmissionReceived(commit=work.commit, contested=list(contests)), turn.agent)
        faults = (*_formal_faults(workspace, task, work, turn), *left_out)
        if faults:
            return conclude_checks(workspace, task, Evidence(faults))
        return task


def _caveats(task: Task, given: Sequence[str]) -> tuple[str, ...]:
    """Submitting again to answer the gates keeps them. After a review, what still holds must be said again."""
    earlier = task.submission
    if given or not earlier or earlier.commit == task.review_commit:
        return tuple(given)
    return earlier.caveats


def _named_tests(workspace: Workspace, task: Task, proves: Sequence[tuple[str, str]]) -> dict[str, tuple[str, ...]]:
    """Those of the last submission stand, unless others are named for the same criterion or requirement."""
    named: dict[str, tuple[str, ...]] = {}
    for typed, test in proves:
        subject = _subject(workspace, task, typed)
        named[subject] = (*named.get(subject, ()), test)
    earlier = task.submission.proves if task.submission else {}
    return earlier | named


def _subject(workspace: Workspace, task: Task, typed: str) -> str:
    """A scan names tests for requirements, and a task that writes code for its criteria."""
    pair = workspace.pipeline.pair(task.role_pair)
    if pair.starts_when and requirements.known(workspace.board):
        return requirements.covered(workspace.board, [typed])[0]
    count = len(task.criteria) if pair.writes_code else 0
    if typed not in map(str, range(1, count + 1)):
        raise Refusal(
            f"{task.id} has no criterion {one_line(typed, 60)} to prove.",
            remedy=f"use --proves N=TEST with N from 1 to {count}." if count else "leave out --proves.",
        )
    return typed


def _files_left_out(workspace: Workspace, base: str, work: Work) -> list[Finding]:
    """Folders that the commit holds only as the id of a commit that nobody else can fetch."""
    changed = nested.changed_gitlinks(workspace.repo, base, work.commit)
    undeclared = nested.undeclared(workspace.repo, work.commit, changed)
    faults = []
    for path in changed:
        quoted = shlex.quote(f"./{path}")
        if path in undeclared:
            detail = f"{path} is a git repository of its own, so your commit has none of its files."
            remedy = f"git rm -q --cached {quoted} && rm -rf {quoted}/.git && git add {quoted}, and commit."
        elif path in work.unpublished:
            detail = f"The submodule {path} is at a commit that exists only in your worktree."
            remedy = (
                "put it back at a commit that its remote has, and commit that. If the task needs this change,"
                " mark the task blocked: a person must publish it in the submodule's own repository."
            )
        else:
            continue
        faults.append(Finding("dirty-worktree", Strength.REFUSE, detail, remedy))
    return faults


def _formal_faults(workspace: Workspace, task: Task, work: Work, turn: Turn) -> tuple[Finding, ...]:
    faults = []
    if not task.checkpoint and turn.owner:  # A person who works by hand owes none.
        remedy = f"liza write-checkpoint {task.id} --intent TEXT --validation-plan TEXT"
        faults.append(Finding("no-checkpoint", Strength.REFUSE, "There is no checkpoint for this task.", remedy))
    if work.loose:
        detail = f"These are not committed: {', '.join(work.loose[:20])}"
        faults.append(Finding("dirty-worktree", Strength.REFUSE, detail, "commit, delete or git-ignore each."))
    fans_out = any(step.cardinality == "per-subtask" for step in workspace.pipeline.leaving(task.role_pair))
    if fans_out and not task.output and not workspace.pipeline.pair(task.role_pair).may_find_nothing:
        detail = "The next tasks are made from this task's output, and it has none."
        liza = "liza" if turn.owner else workspace.paths.liza  # An agent needs no `-g`.
        faults.append(Finding("no-output", Strength.REFUSE, detail, f"{liza} set-task-output {task.id} --output FILE"))
    return tuple(faults)


def conclude_checks(workspace: Workspace, checked: Task, evidence: Evidence) -> Task:
    """Take in what the gates found, unless the task has moved on since they began."""
    board = workspace.board
    evidence = _with_earlier_acceptances(workspace, checked, evidence)
    with board.transaction():
        before = board.task(checked.id)
        if before.stage is not Stage.CHECKING or before.submission != checked.submission:
            return before
        assert before.submission
        task = lifecycle.conclude_checks(before, evidence, board.config)
        agent = board.turn(before.submission.turn).agent
        commit = before.submission.commit
        blockers = findings.blocking(task.evidence.findings)
        if blockers:
            kinds = ", ".join(dict.fromkeys(finding.kind for finding in blockers))
            return save(board, task, events.SubmissionRefused(commit=commit, reason=kinds, findings=blockers), agent)
        if before.turn:
            mark_settled(board, before.turn)
        return board.save(task, events.SubmittedForReview(commit, review.shown_fixed(task.objections)), agent)


def _with_earlier_acceptances(workspace: Workspace, task: Task, evidence: Evidence) -> Evidence:
    has_accepted = any(finding.accepted_by for finding in task.evidence.findings)
    needs_answer = any(finding.strength is Strength.ANSWER for finding in evidence.findings)
    if not (has_accepted and needs_answer and task.submission and task.review_commit):
        return evidence
    changed = workspace.repo.changed(task.review_commit, task.submission.commit)
    quorum = workspace.pipeline.pair(task.role_pair).review_policy.quorum
    return review.with_earlier_acceptances(evidence, task.evidence, changed, quorum)


def stop_waiting(workspace: Workspace, turn: Turn, task_id: str) -> Task:
    """Let the turn end while its submission is at the gates; a refusal will then come back as rework."""
    board = workspace.board
    with board.transaction():
        task = board.task(task_id)
        if task.stage is Stage.CHECKING and task.turn == turn.id:
            mark_settled(board, turn.id)
            return board.save(lifecycle.release(task))
        return task


def judge(
    workspace: Workspace, turn: Turn, task_id: str, verdict: review.Verdict, amendments: scans.Amendments | None = None
) -> Task:
    board = workspace.board
    with board.transaction():
        before = board.task(task_id)
        if amendments:
            known_issues.require_listed(board, amendments.added)
            output = scans.amended(before.output, amendments)
            verdict = replace(verdict, reason=f"{verdict.reason}\n{amendments.describe(before.output)}".strip())
            before = replace(before, output=output)
        quorum = workspace.pipeline.pair(before.role_pair).review_policy.quorum
        task = lifecycle.judge(before, turn, verdict, quorum=quorum, config=board.config, now=time.time())
        mark_settled(board, turn.id)
        raised = task.objections[len(before.objections) :]
        kind = events.Approved if verdict.approves else events.Rejected
        event = kind(
            commit=turn.commit,
            reason=verdict.reason or "; ".join(objection.text for objection in raised),
            objections=[objection.number for objection in raised],
            rulings=verdict.rulings,
            accepted=sorted({found.kind for found in task.evidence.findings if turn.agent in found.accepted_by}),
        )
        if isinstance(event, events.Rejected):
            event = replace(event, repros=[repro.command for repro in verdict.repros.values()])
        return save(board, task, event, turn.agent)


def block(
    workspace: Workspace, turn: Turn, task_id: str, reason: str, questions: Sequence[str], *, asks_human: bool
) -> Task:
    board = workspace.board
    with board.transaction():
        task = board.task(task_id)
        lifecycle.require_claim(task, turn, [Stage.EXECUTING], "blocked by its doer")
        mark_settled(board, turn.id)
        return save_blocked(board, lifecycle.block(task, reason, questions, asks_human=asks_human), turn.agent)


def hand_off(workspace: Workspace, turn: Turn, task_id: str, summary: str, next_step: str) -> Task:
    board = workspace.board
    with board.transaction():
        task = board.task(task_id)
        lifecycle.require_claim(task, turn, [Stage.EXECUTING], "handed off")
        mark_settled(board, turn.id)
        handoff = Handoff(time.time(), turn.agent, "context_exhaustion", summary, next_step)
        task = lifecycle.hand_off(task, handoff, board.config)
        return save(board, task, events.HandoffInitiated(summary=summary, next_action=next_step), turn.agent)


def mark_settled(board: Board, turn_id: str) -> None:
    turn = board.turn(turn_id)
    board.save_turn(replace(turn, settled=True, ended=turn.ended if turn.owner else time.time()))


def save(board: Board, task: Task, event: events.Details, by: str) -> Task:
    """Store a change that may have blocked the task, and tell the human if it did."""
    if task.stage is not Stage.BLOCKED:
        return board.save(task, event, by)
    board.log(event, by, task.id)
    return save_blocked(board, task, LIZA)


def save_blocked(board: Board, task: Task, by: str) -> Task:
    liza = board.paths.liza
    message = f"{task.id}: {task.blocked_reason} Next: {liza} unblock-task {task.id} --reason 'YOUR ANSWER'"
    board.alert(f"blocked:{task.id}:{task.blocks}", "BLOCKED", message, task=task.id)
    return board.save(task, events.Blocked(reason=task.blocked_reason, questions=task.blocked_questions), by)
