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
    remedy: str
    same: str = ""  # A detail that the anomalies must share.
    flag: str = ""  # A detail that must be true.
    across_tasks: bool = False  # It counts tasks, and starts again at each merge, which shows that the system works.
    or_agents: int | None = None  # This many reporters are enough too.
    response: Literal["HALT", "CHECKPOINT"] = "HALT"


PATTERNS = (
    Pattern(
        *("retry_cluster", "ARCHITECTURE_FLAW", ("retry_loop",), 3),
        explanation="Agents went round in circles {count} times on one error: {shared}.",
        remedy="Revisit the design where the error arises.",
        same="error_pattern",
    ),
    Pattern(
        *("debt_accumulation", "SCOPE_FLAW", ("trade_off",), 3),
        explanation="{count} trade-offs have left debt behind.",
        remedy="Cut the scope, or add tasks that pay the debt.",
        flag="debt_created",
    ),
    Pattern(
        *("assumption_cascade", "SPEC_FLAW", ("assumption_violated",), 2),
        explanation="One assumption proved false {count} times: {shared}.",
        remedy="Correct the spec, and replace the tasks that rest on the assumption.",
        same="assumption",
    ),
    Pattern(
        *("spec_gap_cluster", "SPEC_FLAW", ("spec_ambiguity",), 2),
        explanation="{shared} was found ambiguous {count} times.",
        remedy="Clarify that part of the spec.",
        same="spec_ref",
    ),
    Pattern(
        *("workaround_pattern", "ARCHITECTURE_FLAW", ("workaround", "trade_off"), 2),
        explanation="Agents worked around one cause {count} times: {shared}.",
        remedy="Fix the cause, or add a task that does.",
        same="root_cause",
    ),
    Pattern(
        *("external_service_outage", "EXTERNAL_DEPENDENCY", ("external_blocker",), 2),
        explanation="{shared} has blocked work {count} times.",
        remedy="Wait for the service, or take it up with its owner.",
        same="blocker_service",
    ),
    Pattern(
        *("planning_review_churn", "PLANNING_CONVERGENCE_DEGRADED", (anomaly.PLAN_REJECTIONS,), 1),
        explanation="A plan was rejected again and again, and all later work will rest on it.",
        remedy="Read the rejections, and settle in the spec what the planner and the reviewer disagree on.",
    ),
    Pattern(
        *("blocked_replacement_chain", "RECOVERY_CONVERGENCE_DEGRADED", (anomaly.REBLOCKED,), 1),
        explanation="Blocked work was replaced twice, and is blocked again.",
        remedy="Decide on it yourself: answer its question with `liza unblock-task`, or cancel it.",
    ),
    Pattern(
        *("crash_cluster", "ENVIRONMENT_FLAW", (anomaly.CRASHES,), 3),
        explanation="Turns keep failing on {count} tasks, and nothing has merged meanwhile.",
        remedy="Run the provider's CLI and the setup command by hand, and correct what fails.",
        across_tasks=True,
    ),
    Pattern(
        *("failing_test_cluster", "ARCHITECTURE_FLAW", (anomaly.FAILING_TEST,), 3),
        explanation="{count} tasks cannot get past one test: {shared}.",
        remedy="See whether the test contradicts the spec or depends on its surroundings, and correct that.",
        same="cause",
        across_tasks=True,
    ),
    Pattern(
        *("refusal_cluster", "ENVIRONMENT_FLAW", (anomaly.REFUSALS,), 3),
        explanation="The gates keep refusing {count} tasks for {shared}, and nothing has merged meanwhile.",
        remedy="Read the findings. Correct the test or setup command, or give the role a more capable model.",
        same="cause",
        across_tasks=True,
    ),
    Pattern(
        *("review_churn_cluster", "SPEC_FLAW", (anomaly.REJECTIONS,), 3),
        explanation="Reviewers keep rejecting {count} tasks, and nothing has merged meanwhile.",
        remedy="Read the rejections, and make the acceptance criteria say what the reviewers ask for.",
        across_tasks=True,
    ),
    Pattern(  # Last, so that it hides no pattern that halts.
        *("provider_audit_degradation", "OBSERVABILITY_DEGRADED", ("provider_audit_degraded",), 3),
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
