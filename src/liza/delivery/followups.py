"""More work for a goal, from its user or from its pull request.

A comment is stored with its task in one transaction, and a reply carries the key of that record. So after a kill,
no work is done twice and nothing is posted twice.
"""

import os
import time
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from liza.board import records
from liza.delivery import feedback, markdown
from liza.delivery.feedback import Request, Work
from liza.delivery.forges.base import Comment, FailedCheck, Forge, PullRequest, Thread
from liza.execution.masking import Mask
from liza.landing import human_commits
from liza.model import graph
from liza.model.goal import Progress
from liza.model.task import DELIVERED, LIVE, Task
from liza.operations.task import tasks
from liza.operations.workspace import Workspace
from liza.util.record import Record
from liza.util.refusal import Refusal
from liza.util.text import one_line

_REPLY_CHARACTERS = 1500


class AssignedFeedback(Record, frozen=True):
    """The new comments of one thread, or the failed checks of one commit, and the task that deals with them."""

    pull_request: str  # Its URL.
    task: str
    thread: str = ""
    comments: tuple[str, ...] = ()
    commit: str = ""
    checks: tuple[str, ...] = ()
    is_done: bool = False  # The work is pushed, and the thread is answered.


ASSIGNED_FEEDBACK = records.Keyed("taken-up", AssignedFeedback)


class NewFeedback(Record, frozen=True):
    requests: list[Request]
    checks: list[FailedCheck]
    ignored: list[Comment]  # Their authors have no write access.


def from_text(workspace: Workspace, text: str, by: str) -> Task:
    """The same text again, while its task is unfinished, continues that task."""
    board = workspace.board
    with board.transaction():
        for task in board.tasks(LIVE):
            if task.description == text:
                return task
        return _add(workspace, "followup", Work("", text, "What the task asks for is done, and tests show it."), by)


def to_merge(workspace: Workspace, ref: str, by: str) -> Task | None:
    """The task that makes somebody else's commits go together with the goal's work, if one is needed."""
    try:
        return human_commits.sync(workspace, ref, by)
    except Refusal as refusal:
        if refusal.code != "gate_refused":
            raise
    commit = human_commits.related_commit(workspace, ref)
    return human_commits.task_to_merge(workspace, ref, commit, "The merged code fails its checks: make them pass", by)


def new_feedback(workspace: Workspace, forge: Forge, pull: PullRequest) -> NewFeedback:
    taken = _assigned_feedback(workspace, pull).values()
    known_comments = {comment for record in taken for comment in record.comments}
    known_checks = {name for record in taken if record.commit == pull.head_commit for name in record.checks}
    can_write = _write_access(forge, pull)
    requests, ignored = [], []
    for thread in forge.threads(pull):
        if thread.is_resolved:
            continue
        by_people = [comment for comment in thread.comments if feedback.may_ask_for_work(comment)]
        earlier = [comment for comment in by_people if comment.id in known_comments]
        unseen = [comment for comment in by_people if comment.id not in known_comments]
        new = [comment for comment in unseen if can_write(comment)]
        ignored += [comment for comment in unseen if comment not in new]
        if new:
            requests.append(Request(thread, tuple(new), tuple(earlier)))
    checks = [check for check in forge.failed_checks(pull) if check.name not in known_checks]
    return NewFeedback(requests, checks, ignored)


def _write_access(forge: Forge, pull: PullRequest) -> Callable[[Comment], bool]:
    """Asks the forge once for each author."""
    answers = {"": False}

    def can_write(comment: Comment) -> bool:
        if comment.author_id not in answers:
            owns_the_branch = pull.is_from_fork and comment.author == pull.author
            answers[comment.author_id] = owns_the_branch or forge.can_write(pull, comment)
        return answers[comment.author_id]

    return can_write


def add_tasks(
    workspace: Workspace, forge: Forge, pull: PullRequest, found: NewFeedback, by: str, after: Sequence[str] = ()
) -> list[Task]:
    board, mask = workspace.board, Mask(workspace.root)
    logs = dict.fromkeys(found.checks, "")
    logs |= {check: forge.log(check) for check in feedback.worth_a_log(found.checks)}

    def add(stem: str, work: Work) -> Task:
        return _add(workspace, stem, replace(work, description=mask.keeping_names(work.description)), by, after)

    made = []
    with board.transaction():
        for requests in feedback.grouped(found.requests):
            task = add("review", feedback.for_comments(requests))
            made.append(task)
            for request in requests:
                comments = tuple(comment.id for comment in request.new)
                record = AssignedFeedback(pull.url, task.id, request.thread.id, comments)
                ASSIGNED_FEEDBACK.put(board, _new_key(), record)
        if logs:
            task = add("ci", feedback.for_checks(logs, pull.head_commit))
            made.append(task)
            names = tuple(check.name for check in logs)
            record = AssignedFeedback(pull.url, task.id, commit=pull.head_commit, checks=names)
            ASSIGNED_FEEDBACK.put(board, _new_key(), record)
    return made


def unfinished(workspace: Workspace, pull: PullRequest) -> dict[str, AssignedFeedback]:
    return {key: record for key, record in _assigned_feedback(workspace, pull).items() if not record.is_done}


def ready_to_answer(workspace: Workspace, pull: PullRequest) -> dict[str, AssignedFeedback]:
    """Work that an agent gave up is settled only once a human has accepted that, which completes the goal."""
    board = workspace.board
    is_complete = board.goal.status is Progress.COMPLETED
    ready = {}
    for key, record in unfinished(workspace, pull).items():
        current = graph.current_tasks([record.task], board.task)
        has_landed = bool(current) and all(task.stage in DELIVERED for task in current)
        if has_landed or is_complete:
            ready[key] = record
    return ready


def answer(
    workspace: Workspace, forge: Forge, pull: PullRequest, ready: dict[str, AssignedFeedback], head: str
) -> list[Thread]:
    """Reply to each thread, once `head` is pushed. Returns those that got a reply now."""
    threads = {thread.id: thread for thread in forge.threads(pull)}
    posted = {feedback.answer_key(comment) for thread in threads.values() for comment in thread.comments}
    answered = []
    for key, record in ready.items():
        if record.thread in threads and key not in posted:
            text = _reply(workspace, record, head)
            forge.reply(pull, threads[record.thread], f"{text}\n\n{feedback.answer_mark(key)}")
            answered.append(threads[record.thread])
        ASSIGNED_FEEDBACK.put(workspace.board, key, replace(record, is_done=True))
    return answered


def _reply(workspace: Workspace, record: AssignedFeedback, head: str) -> str:
    board, mask = workspace.board, Mask(workspace.root)
    current = graph.current_tasks([record.task], board.task)
    lines = [_what_was_done(workspace, task, head) for task in current]
    if not current:  # It was cancelled.
        lines = [_no_change(board.task(record.task).rescope_reason)]
    return markdown.as_text(mask("\n\n".join(lines)))


def _what_was_done(workspace: Workspace, task: Task, head: str) -> str:
    if task.why_no_change:
        return _no_change(task.why_no_change)
    is_pushed = task.merge_commit and workspace.repo.contains(head, task.merge_commit)  # Not after a squash.
    commit = task.merge_commit if is_pushed else head
    intent = task.checkpoint.intent if task.checkpoint else task.headline
    return f"Addressed by Liza in {commit}: {one_line(intent, _REPLY_CHARACTERS)}"


def _no_change(reason: str) -> str:
    return f"Liza made no change for this: {one_line(reason, _REPLY_CHARACTERS)}"


def _assigned_feedback(workspace: Workspace, pull: PullRequest) -> dict[str, AssignedFeedback]:
    stored = ASSIGNED_FEEDBACK.all(workspace.board)
    return {key: record for key, record in stored.items() if record.pull_request == pull.url}


def _new_key() -> str:
    """Nobody can guess it, and so nobody can pass a comment off as our reply."""
    return os.urandom(8).hex()


def _add(workspace: Workspace, stem: str, work: Work, by: str, after: Sequence[str] = ()) -> Task:
    board = workspace.board
    task = Task(
        id=graph.numbered_id(stem, board.is_taken),
        role_pair=workspace.pipeline.default_pair,
        title=work.title,
        description=work.description,
        done_when=work.done_when,
        may_need_no_change=work.may_need_no_change,
        spec_ref=board.goal.spec_ref,
        depends_on=tuple(after),
        created=time.time(),
    )
    return tasks.insert(board, [task], by)[0]
