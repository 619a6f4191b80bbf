"""What exactly one process does for all: gates, merges, transitions, the breaker, clearing up and the views."""

import asyncio
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from liza.commands import view_sync
from liza.execution import sandbox
from liza.landing import final_checks
from liza.landing.checks import Checks
from liza.landing.merge_queue import MergeQueue
from liza.model.task import Stage
from liza.operations.goal import branch, sprints
from liza.operations.health import breaker, missing_objects
from liza.operations.task import worktrees
from liza.operations.workspace import Workspace
from liza.supervisor import notify
from liza.supervisor.jobs import Jobs
from liza.util import files
from liza.util.refusal import Refusal

_VIEW_INTERVAL = 1.0
_RETIRED_AT_ONCE = 4  # One at a time falls behind a busy goal, and each that waits slows every fetch.


class Leader:
    def __init__(self, workspace: Workspace, checks: Checks, on_done: Callable[[], None]) -> None:
        self.jobs = Jobs(on_done)
        self.leading = False
        self._workspace, self._checks = workspace, checks
        self._queue = MergeQueue(workspace, checks, self.watch_branch)
        self._lock = ExitStack()
        self._gate_jobs: set[str] = set()
        self._unremovable: set[str] = set()
        self._shown, self._shown_at = -1, 0.0
        self._written = 0
        self._views = Jobs(on_done)

    def try_to_lead(self) -> bool:
        """Returns whether this process has just taken over."""
        if self.leading:
            return False
        self.leading = self._lock.enter_context(files.owned(self._workspace.leader_lock))
        if self.leading:
            branch.reconcile(self._workspace)
            missing_objects.repair(self._workspace)
        else:
            self._lock.close()
        return self.leading

    def watch_branch(self, *, agents_have_run: bool = True) -> None:
        board = self._workspace.board
        # Git is asked first with no transaction open, and nearly always the branch is where we left it.
        tip = self._workspace.repo.branch_tip(board.config.integration_branch)
        if tip != board.goal.tip:
            agents_could_move_it = agents_have_run and not sandbox.is_active(board.config)
            branch.watch(self._workspace, agents_could_move_it=agents_could_move_it)

    def tick(self) -> None:
        workspace = self._workspace
        breaker.analyze(workspace)
        if sprints.is_idle(workspace):
            self.watch_branch()
        sprints.advance(workspace, before_auto_resume=view_sync.write_digest)
        at_the_gates = {
            f"gates {task.id} {task.submission.number}": task
            for task in workspace.board.tasks([Stage.CHECKING])
            if task.submission
        }
        for name, task in at_the_gates.items():
            self.jobs.start(name, partial(self._checks.submission, task))
        self._gate_jobs = {name for name in (*self._gate_jobs, *at_the_gates) if name in self.jobs}
        for name in self._gate_jobs - at_the_gates.keys():
            self.jobs.cancel(name)
        if self._queue.has_work():
            self.jobs.start("merge", self._queue.drain)
        last_check = final_checks.next_check(workspace, self._checks)
        if last_check:
            self.jobs.start("finished work", last_check)
        finished = [task.id for task in worktrees.removable(workspace) if task.id not in self._unremovable]
        for task_id in finished[:_RETIRED_AT_ONCE]:
            self.jobs.start(f"retire {task_id}", partial(self._retire, task_id))
        unsent = [] if "notify" in self.jobs else notify.unsent_needs(workspace)
        if unsent:
            self.jobs.start("notify", partial(notify.send, workspace, unsent))
        if self._shown != workspace.board.last_event() or self.edited():
            self._views.start("views", self._show)

    async def _retire(self, task_id: str) -> None:
        try:
            await asyncio.to_thread(worktrees.remove, self._workspace, task_id)
        except (Refusal, OSError) as error:
            self._unremovable.add(task_id)
            worktree = self._workspace.paths.worktree(task_id)
            message = f"The work in {worktree} could not be saved, so it was left there. {error}"
            self._workspace.board.alert(f"retire:{task_id}", "WORKTREE KEPT", message, task=task_id)

    async def _show(self) -> None:
        await asyncio.sleep(max(0, self._shown_at + _VIEW_INTERVAL - time.monotonic()))
        self._shown, self._shown_at = self._workspace.board.last_event(), time.monotonic()
        self._written = self._state_file()  # Before, so that a save during the refresh is not missed.
        await asyncio.to_thread(view_sync.refresh, self._workspace)

    def edited(self) -> bool:
        """Whether someone else has written `state.yaml` since we last looked."""
        return self.leading and "views" not in self._views and self._state_file() != self._written

    def _state_file(self) -> int:
        try:
            return (self._workspace.state / "state.yaml").stat().st_ctime_ns
        except FileNotFoundError:
            return 0

    async def stop_leading(self) -> None:
        for jobs in (self.jobs, self._views):
            for name in jobs.names():
                jobs.cancel(name)
            await jobs.join()
        self._lock.close()
        self.leading = False
