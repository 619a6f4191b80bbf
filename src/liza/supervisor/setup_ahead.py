"""Preparing the first worktree and the review checkout while checks run, or while a doer works."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from liza.checkouts.checkout import Interrupted
from liza.model.pipeline import Pair
from liza.model.task import Stage
from liza.operations.workspace import Workspace
from liza.util.refusal import Refusal

_POLL_SECONDS = 0.05


def needs_setup(pair: Pair) -> bool:
    """The other pairs only write documents."""
    return bool(pair.writes_code or pair.starts_when)


class SetupAhead:
    """Only saves time: a turn prepares whatever it does not find ready, and it is the turn that reports a failure."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._checkouts = workspace, workspace.checkouts
        self._jobs: list[asyncio.Task[None]] = []
        self._stop = threading.Event()
        self._base_passed = threading.Event()
        self._setup: str | None = None  # The command that the jobs run.
        self._task: str | None = None  # Whose worktree they make.
        self._submitted: str | None = None  # The commit that the review checkout was last prepared for.

    async def during_base_check(self) -> None:
        """Call it again whenever the check may have rejected a guess, and so changed the setup command."""
        board = self._workspace.board
        setup = self._checkouts.commands(board.config, board.goal.tip).setup
        if setup == self._setup:
            return
        await self.cancel()
        self._setup = setup
        self._task = self._first_task() if setup else None
        if self._task:
            self._start(partial(self._checkouts.prepare_worktree_ahead, self._task))
            self._start(self._checkouts.prepare_review_ahead)

    async def after_base_check(self) -> None:
        await self.during_base_check()
        self._base_passed.set()

    def on_turn_with_setup(self) -> None:
        """For a goal that began with documents, and has now come to its first code."""
        board = self._workspace.board
        if not self._jobs and self._checkouts.commands(board.config, board.goal.tip).setup:
            self._start(self._checkouts.prepare_review_ahead)

    def during_submission_checks(self) -> None:
        """A setup that builds must run again for the submitted commit, and need not wait for the gates to pass it."""
        board, pipeline = self._workspace.board, self._workspace.pipeline
        if not self._jobs or not all(job.done() for job in self._jobs):
            return
        if len(board.live_turns()) > 1:
            return  # Another task's reviewer would have to wait for a build that is of no use to it.
        for task in board.tasks([Stage.CHECKING]):
            if not task.submission or not needs_setup(pipeline.pair(task.role_pair)):
                continue
            commit = task.submission.commit
            if commit != self._submitted and self._checkouts.is_known_not_to_share(
                board.config, board.goal.tip, commit
            ):
                self._submitted = commit
                self._jobs = []
                self._start(partial(self._checkouts.prepare_review_ahead, commit=commit))
            return

    async def cancel(self) -> None:
        """End what still runs, and remove a worktree that no turn has taken."""
        self._stop.set()
        await asyncio.gather(*self._jobs)
        if self._task:
            await asyncio.to_thread(self._checkouts.drop_unused_worktree, self._task, self._workspace.board.config)
        self._jobs, self._task, self._stop = [], None, threading.Event()

    def _first_task(self) -> str | None:
        pairs = [name for name, pair in self._workspace.pipeline.role_pairs.items() if needs_setup(pair)]
        ready = self._workspace.board.ready([Stage.INITIAL], pairs)
        by_priority = sorted(ready, key=lambda row: row[2])
        return by_priority[0][0] if by_priority else None

    def _start(self, prepare: Callable[..., None]) -> None:
        config, tip, stop = self._workspace.board.config, self._workspace.board.goal.tip, self._stop

        def job() -> None:
            with suppress(Interrupted, Refusal, OSError):
                # What the base's own setup is about to share need not be installed a second time beside it.
                while not self._base_passed.is_set() and self._checkouts.may_be_shared_soon(config, tip):
                    if stop.wait(_POLL_SECONDS):
                        return
                prepare(config, tip=tip, stop=stop)

        self._jobs.append(asyncio.create_task(asyncio.to_thread(job)))
