"""The moves that an increment allows. No clock, disk or git."""

import re
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from liza.model import review
from liza.model.evidence import Evidence
from liza.model.review import Objections, ObjectionStatus, Verdict
from liza.model.turn import HUMAN
from liza.pairing.entries import IN_SESSIONS
from liza.pairing.increment import ANALYSIS, CODE, DOER, PLAN, RED_TEST, TERMINAL, Increment, Judgment, Phase, Stage
from liza.util.refusal import Refusal


class OutOfTurn(Refusal):
    """The command that reports this adds the move that is due."""

    def __init__(self, increment: Increment, problem: str) -> None:
        super().__init__(f"{problem}: {increment.name} is at {increment.phase}.", remedy="", code="illegal_transition")


def identity(name: str) -> str:
    """`doer`, `human` or `reviewer-ID`, for which `ID` alone will do."""
    name = name.strip().lower()
    if not re.fullmatch(r"[a-z0-9][\w.-]{0,49}", name):
        raise Refusal(f"'{name:.60}' cannot be an agent's name.", remedy="use --as doer or --as reviewer-ID.")
    return name if name in (DOER, HUMAN, "reviewer") or name.startswith("reviewer-") else f"reviewer-{name}"


def with_agent(increment: Increment, name: str, **changes: Any) -> Increment:
    return replace(increment, agents=increment.agents | {name: replace(increment.agent(name), **changes)})


def join(increment: Increment, name: str) -> Increment:
    if name in (DOER, HUMAN):
        raise Refusal(
            f"The {name} is part of every increment, and cannot be one of its reviewers.",
            remedy="join from another session, with --as reviewer-ID.",
            code="permission_denied",
        )
    if name in increment.required_reviewers:
        return increment
    if increment.phase in (Phase.COMMITTED, Phase.MERGED, Phase.CLEANED_UP, Phase.STOPPED):
        raise OutOfTurn(increment, "Nothing is left to review")
    joined = replace(increment, required_reviewers=(*increment.required_reviewers, name))
    return tally(with_agent(joined, name, verdict=None))


def leave(increment: Increment, name: str) -> Increment:
    if increment.phase in (Phase.COMMITTED, Phase.MERGED, Phase.CLEANED_UP, Phase.STOPPED):
        raise OutOfTurn(increment, "Its reviews are over")
    others = tuple(other for other in increment.required_reviewers if other != name)
    agents = {other: agent for other, agent in increment.agents.items() if other != name}
    return tally(replace(increment, required_reviewers=others, agents=agents))


def submit(increment: Increment, stage: Stage, contests: Mapping[int, str]) -> Increment:
    increment = _volunteered(increment, stage)
    if increment.due is not stage:
        raise OutOfTurn(increment, f"The {stage.name} cannot be submitted now")
    return replace(
        _without_verdicts(increment),
        phase=stage.submitted,
        objections=review.respond(increment.objections, contests, IN_SESSIONS),
        rejections=increment.rejections if increment.stage is stage else 0,
        findings=increment.findings if increment.stage is stage else (),
        **{stage.counter: increment.rounds(stage) + 1},
    )


def _volunteered(increment: Increment, stage: Stage) -> Increment:
    """The doer may add an optional stage, until the one that follows it has had a round."""
    if stage is ANALYSIS and increment.due is PLAN and not (increment.plan_revision or increment.analysis_revision):
        return replace(increment, rca_required=True, phase=stage.working)
    if stage is RED_TEST and increment.due is CODE and not (increment.code_review_round or increment.red_test_round):
        return replace(increment, red_test_required=True, phase=stage.working)
    return increment


def judge(increment: Increment, name: str, judgment: Judgment, verdict: Verdict) -> Increment:
    stage, agent = increment.stage, increment.agent(name)
    if stage is None or increment.phase is stage.working:
        raise OutOfTurn(increment, "Nothing is under review")
    if agent.reviewing not in (None, increment.round):
        raise OutOfTurn(increment, f"You were given the {agent.reviewing}, and this is the {increment.round}")
    if judgment == "COMMENT":
        return tally(with_agent(increment, name, verdict=agent.verdict or judgment))
    if agent.verdict in (judgment, "CHANGES_REQUESTED"):  # Only an approval can be taken back.
        raise OutOfTurn(increment, f"You have already judged the {increment.round}")
    own, findings = _seen_by(increment.objections, name), increment.findings
    if verdict.approves:
        own, evidence = review.approve(own, Evidence(findings), verdict, name, IN_SESSIONS)
        findings = evidence.findings
    else:
        own = review.reject(own, verdict, name)
    ledger = tuple(item if item.reviewer == name else increment.objections[at] for at, item in enumerate(own))
    judged = with_agent(
        replace(increment, objections=ledger, findings=findings), name, verdict=judgment, reviewing=None
    )
    if not verdict.approves and increment.phase is not stage.rejected:
        judged = _returned(judged, stage.rejected)
    if disputes := review.disputes(ledger):
        return block(judged, f"The doer and {name} disagree. {' '.join(disputes)}")
    return tally(judged)


def _seen_by(ledger: Objections, reviewer: str) -> Objections:
    """Each reviewer closes and rules on only their own objections."""
    return tuple(item if item.reviewer == reviewer else replace(item, status=ObjectionStatus.CLOSED) for item in ledger)


def tally(increment: Increment) -> Increment:
    """Open the next stage if every reviewer approves. Approved code goes back to review for one who joins late."""
    if not increment.in_review and increment.phase is not Phase.READY_TO_COMMIT:
        return increment
    assert increment.stage
    if increment.unanimous:
        closed = tuple(replace(item, status=ObjectionStatus.CLOSED) for item in increment.objections)
        return replace(increment, phase=increment.stage.approved, objections=closed)
    return open_review(increment) if any(increment.verdicts.values()) or not increment.in_review else increment


def open_review(increment: Increment) -> Increment:
    assert increment.stage
    again = increment.stage is CODE and increment.code_review_round > 1
    return replace(increment, phase=Phase.FOLLOWUP_REVIEW if again else increment.stage.reviewing)


def begin(increment: Increment) -> Increment:
    """Take up whatever was submitted or is due."""
    if increment.in_review:
        return open_review(increment)
    if increment.due is None:
        raise OutOfTurn(increment, "Nothing can be begun")
    same = increment.due is increment.stage
    return increment if same else replace(increment, phase=increment.due.working, rejections=0, findings=())


def void(increment: Increment) -> Increment:
    return replace(_without_verdicts(increment), phase=CODE.working)


def fail_merge(increment: Increment, base: str) -> Increment:
    return _returned(replace(void(increment), base_sha=base), CODE.working)


def overrule(increment: Increment, verdict: Verdict) -> Increment:
    """The human sends the latest submission back, whatever the reviewers said."""
    stage = CODE if increment.phase is Phase.COMMITTED else increment.stage
    if stage is None:
        raise OutOfTurn(increment, "There is no submission to send back")
    own = review.reject(_seen_by(increment.objections, ""), verdict, HUMAN)
    ledger = (*increment.objections, *own[len(increment.objections) :])
    return replace(_without_verdicts(increment), phase=stage.working, objections=ledger)


def block(increment: Increment, reason: str) -> Increment:
    if increment.phase is Phase.BLOCKED:
        return replace(increment, blocked_reason=f"{increment.blocked_reason} {reason}")
    if increment.phase in TERMINAL:
        raise OutOfTurn(increment, "It cannot be blocked")
    return replace(increment, phase=Phase.BLOCKED, blocked_from=increment.phase, blocked_reason=reason)


def unblock(increment: Increment) -> Increment:
    return tally(
        replace(
            increment,
            phase=increment.blocked_from or Phase.DRAFT,
            blocked_from=None,
            blocked_reason=None,
            objections=review.reopen(increment.objections),
            rejections=0,
        )
    )


def _returned(increment: Increment, phase: Phase) -> Increment:
    returned = replace(increment, phase=phase, rejections=increment.rejections + 1)
    if returned.rejections >= increment.config.max_review_cycles:
        return block(returned, f"The work went back to the doer {returned.rejections} times (max_review_cycles).")
    return returned


def _without_verdicts(increment: Increment) -> Increment:
    return replace(increment, agents={name: replace(agent, verdict=None) for name, agent in increment.agents.items()})
