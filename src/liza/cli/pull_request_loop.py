"""`liza followup --pr`: read what is new, work on it, push, and answer."""

import time
from collections import Counter

from msgspec.structs import replace

from liza.cli import progress, running
from liza.commands import view_sync
from liza.commands.call import INTERRUPTED, Call, Reply
from liza.delivery import followups, publishing
from liza.delivery.followups import NewFeedback
from liza.delivery.forges.api import TemporaryError
from liza.delivery.forges.base import PullRequest, State
from liza.git.remotes import Unreachable
from liza.model.goal import Progress
from liza.model.task import Task
from liza.util import times
from liza.util.refusal import Refusal
from liza.util.text import one_line, plural, printable

_MERGES_PER_ROUND = 3
_FIXES_PER_CHECK = 3  # Or a check that no change can mend would use up the whole budget.


class PullRequestLoop:
    def __init__(self, call: Call) -> None:
        self._call, self._workspace, self._by = call, call.workspace, call.caller.name
        self._publisher = publishing.Publisher(self._workspace, publishing.choose(self._workspace), self._by)
        self._pull = self._read_pull_request()
        self._tasks: list[str] = []
        self._answered: list[str] = []
        self._ignored: dict[str, str] = {}  # Each comment's author.
        self._fixes: Counter[str] = Counter()
        self._left_to_the_user: set[str] = set()

    def once(self) -> Reply:
        return self._reply(self._round())

    def watch(self, interval: int) -> Reply:
        self._say(f"Watching {self._pull.url}, every {times.span(interval)}. Ctrl-C stops that.")
        while True:
            wait: float = interval
            try:
                self._pull = self._read_pull_request()
                stopped = self._round()
                if stopped or self._pull.state is not State.OPEN:
                    return self._reply(stopped)
            except (TemporaryError, Unreachable) as error:
                if isinstance(error, TemporaryError):
                    wait = max(interval, error.wait_seconds)
                self._say(f"{error.message} Trying again in {times.span(wait)}.")
            time.sleep(wait)

    def _round(self) -> Reply | None:
        """Returns the run's last words if it stopped before the work was done."""
        if self._pull.state is not State.OPEN:
            return None
        self._take_up_news()
        if not followups.unfinished(self._workspace, self._pull):
            return None
        return self._work_and_push()

    def _work_and_push(self) -> Reply | None:
        """What others push meanwhile may need a task to merge it, and then another try."""
        merges = 0
        while True:
            stopped = self._work()
            if stopped and stopped.code == INTERRUPTED:
                return stopped
            try:
                self._push_and_answer()
            except publishing.NotOpen:
                self._pull = self._read_pull_request()
            except publishing.CannotMerge as refusal:
                merges += 1
                if merges > _MERGES_PER_ROUND:
                    raise
                if stopped is None:
                    self._add_merge_task(refusal.ref)
                    continue
            return stopped

    def _take_up_news(self) -> None:
        forge = self._publisher.forge
        found = self._without_checks_fixed_too_often(followups.new_feedback(self._workspace, forge, self._pull))
        for comment in found.ignored:
            if comment.author not in self._ignored.values():
                why = f"{forge.NAME} shows no write access" if comment.author_id else "a bot, or a deleted account"
                self._say(f"Comments by {comment.author} are left alone: {why}.")
            self._ignored[comment.id] = comment.author
        if not found.requests and not found.checks:
            return
        first: list[str] = []
        try:
            if self._publisher.merge_remote_commits() != self._pull.head_commit:
                found = replace(found, checks=[])  # For a moment after a push, the forge still shows the old commit.
        except publishing.CannotMerge as refusal:
            first = self._add_merge_task(refusal.ref)
        for task in followups.add_tasks(self._workspace, forge, self._pull, found, self._by, after=first):
            self._announce(task)
        self._fixes.update({check.name for check in found.checks})

    def _without_checks_fixed_too_often(self, found: NewFeedback) -> NewFeedback:
        given_up = {check.name for check in found.checks if self._fixes[check.name] >= _FIXES_PER_CHECK}
        for name in sorted(given_up - self._left_to_the_user):
            self._say(f"The check {one_line(name)} fails again after {_FIXES_PER_CHECK} fixes, and is left to you.")
        self._left_to_the_user |= given_up
        return replace(found, checks=[check for check in found.checks if check.name not in given_up])

    def _add_merge_task(self, ref: str) -> list[str]:
        task = followups.to_merge(self._workspace, ref, self._by)
        if task is None:
            return []
        self._announce(task)
        return [task.id]

    def _announce(self, task: Task) -> None:
        self._tasks.append(task.id)
        self._say(f"{task.id}: {task.headline}")

    def _work(self) -> Reply | None:
        if self._workspace.board.goal.status is Progress.COMPLETED:
            return None
        reply = running.until_done(self._call, self._workspace)
        view_sync.refresh(self._workspace)
        return reply if reply.code else None

    def _push_and_answer(self) -> None:
        ready = followups.ready_to_answer(self._workspace, self._pull)
        if not ready:
            return
        published = self._publisher.publish()
        shipment = published.shipment
        if published.was_pushed:
            self._say(f"Pushed {shipment.commit:.8} to {shipment.branch}.")
        answered = followups.answer(self._workspace, self._publisher.forge, self._pull, ready, shipment.commit)
        if answered:
            self._say(f"Answered {plural(len(answered), 'thread')}.")
        self._answered += [thread.url for thread in answered]

    def _read_pull_request(self) -> PullRequest:
        pull = self._publisher.pull_request()
        if pull is None:
            raise Refusal("This goal has no pull request.", remedy=lambda liza: f"{liza} ship --pr", code="not_found")
        return pull

    def _reply(self, stopped: Reply | None) -> Reply:
        pull = self._pull
        result = {
            "outcome": "complete",
            "url": pull.url,
            "number": pull.number,
            "state": pull.state,
            "tasks": self._tasks,
            "answered": self._answered,
            "ignored": sorted(set(self._ignored.values())),
        }
        liza = self._workspace.paths.liza
        if stopped:
            assert isinstance(stopped.result, dict)
            text = f"{stopped.text}\nAfter that, `{liza} followup --pr` pushes the rest and answers for it."
            return Reply(result | stopped.result, text, stopped.code)
        if pull.state is not State.OPEN:
            text = f"{pull.url} is {pull.state}."
            if followups.unfinished(self._workspace, pull):
                text += f" Work for it was not pushed, and is on {self._workspace.board.config.integration_branch}."
            return Reply(result, text)
        if self._tasks or self._answered:
            return Reply(result, f"{pull.url} is up to date.")
        return Reply(result, f"Nothing is new on {pull.url}.")

    def _say(self, line: str) -> None:
        print(printable(line), file=progress.stream_for(self._call.json), flush=True)
