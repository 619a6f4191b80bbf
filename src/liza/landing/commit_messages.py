"""Commit messages for a goal's work."""

from collections.abc import Sequence
from functools import cached_property

from liza.model import commit_message
from liza.model.commit_message import Change, Convention
from liza.model.task import Task
from liza.operations.workspace import Workspace

_SUBJECTS_READ = 50


class CommitMessages:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def of_task(self, task: Task) -> str:
        """For its merge. The trailers are there whatever the template says."""
        board, pipeline = self._workspace.board, self._workspace.pipeline
        was_found_by_a_scan = any(pipeline.pair(board.task(name).role_pair).starts_when for name in task.parent_tasks)
        change = Change(
            title=task.title or task.description,
            body=task.checkpoint.intent if task.checkpoint else task.description,
            paths=task.evidence.changed,
            is_fix=was_found_by_a_scan,
            task=task.id,
            issue=self._issue(),
        )
        reviewers = "".join(f"Reviewed-by: {approval.agent}\n" for approval in task.approvals)
        return f"{self._message(change)}\nLiza-Task: {task.id}\n{reviewers}"

    def of_squash(self, title: str, tasks: Sequence[Task], paths: Sequence[str]) -> str:
        listed = "\n".join(f"- {task.headline}" for task in tasks) if len(tasks) > 1 else ""
        names = ", ".join(task.id for task in tasks)
        return self._message(Change(title, listed, paths, task=names, issue=self._issue()))

    def subject(self, title: str, paths: Sequence[str]) -> str:
        return commit_message.subject(Change(title, paths=paths), self._convention)

    def advice(self) -> str:
        """For an agent's own commits."""
        return commit_message.describe(self._convention)

    def _message(self, change: Change) -> str:
        return commit_message.message(change, self._convention, self._workspace.board.config.commit_template)

    def _issue(self) -> str:
        url = self._workspace.board.goal.issue
        return f"#{url.rpartition('/')[2]}" if url else ""

    @cached_property
    def _convention(self) -> Convention:
        """Read from before the goal, so that agents' own commits do not set it."""
        base = self._workspace.board.goal.base_commit
        return commit_message.convention_of(self._workspace.repo.last_subjects(base, _SUBJECTS_READ))
