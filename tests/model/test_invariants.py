"""Random operations, legal or not, never break what the design promises."""

import random
from collections import Counter

import pytest

from liza.model import lifecycle
from liza.model.config import Config
from liza.model.evidence import Evidence, Finding, Strength
from liza.model.review import Answer, Ruling, Verdict
from liza.model.task import IN_REVIEW, TERMINAL, Handoff, Stage, Submission, Task
from liza.model.turn import Turn
from liza.util.refusal import Refusal

CONFIG = Config(max_coder_iterations=4, max_review_cycles=3, crash_restart_threshold=3, max_handoffs=2)
AGENTS = ("ada", "bob", "cy")  # Any of them may try any role.


class Life:
    """One task, and a record of what really happened to it, kept apart from the rules."""

    def __init__(self, dice):
        self.dice, self.quorum = dice, dice.choice([1, 2])
        self.task = Task(id="t", role_pair="pair", description="D", done_when="D", created=0)
        self.turns = [self.new_turn("doer")]
        self.authors, self.passed, self.needs_answer, self.approvals = set(), set(), set(), []

    def new_turn(self, kind):
        agent, commit = self.dice.choice(AGENTS), self.task.review_commit if kind == "reviewer" else "tip"
        return Turn(
            id=str(self.dice.random()),
            agent=agent,
            role=kind,
            type=kind,
            task="t",
            provider="p",
            started=0,
            commit=commit,
        )

    def some_turn(self):
        return self.turns[-1] if self.dice.random() < 0.8 else self.dice.choice(self.turns)

    def claim(self):
        turn, unmet = self.new_turn("doer"), ["other"] * (self.dice.random() < 0.2)
        after = lifecycle.claim(self.task, turn, unmet)
        assert not unmet and self.task.turn is None
        self.turns.append(turn)
        self.authors.add(turn.agent)
        return after

    def claim_review(self):
        after = lifecycle.claim_review(self.task, turn := self.new_turn("reviewer"))
        assert self.task.turn is None
        self.turns.append(turn)
        return after

    def submit(self):
        turn, dice = self.some_turn(), self.dice
        submission = Submission(turn.id, f"c{dice.random()}", "tip", explanations=dice.choice([{}, {"odd": "why"}]))
        after = lifecycle.submit(self.task, turn, submission, dice.choice([{}, {}, {1: f"harm {dice.random()}"}]))
        assert turn is self.turns[-1] and turn.type == "doer"
        return after

    def check(self):
        strength = self.dice.choice([Strength.NOTE, Strength.NOTE, Strength.ANSWER, Strength.REFUSE])
        after = lifecycle.conclude_checks(self.task, Evidence((Finding("odd", strength, "detail"),)), CONFIG)
        if strength is not Strength.REFUSE:
            self.passed.add(after.submission.commit)
        if strength is Strength.ANSWER:
            self.needs_answer.add(after.submission.commit)
        return after

    def judge(self):
        turn, dice = self.some_turn(), self.dice
        rulings = dice.choice([{}, {}, {1: Ruling(dice.choice(list(Answer)), "why")}])
        verdict = Verdict(dice.random() < 0.5, "reason", rulings=rulings, accepts=dice.choice([(), ("odd",)]))
        after = lifecycle.judge(self.task, turn, verdict, quorum=self.quorum, config=CONFIG, now=0)
        assert turn is self.turns[-1] and turn.type == "reviewer"
        if verdict.approves:
            assert verdict.accepts or turn.commit not in self.needs_answer
            self.approvals.append(turn)
        return after

    def land(self):
        after = lifecycle.land(self.task, "merge", clean=False, transitions=())
        reviews = [turn for turn in self.approvals if turn.commit == after.review_commit]
        assert after.review_commit in self.passed and after.review_commit == after.submission.commit
        assert len({turn.id for turn in reviews}) >= self.quorum
        assert not {turn.agent for turn in reviews} & self.authors
        return after

    def mishap(self):
        task, held = self.task, self.task.turn is not None and self.task.stage is not Stage.CHECKING
        return self.dice.choice([
            lambda: lifecycle.release(task),
            lambda: lifecycle.crash(task, "boom", CONFIG, 0) if held else task,
            lambda: lifecycle.hand_off(task, Handoff(0, "ada", "context_exhaustion"), CONFIG),
            lambda: lifecycle.fail_integration(task, "conflict", CONFIG),
            lambda: lifecycle.unblock(task, "answer", by_human=self.dice.random() < 0.5),
        ])()  # fmt: skip

    def drop(self):
        if self.dice.random() < 0.5:
            return lifecycle.cancel(self.task, "why")
        return lifecycle.supersede(self.task, ["next"], "why")

    def step(self):
        moves = [self.claim, self.claim_review, self.submit, self.check, self.judge, self.land, self.mishap, self.drop]
        before = self.task
        try:
            task = self.task = self.dice.choices(moves, [10, 10, 10, 10, 10, 2, 10, 0.2])[0]()
        except Refusal as refusal:
            assert refusal.message and refusal.remedy
            return
        assert before.stage not in TERMINAL or task == before
        assert bool(task.turn) == (task.stage in (Stage.EXECUTING, *IN_REVIEW)) or task.stage is Stage.CHECKING
        assert task.iteration <= CONFIG.max_coder_iterations
        assert task.review_cycles_current <= CONFIG.max_review_cycles
        assert task.stage is not Stage.BLOCKED or task.blocked_reason


@pytest.mark.parametrize("seed", range(3))
def test_random_operations_hold_the_invariants(seed):
    dice, reached = random.Random(seed), Counter()
    for _ in range(150):
        life = Life(dice)
        for _ in range(200):
            life.step()
            reached[life.task.stage] += 1

    assert set(reached) == set(Stage) - {Stage.CLEAN}
