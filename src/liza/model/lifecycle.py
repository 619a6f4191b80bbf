"""The life of a task. Each function returns the task as it stands afterwards, or refuses."""

from collections.abc import Collection, Mapping, Sequence

from msgspec.structs import replace

from liza.model import evidence as findings
from liza.model import review
from liza.model.config import Config
from liza.model.evidence import Evidence, Strength
from liza.model.task import (
    FOR_DOER,
    FOR_REVIEWER,
    IN_REVIEW,
    LIVE,
    Approval,
    Checkpoint,
    Handoff,
    Stage,
    Submission,
    Subtask,
    Task,
)
from liza.model.turn import Turn
from liza.util.refusal import Refusal, Remedy

_AGENTS_ANSWERS = 3  # Then a human answers, or a doer and the orchestrator could hand one task to and fro for ever.
_AT_A_LIMIT = "Should it be clarified, split, cancelled or given another try?"
_IN_WORDS = {
    Stage.INITIAL: "not started",
    Stage.EXECUTING: "being worked on",
    Stage.CHECKING: "at the gates",
    Stage.SUBMITTED: "waiting for review",
    Stage.REVIEWING: "in review",
    Stage.PARTIALLY_APPROVED: "waiting for another review",
    Stage.REVIEWING_2: "in review",
}


def require(task: Task, stages: Collection[Stage], action: str, remedy: Remedy = "") -> None:
    if task.stage not in stages:
        raise Refusal(
            f"{task.id} is {_IN_WORDS.get(task.stage, task.stage)}, so it cannot be {action}.",
            remedy=remedy or (lambda liza: f"`{liza} get tasks {task.id}` shows where it stands."),
            code="illegal_transition",
        )


def require_claim(task: Task, turn: Turn, stages: Collection[Stage], action: str) -> None:
    if turn.task != task.id:
        remedy = f"act only on your own task, {turn.task}." if turn.task else "act only on your own task."
        raise Refusal(f"{turn.agent} is not working on {task.id}.", remedy=remedy, code="permission_denied")
    if task.turn != turn.id:
        raise Refusal(
            f"{turn.agent} no longer holds {task.id}, which is {_IN_WORDS.get(task.stage, task.stage)}.",
            remedy="stop working and end your turn; your work is kept.",
            code="stale_caller",
        )
    require(task, stages, action)


def claim(task: Task, turn: Turn, unmet: Sequence[str]) -> Task:
    require(task, FOR_DOER, "claimed by a doer")
    if unmet:
        raise Refusal(
            f"{task.id} depends on {', '.join(unmet)}, which must be merged first.",
            remedy=lambda liza: f"finish those, or change the edge with `{liza} retarget-dependency`.",
            code="illegal_transition",
        )
    return replace(
        task,
        stage=Stage.EXECUTING,
        turn=turn.id,
        assigned_to=turn.agent,
        authors=tuple(dict.fromkeys((*task.authors, turn.agent))),
        doer_provider=turn.provider,
        has_worktree=True,
        base_commit=task.base_commit or turn.commit,
        iteration=task.iteration if task.continuation else task.iteration + 1,
        continuation=True,
        answers_shown=len(task.answers),
    )


def claim_review(task: Task, turn: Turn) -> Task:
    require(task, FOR_REVIEWER, "claimed by a reviewer")
    if turn.agent in task.authors:
        raise Refusal(
            f"{turn.agent} worked on {task.id} and cannot review it.",
            remedy="leave the review to another agent.",
            code="permission_denied",
        )
    stage = Stage.REVIEWING_2 if task.approvals else Stage.REVIEWING
    return replace(task, stage=stage, turn=turn.id, reviewing_by=turn.agent)


def release(task: Task) -> Task:
    """Drop the claim at no cost to the task. A submission at the gates stays there."""
    if task.stage is Stage.EXECUTING:
        return replace(task, stage=Stage.INITIAL, turn=None, assigned_to=None)
    if task.stage in IN_REVIEW:
        stage = Stage.PARTIALLY_APPROVED if task.approvals else Stage.SUBMITTED
        return replace(task, stage=stage, turn=None, reviewing_by=None)
    return replace(task, turn=None)


def write_checkpoint(task: Task, turn: Turn, checkpoint: Checkpoint) -> Task:
    require_claim(task, turn, [Stage.EXECUTING], "given a checkpoint")
    earlier = task.checkpoint
    if earlier:  # These two are findings, which a change of plan does not undo.
        checkpoint = replace(
            checkpoint,
            spec_verdict=checkpoint.spec_verdict or earlier.spec_verdict,
            root_cause=checkpoint.root_cause or earlier.root_cause,
        )
    return replace(task, checkpoint=checkpoint)


def set_output(task: Task, turn: Turn, output: Sequence[Subtask]) -> Task:
    require_claim(task, turn, [Stage.EXECUTING], "given output")
    return replace(task, output=tuple(output))


def submit(task: Task, turn: Turn, submission: Submission, contests: Mapping[int, str]) -> Task:
    require_claim(task, turn, [Stage.EXECUTING], "submitted")
    earlier_submissions = task.submission.number if task.submission else 0
    return replace(
        task,
        stage=Stage.CHECKING,
        submission=replace(submission, number=earlier_submissions + 1),
        objections=review.respond(task.objections, contests),
        base_commit=submission.base,
        handoff_pending=False,
    )


def conclude_checks(task: Task, evidence: Evidence, config: Config) -> Task:
    """Pass a submission on to review, or return it: to its turn if that still waits, else as rework."""
    require(task, [Stage.CHECKING], "taken off the gates")
    assert task.submission
    evidence = findings.with_explanations(evidence, task.submission.explanations, task.evidence)
    asked_before = bool(findings.blocking(task.evidence.findings))
    task = replace(task, evidence=evidence, objections=review.with_attempts(task.objections, evidence.attempts))
    blockers = findings.blocking(evidence.findings)
    if not blockers:
        assert task.submission
        ready = replace(task, stage=Stage.SUBMITTED, review_commit=task.submission.commit, approvals=())
        return replace(ready, turn=None, crashes=0, catch_up=False)
    if task.turn:
        return replace(task, stage=Stage.EXECUTING)
    # Being asked to explain is free, but only once in a row: otherwise an agent that never explains would never stop.
    if not asked_before and all(finding.strength is Strength.ANSWER for finding in blockers):
        return replace(task, stage=Stage.REJECTED)
    return _send_back(task, Stage.REJECTED, config)


def judge(task: Task, turn: Turn, verdict: review.Verdict, *, quorum: int, config: Config, now: float) -> Task:
    require_claim(task, turn, IN_REVIEW, "given a verdict")
    assert turn.commit and turn.commit == task.review_commit, "a claim for review freezes the commit"
    task = replace(task, turn=None, reviewing_by=None, crashes=0)
    if verdict.approves:
        is_other_provider = turn.provider != task.doer_provider
        approval = Approval(
            turn.agent, turn.provider, turn.commit, now, is_other_provider, reservations=verdict.reservations
        )
        return _approved(task, approval, verdict, quorum)
    return _rejected(task, turn, verdict, config)


def _approved(task: Task, approval: Approval, verdict: review.Verdict, quorum: int) -> Task:
    closed, evidence = review.approve(task.objections, task.evidence, verdict, approval.agent)
    task = replace(task, evidence=evidence, approvals=(*task.approvals, approval))
    if len(task.approvals) < quorum:  # The next reviewer must find the objections as this one did.
        return replace(task, stage=Stage.PARTIALLY_APPROVED)
    return replace(_without_spent_answers(task), stage=Stage.APPROVED, objections=closed)


def _rejected(task: Task, turn: Turn, verdict: review.Verdict, config: Config) -> Task:
    task = replace(
        _without_spent_answers(task),
        objections=review.reject(task.objections, verdict, turn.agent),
        evidence=review.with_accepted(task.evidence, verdict, turn.agent),
        rejected_commit=turn.commit,
        review_cycles_current=task.review_cycles_current + 1,
        review_cycles_total=task.review_cycles_total + 1,
    )
    if task.review_cycles_current >= config.max_review_cycles:
        task = _exhausted(task, f"It was rejected {task.review_cycles_current} times (max_review_cycles).")
    else:
        task = _send_back(task, Stage.REJECTED, config)
    disputes = review.disputes(task.objections)
    if not disputes:
        return task
    if task.stage is Stage.BLOCKED:
        return replace(task, blocked_questions=disputes, asks_human=True)
    return block(task, "The doer and the reviewer disagree.", disputes, asks_human=True)


def _without_spent_answers(task: Task) -> Task:
    """After a review. One that came while the doer worked, or later, has yet to reach a doer."""
    return replace(task, answers=task.answers[task.answers_shown :], answers_shown=0)


def land(task: Task, commit: str, *, clean: bool, transitions: Sequence[str]) -> Task:
    require(task, [Stage.APPROVED], "merged")
    stage = Stage.CLEAN if clean else Stage.MERGED
    return replace(task, stage=stage, merge_commit=commit, transitions_due=tuple(transitions), integration_failure="")


def fail_integration(task: Task, failure: str, config: Config, *, is_conflict: bool = False) -> Task:
    """A conflict is nobody's fault, and costs no iteration, unless the last repair left that very conflict."""
    require(task, [Stage.APPROVED], "returned by the merge")
    is_free = is_conflict and failure != task.integration_failure
    task = replace(task, integration_failure=failure, catch_up=True)
    if is_free:
        return replace(task, stage=Stage.INTEGRATION_FAILED, approvals=())
    return _send_back(task, Stage.INTEGRATION_FAILED, config)


def hand_off(task: Task, handoff: Handoff, config: Config) -> Task:
    require(task, [Stage.EXECUTING], "handed off")
    task = replace(release(leave_note(task, handoff)), handoff_pending=True, handoffs=task.handoffs + 1)
    if task.handoffs > config.max_handoffs:
        return _exhausted(task, f"It was handed off {task.handoffs} times without being finished (max_handoffs).")
    return task


def leave_note(task: Task, handoff: Handoff) -> Task:
    return replace(task, handoff_events=(*task.handoff_events[-9:], handoff))


def crash(task: Task, cause: str, config: Config, now: float) -> Task:
    crashes = task.crashes + 1
    task = replace(release(task), crashes=crashes, not_before=now + backoff(crashes))
    if crashes >= config.crash_restart_threshold:
        return _exhausted(task, f"{crashes} turns in a row failed (crash_restart_threshold). The last: {cause}")
    return task


def backoff(failures: int) -> float:
    return min(0.5 * 2.0 ** min(failures - 1, 8), 60)


def block(task: Task, reason: str, questions: Sequence[str] = (), *, asks_human: bool = False) -> Task:
    require(task, LIVE, "blocked")
    return replace(
        _unclaimed(task),
        stage=Stage.BLOCKED,
        blocked_reason=reason,
        blocked_questions=tuple(questions),
        blocks=task.blocks + 1,
        asks_human=asks_human,
        limit_reached=task.blocks >= _AGENTS_ANSWERS,
    )


def unblock(task: Task, answer: str, *, by_human: bool) -> Task:
    require(task, [Stage.BLOCKED], "unblocked")
    if task.limit_reached and not by_human:
        raise Refusal(
            f"{task.id} reached a limit, and only a human can give it more: {task.blocked_reason}",
            remedy=lambda liza: (
                f"replace it with better-cut tasks (`{liza} supersede-task`), or leave it for the human."
            ),
            code="permission_denied",
        )
    if task.asks_human and not by_human:
        raise Refusal(
            f"{task.id} has a question that only a human can answer.", remedy="leave it.", code="permission_denied"
        )
    if task.blocked_questions:
        answer += f" (Asked: {' '.join(task.blocked_questions)})"
    only_allows_another_try = task.blocked_questions == (_AT_A_LIMIT,)
    if not only_allows_another_try:
        task = replace(task, decisions=(*task.decisions, answer))
    if task.limit_reached:
        task = replace(task, iteration=0, continuation=False, review_cycles_current=0, handoffs=0)
    return replace(
        task,
        stage=Stage.INITIAL,
        answers=(*task.answers, answer),
        objections=review.reopen(task.objections),
        blocked_reason="",
        blocked_questions=(),
        limit_reached=False,
        asks_human=False,
        crashes=0,
        not_before=0,
        catch_up=True,
    )


def withdraw(task: Task) -> Task:
    """Take back whatever was submitted or approved. A blocked task stays blocked."""
    require(task, LIVE, "started again")
    stage = Stage.BLOCKED if task.stage is Stage.BLOCKED else Stage.INITIAL
    return replace(_unclaimed(task), stage=stage, review_commit=None)


def reset_work(task: Task) -> Task:
    """Forget what belonged to work that has been set aside. What reviewers objected to still stands."""
    return replace(
        task,
        base_commit=None,
        checkpoint=None,
        output=(),
        evidence=Evidence(),
        rejected_commit=None,
        integration_failure="",
        handoff_pending=False,
    )


def cancel(task: Task, reason: str) -> Task:
    require(task, LIVE, "cancelled")
    return replace(_unclaimed(task), stage=Stage.ABANDONED, rescope_reason=reason)


def supersede(task: Task, successors: Sequence[str], reason: str) -> Task:
    def remedy(liza: str) -> str:
        return f"use `{liza} cancel-task {task.id} REASON` for a task in progress."

    require(task, (*FOR_DOER, Stage.BLOCKED), "superseded", remedy if task.stage in LIVE else "")
    return replace(_unclaimed(task), stage=Stage.SUPERSEDED, superseded_by=tuple(successors), rescope_reason=reason)


def take_over_from(heir: Task, superseded: Task) -> Task:
    if heir.id == superseded.id:
        raise Refusal(f"{heir.id} cannot replace itself.", remedy="add its successors first, and name those.")
    lineage = (*superseded.lineage, superseded.id) if superseded.blocks else superseded.lineage
    return replace(
        heir,
        supersedes=(*heir.supersedes, superseded.id),
        covers=heir.covers or superseded.covers,
        parent_tasks=heir.parent_tasks or superseded.parent_tasks,
        depends_on=tuple(name for name in heir.depends_on if name != superseded.id),
        lineage=max(heir.lineage, lineage, key=len),
    )


def _unclaimed(task: Task) -> Task:
    return replace(task, turn=None, assigned_to=None, reviewing_by=None, approvals=())


def _send_back(task: Task, stage: Stage, config: Config) -> Task:
    task = replace(task, stage=stage, continuation=False, approvals=())
    if task.iteration >= config.max_coder_iterations:
        return _exhausted(task, f"It came back {task.iteration} times (max_coder_iterations).")
    return task


def _exhausted(task: Task, reason: str) -> Task:
    return replace(block(task, reason, [_AT_A_LIMIT]), limit_reached=True)
