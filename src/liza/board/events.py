"""Each kind of event on the board, with its details. Names and fields are stored, and shown in JSON, so they stay.

A detail that is blank is not stored, so each that can be blank has a default.
"""

from collections.abc import Sequence
from typing import Any, ClassVar, TypeVar

import msgspec

from liza.model.config import Mode
from liza.model.evidence import Finding
from liza.model.goal import Trigger
from liza.model.review import Ruling
from liza.model.task import Subtask
from liza.util.record import Record

D = TypeVar("D", bound="Details")


class Details(msgspec.Struct, frozen=True):
    NAME: ClassVar[str]

    def stored(self) -> dict[str, Any]:
        fields = msgspec.structs.asdict(self)
        return {key: value for key, value in fields.items() if value not in (None, "", (), [], {})}


class Event(Record, frozen=True):
    seq: int
    time: float
    name: str
    agent: str
    task: str | None
    details: dict[str, Any]  # As stored, for showing. To use one of them, `read` the event.

    def is_a(self, *kinds: type[Details]) -> bool:
        return any(self.name == kind.NAME for kind in kinds)

    def read(self, kind: type[D]) -> D:
        return msgspec.convert(self.details, kind, str_keys=True)


# The goal and its sprints


class GoalStarted(Details, frozen=True):
    NAME = "goal_started"
    description: str = ""


class GoalCompleted(Details, frozen=True):
    NAME = "goal_completed"
    commit: str = ""


class HiddenTestsRun(Details, frozen=True):
    NAME = "hidden_tests_run"
    commit: str = ""
    summary: str = ""


class ScanSkipped(Details, frozen=True):
    NAME = "scan_skipped"
    reason: str = ""


class SprintStarted(Details, frozen=True):
    NAME = "sprint_started"
    sprint: int = 0


class SprintCheckpoint(Details, frozen=True):
    NAME = "sprint_checkpoint"
    reason: str = ""
    trigger: Trigger = Trigger.MANUAL
    sprint: int = 0


class SprintResumed(Details, frozen=True):
    NAME = "sprint_resumed"
    sprint: int = 0


class SprintCompleted(Details, frozen=True):
    NAME = "sprint_completed"
    sprint: int = 0


class ModeChanged(Details, frozen=True):
    NAME = "mode_changed"
    mode: Mode
    reason: str = ""


class ConfigChanged(Details, frozen=True):
    NAME = "config_changed"
    key: str = ""
    value: Any = None


class PipelineEdited(Details, frozen=True):
    NAME = "pipeline_edited"


class BaseTested(Details, frozen=True):
    NAME = "base_tested"
    summary: str = ""


class HumanNote(Details, frozen=True):
    NAME = "human_note"
    message: str = ""


class HumanCommit(Details, frozen=True):
    NAME = "human_commit"
    commit: str = ""
    previous: str = ""


class Shipped(Details, frozen=True):
    NAME = "shipped"
    branch: str = ""
    commit: str = ""
    base: str = ""


# The task graph


class Created(Details, frozen=True):
    NAME = "created"
    description: str = ""


class Edited(Details, frozen=True):
    NAME = "edited"
    description: str = ""
    done_when: str = ""
    scope: str = ""
    priority: int | None = None
    depends_on: Sequence[str] = ()


class DependenciesRewritten(Details, frozen=True):
    NAME = "dependencies_rewritten"
    reason: str = ""
    depends_on: Sequence[str] = ()


class TransitionExecuted(Details, frozen=True):
    NAME = "transition_executed"
    transition: str = ""
    children: Sequence[str] = ()


class Replanned(Details, frozen=True):
    NAME = "replanned"
    reason: str = ""
    superseded_by: Sequence[str] = ()
    voided_output: Sequence[Subtask] = ()


class Superseded(Details, frozen=True):
    NAME = "superseded"
    reason: str = ""
    superseded_by: Sequence[str] = ()
    changed: str | None = None
    recoverability_command: str | None = None


class Abandoned(Details, frozen=True):
    NAME = "abandoned"
    reason: str = ""


class Blocked(Details, frozen=True):
    NAME = "blocked"
    reason: str = ""
    questions: Sequence[str] = ()


class Unblocked(Details, frozen=True):
    NAME = "unblocked"
    reason: str = ""


# Work on a task


class Claimed(Details, frozen=True):
    NAME = "claimed"


class ReclaimedAfterRejection(Details, frozen=True):
    NAME = "reclaimed_after_rejection"


class ClaimedForIntegrationFix(Details, frozen=True):
    NAME = "claimed_for_integration_fix"


class HandoffResumed(Details, frozen=True):
    NAME = "handoff_resumed"


class ReviewClaimed(Details, frozen=True):
    NAME = "review_claimed"
    commit: str | None = None


class SubmissionWithdrawn(Details, frozen=True):
    NAME = "submission_withdrawn"
    reason: str = ""


class ClaimReleased(Details, frozen=True):
    NAME = "claim_released"
    reason: str = ""
    holder: str = ""


class PreExecutionCheckpoint(Details, frozen=True):
    NAME = "pre_execution_checkpoint"
    intent: str = ""
    validation_plan: str = ""
    files_to_modify: Sequence[str] = ()
    tdd_not_required: str = ""
    assumptions: str = ""
    risks: str = ""
    spec_verdict: str = ""
    root_cause: str = ""


class TaskOutputSet(Details, frozen=True):
    NAME = "task_output_set"
    entries: int = 0


class NoteLeft(Details, frozen=True):
    NAME = "note_left"
    note: str = ""
    succeeded: Sequence[str] = ()
    failed: Sequence[str] = ()
    dead_ends: Sequence[str] = ()


class HandoffInitiated(Details, frozen=True):
    NAME = "handoff_initiated"
    summary: str = ""
    next_action: str = ""


class SubmissionReceived(Details, frozen=True):
    NAME = "submission_received"
    commit: str = ""
    contested: Sequence[int] = ()


class SubmissionRefused(Details, frozen=True):
    NAME = "submission_refused"
    commit: str = ""
    reason: str = ""
    findings: Sequence[Finding] = ()


class SubmittedForReview(Details, frozen=True):
    NAME = "submitted_for_review"
    commit: str = ""
    repros_passed: Sequence[int] = ()  # The numbers of the objections that they answer.


class Verdict(Details, frozen=True):
    commit: str | None = None
    reason: str = ""
    objections: Sequence[int] = ()
    rulings: dict[int, Ruling] = {}
    accepted: Sequence[str] = ()


class Approved(Verdict, frozen=True):
    NAME = "approved"


class Rejected(Verdict, frozen=True):
    NAME = "rejected"
    repros: Sequence[str] = ()  # Each was seen to fail.


class IntegrationFailed(Details, frozen=True):
    NAME = "integration_failed"
    reason: str = ""
    commit: str | None = None
    tests: Sequence[str] = ()


class Merged(Details, frozen=True):
    NAME = "merged"
    commit: str = ""
    tests_ran: bool = False


class Clean(Details, frozen=True):
    NAME = "clean"
    commit: str = ""
    tests_ran: bool = False


class WorkSalvaged(Details, frozen=True):
    NAME = "work_salvaged"
    ref: str | None = None


class StartedAfresh(Details, frozen=True):
    NAME = "started_afresh"
    ref: str | None = None


class TaskRecovered(Details, frozen=True):
    NAME = "task_recovered"
    reason: str = ""
    ref: str | None = None


# Agents


class AgentRegistered(Details, frozen=True):
    NAME = "agent_registered"
    provider: str = ""


class AgentLeft(Details, frozen=True):
    NAME = "agent_left"
    reason: str = ""


class OrchestratorWoken(Details, frozen=True):
    NAME = "orchestrator_woken"
    reason: str = ""


class TurnFailed(Details, frozen=True):
    NAME = "turn_failed"
    reason: str = ""


class TurnReattached(Details, frozen=True):
    NAME = "turn_reattached"


class ProviderPaused(Details, frozen=True):
    NAME = "provider_paused"
    message: str = ""
    provider: str = ""
    until: str = ""


# Alerts and the circuit breaker


class Alert(Details, frozen=True):
    NAME = "alert"
    category: str = ""
    message: str = ""
    urgent: bool = False
    about: str | None = None


class AnomalyLogged(Details, frozen=True):
    NAME = "anomaly"
    type: str = ""
    about: str | None = None
    summary: str = ""
    details: dict[str, str] = {}


class CircuitBreakerTripped(Details, frozen=True):
    NAME = "circuit_breaker_tripped"
    pattern: str = ""
    severity: str = ""
    response: str = ""
    message: str = ""
    remedy: str = ""
    evidence: Sequence[dict[str, Any]] = ()


class DiscoveryLogged(Details, frozen=True):
    NAME = "discovery_logged"
    description: str = ""
    discovery: str = ""


class DiscoverySettled(Details, frozen=True):
    NAME = "discovery_settled"
    message: str = ""
