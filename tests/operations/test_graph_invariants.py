"""Random agents and a random human work on a whole goal, through the real operations and board."""

import random
from graphlib import TopologicalSorter

import pytest

from liza.git.private import Work
from liza.git.repo import Repo
from liza.model.config import Config, Route
from liza.model.evidence import Evidence
from liza.model.goal import Landing, Progress, Trigger
from liza.model.review import Verdict
from liza.model.task import DELIVERED, DROPPED, FOR_DOER, FOR_REVIEWER, LIVE, Checkpoint, Stage, Subtask
from liza.model.turn import Outcome, Turn, TurnResult
from liza.operations.agent import seats, turns
from liza.operations.goal import branch, checkpoints, goals, plan_edits, plans, rescans, sprints
from liza.operations.task import tasks, work
from liza.operations.workspace import Caller
from liza.reports import goal_status
from liza.util.refusal import Refusal

HUMAN = Caller()
AGENT = Caller(
    "orchestrator-1",
    Turn(id="o", agent="orchestrator-1", role="orchestrator", type="orchestrator", task=None, provider="p", started=0),
)
PAIRS = ("epic-planning-main-pair", "epic-planning-pair", "us-writing-pair", "code-planning-pair", "coding-pair")
MOST = 25  # Tasks, from which on plans stop fanning out.


class Goal:
    def __init__(self, project, seed):
        self.dice, repo = random.Random(seed), Repo(project.root)
        config = Config(auto_resume=bool(seed % 2), max_global_integration_generations=99)
        proposal = goals.propose(repo, "Build it", spec=None, entry_point=None, pipeline=None, config=config)
        self.workspace = goals.begin(repo, proposal)
        self.board, self.pipeline, self.owner = self.workspace.board, self.workspace.pipeline, seats.this_process()
        self.board.rows("PRAGMA synchronous = off")
        self.known, self.unaccepted = {}, set()

    def some(self, stages=LIVE, most=1):
        """Mostly tasks in these stages, and now and then any."""
        fitting = [task.id for task in self.known.values() if task.stage in stages]
        among = fitting if fitting and self.dice.random() < 0.8 else [*self.known, "unknown"]
        return self.dice.sample(among, min(len(among), most))

    def someone(self):
        return self.dice.choice([HUMAN, AGENT])

    def begin(self, task_id, role):
        return turns.begin(self.workspace, f"{role}-1", task_id, Route("p"), self.owner)

    def deliver(self, task_id, *, blocks=False):
        workspace, task = self.workspace, self.board.task(task_id)
        pair = self.pipeline.pair(task.role_pair)
        turn = self.begin(task_id, pair.doer)
        assert all(self.known[name].stage in DELIVERED for name in task.depends_on)
        work.write_checkpoint(workspace, turn, task_id, Checkpoint("Intent", "Plan"))
        if blocks:
            work.block(workspace, turn, task_id, "Unclear", (), asks_human=False)
        else:
            small = len(self.known) < MOST
            count = (small and self.dice.random() < 0.3) if pair.starts_when else 1 + small * self.dice.randrange(3)
            work.set_output(workspace, turn, task_id, [self.entry(index) for index in range(count)])
            submitted = work.submit(workspace, turn, task_id, Work(self.board.goal.tip), {}, {})
            work.conclude_checks(workspace, submitted, Evidence())
        turns.end(workspace, turn.id, TurnResult(Outcome.FINISHED))

    def entry(self, index):
        others = [name for name in self.some() if name in self.known and self.current_ids(name) == {name}]
        return Subtask(
            *("Part", "Done", "src"),
            depends_on=tuple(earlier for earlier in range(index) if self.dice.random() < 0.5),
            task_depends_on=tuple(others if self.dice.random() < 0.2 else ()),
        )

    def finish(self, task_id):
        """Take a task as far as honest agents would."""
        workspace = self.workspace
        if self.board.task(task_id).stage not in (*FOR_REVIEWER, Stage.APPROVED):
            self.deliver(task_id)
        while (task := self.board.task(task_id)).stage in FOR_REVIEWER:
            turn = self.begin(task_id, self.pipeline.pair(task.role_pair).reviewer)
            work.judge(workspace, turn, task_id, Verdict(True))
            turns.end(workspace, turn.id, TurnResult(Outcome.FINISHED))
        tip = self.board.goal.tip
        branch.land(workspace, Landing(tip, tip, {task_id: tip}, tests_ran=True), [task])

    # The moves.

    def work(self):
        ready = [row[0] for row in self.board.ready(LIVE)]
        for task_id in [self.dice.choice(ready)] if ready and self.dice.random() < 0.8 else self.some():
            self.deliver(task_id, blocks=True) if self.dice.random() < 0.15 else self.finish(task_id)

    def add(self, pair=None):
        name, needs = f"t{len(self.known)}", self.some(most=self.dice.randrange(3))
        new = tasks.NewTask(name, "Desc", "Done", role_pair=pair or self.dice.choice(PAIRS), depends=tuple(needs))
        return tasks.add(self.workspace, self.someone(), [new])[0].id

    def cancel(self):
        task = tasks.cancel(self.workspace, caller := self.someone(), *self.some(), "Why")
        self.unaccepted |= {task.id} if caller is AGENT else set()

    def supersede(self):
        [name], caller = self.some(), self.someone()
        with self.board.transaction():
            if self.dice.random() < 0.5:
                heirs = [self.add(self.board.task(name).role_pair)]
            else:
                heirs = self.dice.choice([self.some(most=self.dice.randrange(3)), self.board.task(name).supersedes])
            tasks.supersede(self.workspace, caller, name, heirs, "Why")
        if caller is AGENT and not any(self.board.task(heir).stage in LIVE for heir in heirs):
            self.unaccepted.add(name)

    def retarget(self):
        task = self.board.task(*self.some())
        old = self.dice.choice(task.depends_on or ["none"])
        tasks.retarget(self.workspace, self.someone(), task.id, old, self.some(most=self.dice.randrange(3)), "Why")

    def unblock(self):
        tasks.unblock(self.workspace, self.someone(), *self.some([Stage.BLOCKED]), "Answer")

    def replan(self):
        if waiting := plan_edits.waiting(self.workspace):
            plans.replan(self.workspace, self.dice.choice(waiting).id, "human", "Again", ())

    def proceed(self):
        if waiting := plan_edits.waiting(self.workspace):
            plan = self.dice.choice(waiting)
            plans.proceed(self.workspace, plan.id, plan.transitions_due[0], "human")

    def resume(self):
        if not checkpoints.running(self.board):
            if self.board.sprint.trigger is Trigger.DROPPED_WORK:
                self.unaccepted.clear()
            sprints.resume(self.workspace, "human")

    def play(self, move, *args):
        before = self.board.last_event()
        try:
            move(*args)
        except Refusal as refusal:
            assert refusal.remedy and self.board.last_event() == before, refusal
        self.check()
        sprints.advance(self.workspace)
        self.check()

    # What must always hold.

    def current_ids(self, name):
        task = self.known[name]
        if task.superseded_by or task.stage in DROPPED:
            return {heir for successor in task.superseded_by for heir in self.current_ids(successor)}
        return {name}

    def check(self):
        earlier, self.known = self.known, {task.id: task for task in self.board.tasks()}
        known, live = self.known, [task for task in self.known.values() if task.stage in LIVE]
        assert all(known[name].stage is task.stage for name, task in earlier.items() if task.stage not in LIVE)
        TopologicalSorter({task.id: task.depends_on for task in live}).prepare()
        TopologicalSorter({task.id: task.superseded_by for task in known.values()}).prepare()
        for task in live:
            assert all(self.current_ids(name) == {name} for name in task.depends_on), task
        free = {task.id for task in live if all(known[name].stage in DELIVERED for name in task.depends_on)}
        assert {row[0] for row in self.board.ready(LIVE)} == free
        for task in known.values():
            assert len(set(task.transitions_executed)) == len(task.transitions_executed), task
            if task.id not in earlier and not task.supersedes:
                self.check_origin(task)
        if self.board.goal.status is Progress.COMPLETED:
            assert not live and not self.unaccepted and not rescans.due(self.workspace)
            for task in known.values():
                due = self.pipeline.leaving(task.role_pair) if task.stage is Stage.MERGED else ()
                assert task.superseded_by or {step.name for step in due} <= set(task.transitions_executed), task

    def check_origin(self, task):
        parents = [self.known[name] for name in task.parent_tasks]
        assert all(parent.stage in DELIVERED and not parent.superseded_by for parent in parents), task
        if parents and task.role_pair == "architecture-main-pair":  # Made from a whole cohort.
            stories = [other for other in self.known.values() if other.role_pair == "us-writing-pair"]
            cohort = [other.id for other in stories if other.parent_tasks[:1] == parents[0].parent_tasks[:1]]
            members = {name for member in cohort for name in self.current_ids(member)}
            assert all(self.known[name].stage in DELIVERED for name in members), task

    def see_through(self):
        """Whatever came before, honest agents and a human who says yes complete the goal."""
        while self.board.goal.status is not Progress.COMPLETED:
            before = self.board.last_event()
            self.play(self.resume)
            for task in self.board.tasks([Stage.BLOCKED]):
                self.play(tasks.unblock, self.workspace, HUMAN, task.id, "Answer")
            for name, *_ in self.board.ready((*FOR_DOER, *FOR_REVIEWER, Stage.APPROVED)):
                self.play(self.finish, name)
            assert self.board.last_event() > before, goal_status.needs(self.workspace)


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 12))])
def test_a_goal_stays_consistent_and_can_always_be_completed(project, seed):
    goal = Goal(project, seed)
    weights = {goal.work: 20, goal.resume: 6, goal.add: 2, goal.cancel: 1, goal.supersede: 4}
    weights |= {goal.retarget: 2, goal.unblock: 2, goal.replan: 2, goal.proceed: 2}
    tasks.add(goal.workspace, AGENT, [tasks.NewTask("first", "Desc", "Done", role_pair=PAIRS[seed % 3])])
    goal.check()
    for move in goal.dice.choices(list(weights), list(weights.values()), k=120):
        goal.play(move)

    goal.see_through()
    goal.board.close()
