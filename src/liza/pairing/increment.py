"""An increment, as the header of its file holds it."""

from enum import StrEnum
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct

from liza.model.config import Config
from liza.model.evidence import Finding
from liza.model.review import Objection
from liza.util.record import Record

FORMAT_VERSION = 1
DOER = "doer"

Judgment = Literal["APPROVED", "CHANGES_REQUESTED", "COMMENT"]
Counter = Annotated[int, Meta(ge=0)]
Commit = Annotated[str, Meta(pattern="^[0-9a-f]{40,64}$")]


class Phase(StrEnum):
    DRAFT = "DRAFT"
    ANALYZING = "ANALYZING"
    ANALYSIS_SUBMITTED = "ANALYSIS_SUBMITTED"
    REVIEWING_ANALYSIS = "REVIEWING_ANALYSIS"
    ANALYSIS_APPROVED = "ANALYSIS_APPROVED"
    ANALYSIS_CHANGES_REQUESTED = "ANALYSIS_CHANGES_REQUESTED"
    PLANNING = "PLANNING"
    PLANNING_SUBMITTED = "PLANNING_SUBMITTED"
    REVIEWING_PLAN = "REVIEWING_PLAN"
    PLAN_APPROVED = "PLAN_APPROVED"
    PLAN_CHANGES_REQUESTED = "PLAN_CHANGES_REQUESTED"
    RED_TESTING = "RED_TESTING"
    RED_TEST_SUBMITTED = "RED_TEST_SUBMITTED"
    REVIEWING_RED_TEST = "REVIEWING_RED_TEST"
    RED_TEST_APPROVED = "RED_TEST_APPROVED"
    RED_TEST_CHANGES_REQUESTED = "RED_TEST_CHANGES_REQUESTED"
    CODING = "CODING"
    CODE_SUBMITTED = "CODE_SUBMITTED"
    REVIEWING_CODE = "REVIEWING_CODE"
    READY_TO_COMMIT = "READY_TO_COMMIT"
    CODE_CHANGES_REQUESTED = "CODE_CHANGES_REQUESTED"
    FOLLOWUP_REVIEW = "FOLLOWUP_REVIEW"
    COMMITTED = "COMMITTED"
    MERGED = "MERGED"
    CLEANED_UP = "CLEANED_UP"
    BLOCKED = "BLOCKED"
    STOPPED = "STOPPED"


class Stage(NamedTuple):
    name: str
    counter: str
    working: Phase
    submitted: Phase
    reviewing: Phase
    approved: Phase
    rejected: Phase


def _stage(name: str, counter: str, first: Phase) -> Stage:
    """A stage's five phases stand in `Phase` in the order of its fields."""
    start = list(Phase).index(first)
    return Stage(name, counter, *list(Phase)[start : start + 5])


ANALYSIS = _stage("analysis", "analysis_revision", Phase.ANALYZING)
PLAN = _stage("plan", "plan_revision", Phase.PLANNING)
RED_TEST = _stage("red-test", "red_test_round", Phase.RED_TESTING)
CODE = _stage("code", "code_review_round", Phase.CODING)
STAGES = {stage.name: stage for stage in (ANALYSIS, PLAN, RED_TEST, CODE)}

LANDING = (Phase.READY_TO_COMMIT, Phase.COMMITTED, Phase.MERGED)
OVER = (Phase.CLEANED_UP, Phase.STOPPED)
TERMINAL = (*OVER, Phase.BLOCKED)


class Agent(Record, frozen=True):
    role: Literal["doer", "reviewer"]
    last_seen: str = ""
    cli: str | None = None  # Set by `liza pair run`.
    verdict: Judgment | None = None  # On the present round.
    reviewing: str | None = None  # The round that `wait` last gave it. Its next verdict is about that one.


class Increment(Struct, frozen=True, kw_only=True):
    format_version: int
    revision: Counter = 0
    name: Annotated[str, Meta(pattern=r"^[^/.~][^/~]*$")]
    goal: str
    created: str
    phase: Phase
    yolo: bool = False
    rca_required: bool = False
    red_test_required: bool = False
    required_reviewers: tuple[str, ...] = ()
    agents: dict[str, Agent] = {}

    analysis_revision: Counter = 0
    plan_revision: Counter = 0
    red_test_round: Counter = 0
    code_review_round: Counter = 0
    rejections: Counter = 0  # Rounds of the present stage that went back to the doer.
    blocked_from: Phase | None = None
    blocked_reason: str | None = None

    repo_root: str  # Relative to the file when that is inside it, so that a copy of the project is its own.
    base_branch: str | None = None
    base_sha: Commit
    red_test_sha: Commit | None = None
    submitted_sha: Commit | None = None  # The worktree's files as last submitted, as one commit on the base.
    commit_sha: Commit | None = None
    merged_into: str | None = None
    merged_at: str | None = None
    worktree_removed: bool = False

    objections: tuple[Objection, ...] = ()
    findings: tuple[Finding, ...] = ()
    config: Config = Config()

    @property
    def topic_branch(self) -> str:
        return f"pair/{self.name}"

    @property
    def stages(self) -> list[Stage]:
        optional = {ANALYSIS: self.rca_required, RED_TEST: self.red_test_required}
        return [stage for stage in STAGES.values() if optional.get(stage, True) or self.phase in stage]

    @property
    def stage(self) -> Stage | None:
        """The stage that the phase belongs to."""
        if self.phase is Phase.FOLLOWUP_REVIEW:
            return CODE
        return next((stage for stage in STAGES.values() if self.phase in stage), None)

    @property
    def due(self) -> Stage | None:
        """What the doer may submit now."""
        stage, stages = self.stage, self.stages
        if self.phase is Phase.DRAFT:
            return stages[0]
        if stage and stage is not CODE and self.phase is stage.approved:
            return stages[stages.index(stage) + 1]
        return stage if stage and self.phase in (stage.working, stage.rejected) else None

    @property
    def in_review(self) -> bool:
        stage = self.stage
        return stage is not None and self.phase in (stage.submitted, stage.reviewing, Phase.FOLLOWUP_REVIEW)

    @property
    def binds_tree(self) -> bool:
        """Whether an edit in the worktree would void the round."""
        return self.phase is Phase.READY_TO_COMMIT or (self.in_review and self.stage is CODE)

    @property
    def round(self) -> str:
        """As in `plan, round 2`."""
        return f"{self.stage.name}, round {self.rounds(self.stage)}" if self.stage else ""

    def rounds(self, stage: Stage) -> int:
        return int(getattr(self, stage.counter))

    def agent(self, name: str) -> Agent:
        return self.agents.get(name) or Agent("doer" if name == DOER else "reviewer")

    @property
    def verdicts(self) -> dict[str, Judgment | None]:
        return {name: self.agent(name).verdict for name in self.required_reviewers}

    @property
    def unanimous(self) -> bool:
        return set(self.verdicts.values()) == {"APPROVED"}

    @property
    def awaited(self) -> list[str]:
        """Who has yet to judge this round. A rejection leaves it open to them, so that all objections come at once."""
        if not self.stage or not (self.in_review or self.phase is self.stage.rejected):
            return []
        return [name for name, verdict in self.verdicts.items() if verdict in (None, "COMMENT")]

    @property
    def headless(self) -> bool:
        return self.agent(DOER).cli is not None
