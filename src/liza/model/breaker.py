"""The patterns of anomalies that more turns will not cure."""

import re
from collections.abc import Sequence
from typing import Literal

from liza.model import anomaly
from liza.model.anomaly import Anomaly
from liza.util.record import Record


class Pattern(Record, frozen=True):
    name: str
    severity: str
    types: tuple[str, ...]
    needed: int
    explanation: str  # `{count}` and `{shared}` are filled in.
    remedy: str  # `{liza}` stands for how a command begins.
    same: str = ""  # A detail that the anomalies must share.
    flag: str = ""  # A detail that must be true.
    across_tasks: bool = False  # It counts tasks, and starts again at each merge, which shows that the system works.
    or_agents: int | None = None  # This many reporters are enough too.
    response: Literal["HALT", "CHECKPOINT"] = "HALT"


PATTERNS = (
    Pattern(
        name="retry_cluster",
        severity="ARCHITECTURE_FLAW",
        types=("retry_loop",),
        needed=3,
        explanation="Agents went round in circles {count} times on one error: {shared}.",
        remedy="Revisit the design where the error arises.",
        same="error_pattern",
    ),
    Pattern(
        name="debt_accumulation",
        severity="SCOPE_FLAW",
        types=("trade_off",),
        needed=3,
        explanation="{count} trade-offs have left debt behind.",
        remedy="Cut the scope, or add tasks that pay the debt.",
        flag="debt_created",
    ),
    Pattern(
        name="assumption_cascade",
        severity="SPEC_FLAW",
        types=("assumption_violated",),
        needed=2,
        explanation="One assumption proved false {count} times: {shared}.",
        remedy="Correct the spec, and replace the tasks that rest on the assumption.",
        same="assumption",
    ),
    Pattern(
        name="spec_gap_cluster",
        severity="SPEC_FLAW",
        types=("spec_ambiguity",),
        needed=2,
        explanation="{shared} was found ambiguous {count} times.",
        remedy="Clarify that part of the spec.",
        same="spec_ref",
    ),
    Pattern(
        name="workaround_pattern",
        severity="ARCHITECTURE_FLAW",
        types=("workaround", "trade_off"),
        needed=2,
        explanation="Agents worked around one cause {count} times: {shared}.",
        remedy="Fix the cause, or add a task that does.",
        same="root_cause",
    ),
    Pattern(
        name="external_service_outage",
        severity="EXTERNAL_DEPENDENCY",
        types=("external_blocker",),
        needed=2,
        explanation="{shared} has blocked work {count} times.",
        remedy="Wait for the service, or take it up with its owner.",
        same="blocker_service",
    ),
    Pattern(
        name="planning_review_churn",
        severity="PLANNING_CONVERGENCE_DEGRADED",
        types=(anomaly.PLAN_REJECTIONS,),
        needed=1,
        explanation="A plan was rejected again and again, and all later work will rest on it.",
        remedy="Read the rejections, and settle in the spec what the planner and the reviewer disagree on.",
    ),
    Pattern(
        name="blocked_replacement_chain",
        severity="RECOVERY_CONVERGENCE_DEGRADED",
        types=(anomaly.REBLOCKED,),
        needed=1,
        explanation="Blocked work was replaced twice, and is blocked again.",
        remedy="Decide on it yourself: answer its question with `{liza} unblock-task`, or cancel it.",
    ),
    Pattern(
        name="crash_cluster",
        severity="ENVIRONMENT_FLAW",
        types=(anomaly.CRASHES,),
        needed=3,
        explanation="Turns keep failing on {count} tasks, and nothing has merged meanwhile.",
        remedy="Run the provider's CLI and the setup command by hand, and correct what fails.",
        across_tasks=True,
    ),
    Pattern(
        name="failing_test_cluster",
        severity="ARCHITECTURE_FLAW",
        types=(anomaly.FAILING_TEST,),
        needed=3,
        explanation="{count} tasks cannot get past one test: {shared}.",
        remedy="See whether the test contradicts the spec or depends on its surroundings, and correct that.",
        same="cause",
        across_tasks=True,
    ),
    Pattern(
        name="refusal_cluster",
        severity="ENVIRONMENT_FLAW",
        types=(anomaly.REFUSALS,),
        needed=3,
        explanation="The gates keep refusing {count} tasks for {shared}, and nothing has merged meanwhile.",
        remedy="Read the findings. Correct the test or setup command, or give the role a more capable model.",
        same="cause",
        across_tasks=True,
    ),
    Pattern(
        name="review_churn_cluster",
        severity="SPEC_FLAW",
        types=(anomaly.REJECTIONS,),
        needed=3,
        explanation="Reviewers keep rejecting {count} tasks, and nothing has merged meanwhile.",
        remedy="Read the rejections, and make the acceptance criteria say what the reviewers ask for.",
        across_tasks=True,
    ),
    Pattern(  # Last, so that it hides no pattern that halts.
        name="provider_audit_degradation",
        severity="OBSERVABILITY_DEGRADED",
        types=("provider_audit_degraded",),
        needed=3,
        explanation="{shared} failed to keep its own records {count} times.",
        remedy="Check the provider's CLI, and the space and permissions of its folder.",
        same="provider",
        or_agents=2,
        response="CHECKPOINT",
    ),
)


class Match(Record, frozen=True):
    pattern: Pattern
    evidence: list[Anomaly]

    @property
    def explanation(self) -> str:
        shared = self.evidence[0].details.get(self.pattern.same, "")[:200]
        return self.pattern.explanation.format(count=len(self.evidence), shared=shared)


def match(anomalies: Sequence[Anomaly], last_merge: int) -> Match | None:
    """The first pattern that these anomalies make."""
    for pattern in PATTERNS:
        for group in _groups(pattern, anomalies, last_merge):
            agents = {found.reporter for found in group}
            if len(group) >= pattern.needed or (pattern.or_agents and len(agents) >= pattern.or_agents):
                return Match(pattern, group)
    return None


def _groups(pattern: Pattern, anomalies: Sequence[Anomaly], last_merge: int) -> list[list[Anomaly]]:
    relevant = [
        found
        for found in anomalies
        if found.type in pattern.types
        and (not pattern.same or pattern.same in found.details)
        and (not pattern.flag or found.details.get(pattern.flag) == "true")
        and (not pattern.across_tasks or found.seq > last_merge)
    ]
    groups: dict[str, dict[object, Anomaly]] = {}
    for found in relevant:
        # Two agents rarely agree on case and punctuation.
        words = " ".join(re.findall(r"\w+", found.details.get(pattern.same, "").casefold()))
        groups.setdefault(words, {})[found.task if pattern.across_tasks else found.seq] = found
    return [list(group.values()) for group in groups.values()]
