"""Trouble that outlasts one attempt: what agents report, and what a task's own history shows."""

from collections.abc import Mapping, Sequence
from typing import Literal

from liza.util.record import Record
from liza.util.refusal import Refusal, unknown

# What an agent may report, each with the details that it must give.
REPORTABLE: dict[str, tuple[str, ...]] = {
    "retry_loop": ("error_pattern",),
    "trade_off": ("debt_created",),
    "assumption_violated": ("assumption",),
    "spec_ambiguity": ("spec_ref",),
    "workaround": ("root_cause",),
    "external_blocker": ("blocker_service",),
    "provider_audit_degraded": ("provider",),
    "scope_deviation": (),
    "debt_created": (),
    "spec_changed": (),
    "spec_gap": (),
    "reviewer_loop": (),
    "system_ambiguity": (),
    "hypothesis_exhaustion": (),
    "review_exhaustion": (),
    "review_budget_exhausted": (),
}

# What Liza derives, each with how often one task must meet the same setback. Less often is ordinary work.
CRASHES, REFUSALS, FAILING_TEST = "repeated_crash", "repeated_refusal", "failing_test"
REJECTIONS, PLAN_REJECTIONS, FAILED_MERGES = "review_churn", "plan_review_churn", "repeated_merge_failure"
REBLOCKED = "replacement_blocked"
REPEATS = {CRASHES: 3, REFUSALS: 3, FAILING_TEST: 2, REJECTIONS: 4, PLAN_REJECTIONS: 4, FAILED_MERGES: 3}
REPLACEMENTS = 2

_TRUTHS = {"true": "true", "yes": "true", "false": "false", "no": "false"}

Severity = Literal["critical", "high", "medium", "low"]
Urgency = Literal["immediate", "deferred"]
Source = Literal["discovery", "caveat", "reservation", "scan"]
SERIOUS = ("critical", "high")
DEFERRED = "deferred"
DISMISSED = "dismissed"


class Anomaly(Record, frozen=True):
    seq: int
    timestamp: float
    task: str | None
    reporter: str
    type: str
    summary: str
    details: dict[str, str]


class Setback(Record, frozen=True):
    """One failed step of a task. Those that are equal count as repeats."""

    type: str
    cause: str = ""


class Discovery(Record, frozen=True, kw_only=True):
    """Something that is known to be wrong or missing, and that no task was about."""

    id: str
    by: str
    during: str | None
    description: str
    severity: Severity
    urgency: Urgency
    recommendation: str
    created: float
    converted_to_task: str | None = None  # A task's id, `deferred` or `dismissed`.
    source: Source = "discovery"
    commands: tuple[str, ...] = ()  # They fail while it is there.
    settled_by_human: bool = False


def checked_details(kind: str, details: Mapping[str, str]) -> dict[str, str]:
    if kind not in REPORTABLE:
        raise unknown("anomaly type", kind, REPORTABLE)
    missing = [key for key in REPORTABLE[kind] if not details.get(key)]
    if missing:
        raise Refusal(
            f"Each {kind} is compared with others by its {missing[0]}, and you gave none.",
            remedy=lambda liza: (
                f"add --detail '{missing[0]}=VALUE'; `{liza} get anomalies` shows the values used so far."
            ),
        )
    if "debt_created" not in details:
        return dict(details)
    debt = _TRUTHS.get(details["debt_created"].lower())
    if debt is None:
        raise Refusal("debt_created is true or false.", remedy="say what the debt is in the summary.")
    return {**details, "debt_created": debt}


def repeated(steps: Sequence[Sequence[Setback]]) -> list[Setback]:
    """The setbacks that the last of a task's steps has made into an anomaly. Each is returned once."""
    return [setback for setback in steps[-1] if sum(setback in step for step in steps) == REPEATS[setback.type]]


def given_up_on(steps: Sequence[Sequence[Setback]]) -> list[Setback]:
    """The crash or failing tests over which a task was blocked before they could repeat."""
    return [
        setback
        for setback in (steps[-1] if steps else ())
        if setback.type in (CRASHES, FAILING_TEST) and sum(setback in step for step in steps) < REPEATS[setback.type]
    ]
