"""Whose move it is, and the command that makes it."""

import shlex
from pathlib import Path

from liza.model import review
from liza.model.evidence import Strength
from liza.model.review import ObjectionStatus
from liza.model.turn import HUMAN
from liza.pairing import entries
from liza.pairing.blackboard import Blackboard
from liza.pairing.increment import ANALYSIS, CODE, DOER, LANDING, PLAN, RED_TEST, TERMINAL, Increment, Phase
from liza.util.record import Record
from liza.util.text import one_line

_WORK = {
    ANALYSIS: "Find the root cause, with evidence, and change nothing yet.",
    PLAN: "Write the plan: what changes, where, and how it will be shown to work.",
    RED_TEST: "In {worktree}, write only a test that fails for the right reason.",
    CODE: "In {worktree}, carry out the approved plan. There is no need to commit.",
}


_FIELDS_IN_JSON = (
    *("name", "goal", "phase", "yolo", "rca_required", "red_test_required", "required_reviewers", "verdicts"),
    *("analysis_revision", "plan_revision", "red_test_round", "code_review_round", "objections", "findings"),
    *("base_branch", "base_sha", "topic_branch", "submitted_sha", "commit_sha", "merged_into", "merged_at"),
    *("worktree_removed", "blocked_reason"),
)


class Step(Record, frozen=True, omit_defaults=False):
    actor: str | None  # None when nobody has anything left to do.
    instruction: str
    command: str | None = None
    alternative: str | None = None
    ask_human: bool = False  # Whoever runs the command needs the human's yes first.


def question(increment: Increment) -> str | None:
    """What the human is asked at this phase, if it is one of the doer's gates and was not delegated."""
    if increment.yolo:
        return None
    questions = {
        Phase.DRAFT: "Start?",
        Phase.PLAN_APPROVED: "Start coding?",
        Phase.READY_TO_COMMIT: f"Commit the approved code to {increment.topic_branch}?",
        Phase.COMMITTED: f"Check the merge and fast-forward {increment.base_branch or 'your branch'}?",
        Phase.MERGED: "Remove the worktree?",
    }
    if increment.headless:  # In a session, the doer asks before it submits.
        questions[Phase.ANALYSIS_SUBMITTED] = "Send this analysis to the reviewers?"
        questions[Phase.PLANNING_SUBMITTED] = "Send this plan to the reviewers?"
    return questions.get(increment.phase)


def agents_to_wake(increment: Increment) -> list[str]:
    """The agents that `wait` releases. The doer moves at a human's gate too, since it has to ask."""
    if increment.phase in TERMINAL:
        return []
    if increment.awaited or increment.in_review:
        return increment.awaited
    return [DOER]


class Guide:
    def __init__(self, blackboard: Blackboard, increment: Increment, cwd: Path, *, in_turn: bool = False) -> None:
        """A turn of `liza pair run` stands in its own checkout, and the run does the asking."""
        self.blackboard = blackboard
        self.increment = increment
        self.in_turn = in_turn
        self.worktree = blackboard.checkouts.links / increment.name
        root = blackboard.repo.root
        path = blackboard.path
        is_in_project = cwd.is_relative_to(root) or cwd.is_relative_to(blackboard.checkouts.folder)
        if is_in_project and path.is_relative_to(root):
            path = path.relative_to(root)
        self.file = str(path)

    def command(self, verb: str, rest: str = "") -> str:
        return f"liza pair {verb} {shlex.quote(self.file)} {rest}".strip()

    def step(self, viewer: str | None = None) -> Step:
        """The viewer's next step, or with no viewer, that of whoever must move."""
        increment = self.increment
        if increment.phase in TERMINAL:
            return self._ending()
        agent = None if viewer == HUMAN else viewer
        if increment.headless and not agent:
            return self._of_a_run()
        moving = agents_to_wake(increment)
        if agent and agent not in moving:
            return Step(agent, f"Wait for {_in_words(moving)}.", self.wait_command(agent))
        if not moving:
            return Step("reviewer", "No reviewer has joined.", self.command("join", "--as reviewer-1"))
        if moving != [DOER]:
            return self._review(agent or moving[0])
        if increment.phase in LANDING:
            return self._landing()
        return self._work()

    def _of_a_run(self) -> Step:
        resume = self.command("run --file")
        asked = question(self.increment)
        if asked:
            return Step(HUMAN, asked, f"{resume} --approve", self._send_back(), ask_human=True)
        actors = agents_to_wake(self.increment) or [HUMAN]
        return Step(actors[0], "If the run is not going, resume it.", resume)

    def _work(self) -> Step:
        stage = self.increment.due
        assert stage
        is_prose = stage in (ANALYSIS, PLAN)
        folder = "the current folder" if self.in_turn else self.worktree
        told = [_WORK[stage].format(worktree=folder)]
        if review.open_objections(self.increment.objections):
            told.append("Fix each open objection, or add --contest 'N=THE HARM THAT THE FIX WOULD DO'.")
        moments = self._moments_to_ask(is_prose=is_prose)
        if moments:
            told.append(f"Get your human's yes {' and '.join(moments)}.")
        placeholder = f"THE {stage.name.upper()}" if is_prose else "WHAT YOU DID AND RAN"
        command = self.command("submit", f"{stage.name} --as doer --text '{placeholder}'")
        return Step(DOER, " ".join(told), command, ask_human=bool(moments))

    def _moments_to_ask(self, *, is_prose: bool) -> list[str]:
        if self.increment.yolo or self.in_turn:
            return []
        moments = []
        if question(self.increment):
            moments.append("before you begin")
        if is_prose:
            moments.append("before you submit")
        return moments

    def wait_command(self, name: str) -> str:
        return self.command("wait", f"--as {name}")

    def _review(self, name: str) -> Step:
        increment = self.increment
        if increment.agent(name).reviewing not in (None, increment.round):
            return Step(name, "A new round has replaced the one you were given.", self.wait_command(name))
        told = f"Review the {increment.round}, as the file has it."
        if increment.stage in (RED_TEST, CODE):
            told += f" The change is `git diff {increment.base_sha:.12} {increment.submitted_sha:.12}`."
            if not self.in_turn:
                told += f" Edit nothing in {self.worktree}."
        kinds = sorted({found.kind for found in increment.findings if found.strength is Strength.ANSWER})
        accepts = "".join(f" --accept {kind}" for kind in kinds)
        rulings = ""
        for item in increment.objections:
            if item.reviewer == name and item.status is ObjectionStatus.CONTESTED:
                rulings += f" --rule '{item.number}=accept|counter|refute|escalate:WHY'"
        objection = "--objection 'WHAT IS WRONG::WHAT CLOSES IT'"
        return Step(
            name,
            told,
            self.command("verdict", f"APPROVED --as {name}{accepts} --text 'WHAT YOU CHECKED'"),
            self.command("verdict", f"CHANGES_REQUESTED --as {name} {objection}{rulings}"),
        )

    def _landing(self) -> Step:
        asked = question(self.increment)
        if asked:
            is_committed = self.increment.phase is Phase.COMMITTED
            other = self.command("finish") if is_committed else self._send_back()
            return Step(HUMAN, f"{asked} Only on the human's yes:", self.command("approve"), other, ask_human=True)
        told = f"Commit to {self.increment.topic_branch}, check its merge and clean up. The human's branch stays put."
        return Step(DOER, told, self.command("finish", "--as doer"))

    def _send_back(self) -> str | None:
        if self.increment.phase in (Phase.DRAFT, Phase.MERGED):
            return None
        return self.command("verdict", "CHANGES_REQUESTED --as human --text 'WHAT TO CHANGE'")

    def _ending(self) -> Step:
        increment = self.increment
        if increment.phase is Phase.BLOCKED:
            answer = self.command("approve", "--text 'YOUR ANSWER'")
            return Step(HUMAN, f"Blocked: {increment.blocked_reason}", answer, self.command("stop"), ask_human=True)
        if increment.phase is Phase.STOPPED:
            return Step(None, "It was stopped.", None if increment.worktree_removed else self.command("stop"))
        if increment.merged_into:
            return Step(None, f"Done. The work is on {increment.merged_into}.")
        told = f"Done. The work is on {increment.topic_branch}, and your branch was not moved."
        return Step(HUMAN, told, landing_command(self.blackboard, increment), ask_human=True)

    def result(self, viewer: str | None) -> dict[str, object]:
        fields = {key: getattr(self.increment, key) for key in _FIELDS_IN_JSON}
        return fields | {
            "file": str(self.blackboard.path),
            "worktree_path": str(self.worktree),
            "terminal": self.increment.phase in TERMINAL,
            "next": self.step(viewer),
        }

    def text(self, viewer: str | None) -> str:
        increment = self.increment
        lines = [f"{increment.name} is at {increment.phase}: {one_line(increment.goal)}"]
        has_verdicts = increment.stage and any(increment.verdicts.values())
        if increment.awaited or has_verdicts:
            verdicts = (f"{name} {verdict or 'to come'}" for name, verdict in increment.verdicts.items())
            lines.append(f"Verdicts on the {increment.round}: {', '.join(verdicts)}")
        objections = entries.objections(review.open_objections(increment.objections))
        lines.append(entries.for_terminal(objections).strip())
        step = self.step(viewer)
        lines.append(f"{step.actor}: {step.instruction}" if step.actor else step.instruction)
        if step.command:
            lines.append(f"  next: {step.command}")
        if step.alternative:
            lines.append(f"    or: {step.alternative}")
        return "\n".join(line for line in lines if line)


def _in_words(agents: list[str]) -> str:
    if not agents:
        return "a reviewer to join"
    if agents == [DOER]:
        return "the doer"
    return " and ".join(agents)


def landing_command(blackboard: Blackboard, increment: Increment) -> str:
    """What the user types to take the result."""
    repo = blackboard.repo
    base = increment.base_branch
    tip = base and repo.branch_tip(base)
    result = repo.branch_tip(increment.topic_branch)
    if not (base and tip and result and repo.contains(tip, increment.base_sha)):
        return f"git cherry-pick {increment.commit_sha}"
    verb = "merge --ff-only" if repo.contains(result, tip) else "merge"
    merge = f"git {verb} {shlex.quote(increment.topic_branch)}"
    if repo.checked_out_at(base) == str(repo.root):
        return merge
    return f"git switch {shlex.quote(base)} && {merge}"
