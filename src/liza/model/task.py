"""A task, as the board stores it."""

from enum import StrEnum
from typing import Annotated

from msgspec import Meta

from liza.model.anomaly import Severity
from liza.model.config import Complexity
from liza.model.evidence import Evidence
from liza.model.review import Objections
from liza.util.record import Record
from liza.util.text import one_line

Text = Annotated[str, Meta(min_length=1, max_length=20_000)]


class Stage(StrEnum):
    """Where a task stands in the flow that all pairs share. Each pair has its own names for the lower-case ones."""

    INITIAL = "initial"
    EXECUTING = "executing"
    CHECKING = "checking"  # Submitted and at the gates; shown as the pair's executing state.
    SUBMITTED = "submitted"
    REVIEWING = "reviewing"
    PARTIALLY_APPROVED = "partially-approved"
    REVIEWING_2 = "reviewing-2"
    APPROVED = "approved"
    REJECTED = "rejected"
    CLEAN = "clean"
    BLOCKED = "BLOCKED"
    INTEGRATION_FAILED = "INTEGRATION_FAILED"
    MERGED = "MERGED"
    ABANDONED = "ABANDONED"
    SUPERSEDED = "SUPERSEDED"


FOR_DOER = (Stage.INITIAL, Stage.REJECTED, Stage.INTEGRATION_FAILED)
FOR_REVIEWER = (Stage.SUBMITTED, Stage.PARTIALLY_APPROVED)
IN_REVIEW = (Stage.REVIEWING, Stage.REVIEWING_2)
DELIVERED = (Stage.MERGED, Stage.CLEAN)
DROPPED = (Stage.ABANDONED, Stage.SUPERSEDED)
TERMINAL = (*DELIVERED, *DROPPED)
LIVE = tuple(stage for stage in Stage if stage not in TERMINAL)


class Subtask(Record, frozen=True):
    """One entry of a planning task's output; a transition makes a task of it."""

    desc: Text
    done_when: Text
    scope: Text
    title: str = ""
    spec_ref: str = ""
    epic_ref: str = ""
    plan_ref: str = ""
    arch_ref: str = ""
    depends_on: tuple[int, ...] = ()  # Indexes of siblings.
    task_depends_on: tuple[str, ...] = ()  # Ids of tasks that already exist.
    validation: tuple[Text, ...] = ()
    criteria: tuple[Text, ...] = ()
    covers: tuple[str, ...] = ()  # Ids of the goal's requirements.
    complexity: Complexity | None = None
    coding_allocation: bool = False  # It is small enough to go to a coder with no more planning.
    severity: Severity | None = None  # Of a scan's finding.
    known_issue: str = ""  # The id of the one that its task will fix.

    @property
    def references(self) -> tuple[str, ...]:
        """Its documents, each as `path` or `path#Heading`."""
        return tuple(filter(None, (self.spec_ref, self.epic_ref, self.arch_ref, self.plan_ref)))


class Checkpoint(Record, frozen=True):
    intent: str
    validation_plan: str
    files_to_modify: tuple[str, ...] = ()
    tdd_not_required: str = ""
    assumptions: str = ""
    risks: str = ""
    spec_verdict: str = ""  # Why the spec is ready to be planned.
    root_cause: str = ""  # Of a bug.


class Submission(Record, frozen=True):
    turn: str
    commit: str
    base: str  # Where the commit left the integration branch.
    number: int = 1
    explanations: dict[str, str] = {}
    proves: dict[str, tuple[str, ...]] = {}  # The tests named for each criterion's number, or requirement's id.
    caveats: tuple[str, ...] = ()


class Approval(Record, frozen=True):
    agent: str
    provider: str
    commit: str
    timestamp: float
    diverse: bool = False  # Its provider was not the doer's.
    reservations: tuple[str, ...] = ()


class Handoff(Record, frozen=True):
    """What one turn leaves for those that follow."""

    timestamp: float
    agent: str
    trigger: str  # context_exhaustion, submission or completion
    summary: str = ""
    next_step: str = ""
    succeeded: tuple[str, ...] = ()
    failed: tuple[str, ...] = ()
    dead_ends: tuple[str, ...] = ()


class Task(Record, frozen=True, kw_only=True):
    id: str
    role_pair: str
    description: str
    done_when: str
    created: float
    title: str = ""
    scope: str = ""
    spec_ref: str = ""
    epic_ref: str = ""
    plan_ref: str = ""
    arch_ref: str = ""
    validation: tuple[str, ...] = ()
    criteria: tuple[str, ...] = ()  # Numbered from 1. Its doer names a test for each.
    covers: tuple[str, ...] = ()  # Ids of the requirements that it owns.
    may_need_no_change: bool = False  # As when it comes from a comment, which may only ask a question.
    complexity: Complexity | None = None
    priority: int = 1  # Lower goes first.
    sprint: int = 1

    stage: Stage = Stage.INITIAL
    since: float = 0  # When it entered this stage.
    depends_on: tuple[str, ...] = ()
    parent_tasks: tuple[str, ...] = ()
    output: tuple[Subtask, ...] = ()
    transitions_due: tuple[str, ...] = ()
    transitions_executed: tuple[str, ...] = ()
    supersedes: tuple[str, ...] = ()
    superseded_by: tuple[str, ...] = ()
    rescope_reason: str = ""
    lineage: tuple[str, ...] = ()  # The tasks whose trouble led to this one, oldest first.

    turn: str | None = None  # The turn that holds the claim, and so the only one that may act on the task.
    assigned_to: str | None = None
    reviewing_by: str | None = None
    authors: tuple[str, ...] = ()
    doer_provider: str = ""
    has_worktree: bool = False
    base_commit: str | None = None
    iteration: int = 0
    continuation: bool = False  # The next claim carries on with this iteration.
    catch_up: bool = False  # The next turn starts by merging the integration branch in.
    crashes: int = 0
    not_before: float = 0
    handoffs: int = 0
    handoff_pending: bool = False
    handoff_events: tuple[Handoff, ...] = ()

    checkpoint: Checkpoint | None = None
    submission: Submission | None = None
    evidence: Evidence = Evidence()
    review_commit: str | None = None
    rejected_commit: str | None = None
    objections: Objections = ()
    approvals: tuple[Approval, ...] = ()
    review_cycles_current: int = 0
    review_cycles_total: int = 0

    blocked_reason: str = ""
    blocked_questions: tuple[str, ...] = ()
    blocks: int = 0
    asks_human: bool = False  # No agent could answer, so the orchestrator is not woken.
    limit_reached: bool = False  # Blocked by a limit, which no agent may lift.
    answers: tuple[str, ...] = ()  # Answers and notes. Each stays until work that followed it has been reviewed.
    answers_shown: int = 0  # How many of them, from the first, the last doer was given.
    decisions: tuple[str, ...] = ()  # The answers that later turns need too.
    opened_paths: tuple[str, ...] = ()  # Protected paths that a human has let this task change.
    integration_failure: str = ""
    merge_commit: str | None = None

    @property
    def headline(self) -> str:
        """A few words for a list or a commit's subject."""
        first_line = self.description.strip().partition("\n")[0]
        return one_line(self.title or first_line)

    @property
    def why_no_change(self) -> str:
        """The doer's reason, if it submitted no change and a reviewer accepted that."""
        for finding in self.evidence.findings:
            if finding.kind == "empty-change" and finding.accepted_by:
                return finding.explanation
        return ""

    @property
    def references(self) -> tuple[str, ...]:
        """Its documents, each as `path` or `path#Heading`."""
        return tuple(filter(None, (self.spec_ref, self.epic_ref, self.arch_ref, self.plan_ref)))
