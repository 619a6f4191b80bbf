"""A goal played through the real operations in-process, on a clock that the test moves. No agent or gate runs."""

import time

from liza.git.private import Work
from liza.git.repo import Repo
from liza.model.config import Config, Route
from liza.model.evidence import Check, Evidence
from liza.model.goal import Landing
from liza.model.review import Verdict
from liza.model.task import Checkpoint, Subtask
from liza.model.turn import Outcome, TurnResult, Usage
from liza.operations.agent import seats, turns
from liza.operations.goal import branch, goals
from liza.operations.task import tasks, work
from liza.operations.workspace import Caller

PASSED = Evidence((), (Check("pytest", 0, 1.5, "12 passed"),), ("work.txt",))
PRICED = Usage(100, 10, 1000, 0, 0.25)


class History:
    def __init__(self, project, monkeypatch, goal="Build it"):
        self.now = time.time() - 86400
        monkeypatch.setattr(time, "time", lambda: self.now)
        repo, config = Repo(project.root), Config(default_cli="claude")
        spec = project.root / "specs/vision.md"
        proposal = goals.propose(repo, goal, spec=spec, entry_point=None, pipeline=None, config=config)
        self.workspace = goals.begin(repo, proposal)
        self.board, self.owner = self.workspace.board, seats.this_process()
        project.commit({"work.txt": "work"})
        self.commit = project.git("rev-parse", "HEAD")
        project.git("reset", "-q", "--hard", "HEAD~")

    def add(self, name, desc="Make it", **fields):
        tasks.add(self.workspace, Caller(), [tasks.NewTask(name, desc, "It works", **fields)])

    def begin(self, name, side="doer", seat=1, cli="claude", model="small"):
        self.now += 1
        role = getattr(self.workspace.pipeline.pair(self.board.task(name).role_pair), side)
        return turns.begin(self.workspace, f"{role}-{seat}", name, Route(cli, model), self.owner)

    def end(self, turn, usage=PRICED, seconds=60):
        self.now += seconds
        turns.end(self.workspace, turn.id, TurnResult(Outcome.FINISHED, usage=usage))

    def submit(self, turn, output=(), evidence=PASSED):
        work.write_checkpoint(self.workspace, turn, turn.task, Checkpoint(f"Do {turn.task}", "Run the tests"))
        entries = [Subtask(**{"desc": "Part", "done_when": "It works", "scope": "src", **entry}) for entry in output]
        work.set_output(self.workspace, turn, turn.task, entries)
        submitted = work.submit(self.workspace, turn, turn.task, Work(self.commit), {}, {})
        work.conclude_checks(self.workspace, submitted, evidence)

    def judge(self, turn, objection=None):
        work.judge(self.workspace, turn, turn.task, Verdict(objection is None, objection or "I ran it"))

    def round(self, name, objection=None, usage=PRICED, **submission):
        """A doer's turn and a reviewer's, of a minute each."""
        self.submit(doer := self.begin(name), **submission)
        self.end(doer, usage)
        self.judge(reviewer := self.begin(name, "reviewer", cli="codex", model="large"), objection)
        self.end(reviewer, usage)

    def merge(self, name):
        tip = self.board.goal.tip
        assert branch.land(self.workspace, Landing(tip, tip, {name: self.commit}, True), [self.board.task(name)])
