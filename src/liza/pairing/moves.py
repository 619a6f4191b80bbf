"""The moves that an increment allows. No clock, disk or git."""

import re
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from liza.model import review
from liza.model.evidence import Evidence
from liza.model.review import Objection, Objections, ObjectionStatus, Verdict
from liza.model.turn import HUMAN
from liza.pairing.entries import IN_SESSIONS
from liza.pairing.increment import ANALYSIS, CODE, DOER, PLAN, RED_TEST, TERMINAL, Increment, Judgment, Phase, Stage
from liza.util.refusal import Refusal

_REVIEWS_ARE_OVER = (Phase.COMMITTED, Phase.MERGED, Phase.CLEANED_UP, Phase.STOPPED)


class OutOfTurn(Refusal):
    """The command that reports this adds the move that is due."""

    def __init__(self, increment: Increment, problem: str) -> None:
        super().__init__(f"{problem}: {increment.name} is at {increment.phase}.", remedy="", code="illegal_transition")


def identity(name: str) -> str:
    """`doer`, `human` or `reviewer-ID`, for which `ID` alone will do."""
    name = name.strip().lower()
    if not re.fullmatch(r"[a-z0-9][\w.-]{0,49}", name):
        raise Refusal(f"'{name:.60}' cannot be an agent's name.", remedy="use --as doer or --as reviewer-ID.")
    if name in (DOER, HUMAN, "reviewer") or name.startswith("reviewer-"):
        return name
    return f"reviewer-{name}"


def with_agent(increment: Increment, name: str, **changes: Any) -> Increment:
    changed = replace(increment.agent(name), **changes)
    return replace(increment, agents=increment.agents | {name: changed})


def join(increment: Increment, name: str) -> Increment:
    if name in (DOER, HUMAN):
        raise Refusal(
            f"The {name} is part of every increment, and cannot be one of its reviewers.",
            remedy="join from another session, with --as reviewer-ID.",
            code="permission_denied",
        )
    if name in increment.required_reviewers:
        return increment
    if increment.phase in _REVIEWS_ARE_OVER:
        raise OutOfTurn(increment, "Nothing is left to review")
    joined = replace(increment, required_reviewers=(*increment.required_reviewers, name))
    return tally(with_agent(joined, name, verdict=None))


def leave(increment: Increment, name: str) -> Increment:
    if increment.phase in _REVIEWS_ARE_OVER:
        raise OutOfTurn(increment, "Its reviews are over")
    others = tuple(other for other in increment.required_reviewers if other != name)
    agents = {other: agent for other, agent in increment.agents.items() if other != name}
    return tally(replace(increment, required_reviewers=others, agents=agents))


def submit(increment: Increment, stage: Stage, contests: Mapping[int, str]) -> Increment:
    increment = _volunteered(increment, stage)
    if increment.due is not stage:
        raise OutOfTurn(increment, f"The {stage.name} cannot be submitted now")
    if increment.stage is not stage:
        increment = replace(increment, rejections=0, findings=())
    return replace(
        _without_verdicts(increment),
        phase=stage.submitted,
        objections=review.respond(increment.objections, contests, IN_SESSIONS),
        **{stage.counter: increment.rounds(stage) + 1},
    )


def _volunteered(increment: Increment, stage: Stage) -> Increment:
    """The doer may add an optional stage, until the one that follows it has had a round."""
    has_planned = increment.plan_revision or increment.analysis_revision
    if stage is ANALYSIS and increment.due is PLAN and not has_planned:
        return replace(increment, rca_required=True, phase=stage.working)
    has_coded = increment.code_review_round or increment.red_test_round
    if stage is RED_TEST and increment.due is CODE and not has_coded:
        return replace(increment, red_test_required=True, phase=stage.working)
    return increment


def judge(increment: Increment, name: str, judgment: Judgment, verdict: Verdict) -> Increment:
    stage = increment.stage
    agent = increment.agent(name)
    if stage is None or increment.phase is stage.working:
        raise OutOfTurn(increment, "Nothing is under review")
    if agent.reviewing not in (None, increment.round):
        raise OutOfTurn(increment, f"You were given the {agent.reviewing}, and this is the {increment.round}")
    if judgment == "COMMENT":
        return tally(with_agent(increment, name, verdict=agent.verdict or judgment))
    if agent.verdict in (judgment, "CHANGES_REQUESTED"):  # Only an approval can be taken back.
        raise OutOfTurn(increment, f"You have already judged the {increment.round}")
    judged = _with_verdict(increment, name, verdict)
    judged = with_agent(judged, name, verdict=judgment, reviewing=None)
    if not verdict.approves and increment.phase is not stage.rejected:
        judged = _returned(judged, stage.rejected)
    disputes = review.disputes(judged.objections)
    if disputes:
        return block(judged, f"The doer and {name} disagree. {' '.join(disputes)}")
    return tally(judged)


def _with_verdict(increment: Increment, name: str, verdict: Verdict) -> Increment:
    """The objections and findings after this reviewer's verdict."""
    seen = _seen_by(increment.objections, name)
    evidence = Evidence(increment.findings)
    if verdict.approves:
        seen, evidence = review.approve(seen, evidence, verdict, name, IN_SESSIONS)
    else:
        seen = review.reject(seen, verdict, name)
    objections = list(seen)
    for index, earlier in enumerate(increment.objections):
        if earlier.reviewer != name:
            objections[index] = earlier
    return replace(increment, objections=tuple(objections), findings=evidence.findings)


def _seen_by(objections: Objections, reviewer: str) -> Objections:
    """Each reviewer closes and rules on only their own objections, so to them the others count as closed."""
    return tuple(item if item.reviewer == reviewer else _closed(item) for item in objections)


def _closed(objection: Objection) -> Objection:
    return replace(objection, status=ObjectionStatus.CLOSED)


def tally(increment: Increment) -> Increment:
    """Open the next stage if every reviewer approves. Approved code goes back to review for one who joins late."""
    if not increment.in_review and increment.phase is not Phase.READY_TO_COMMIT:
        return increment
    assert increment.stage
    if increment.unanimous:
        closed = tuple(map(_closed, increment.objections))
        return replace(increment, phase=increment.stage.approved, objections=closed)
    if increment.in_review and not any(increment.verdicts.values()):
        return increment
    return open_review(increment)


def open_review(increment: Increment) -> Increment:
    assert increment.stage
    if increment.stage is CODE and increment.code_review_round > 1:
        return replace(increment, phase=Phase.FOLLOWUP_REVIEW)
    return replace(increment, phase=increment.stage.reviewing)


def begin(increment: Increment) -> Increment:
    """Take up whatever was submitted or is due."""
    if increment.in_review:
        return open_review(increment)
    if increment.due is None:
        raise OutOfTurn(increment, "Nothing can be begun")
    if increment.due is increment.stage:
        return increment
    return replace(increment, phase=increment.due.working, rejections=0, findings=())


def void(increment: Increment) -> Increment:
    return replace(_without_verdicts(increment), phase=CODE.working)


def fail_merge(increment: Increment, base: str) -> Increment:
    return _returned(replace(void(increment), base_sha=base), CODE.working)


def overrule(increment: Increment, verdict: Verdict) -> Increment:
    """The human sends the latest submission back, whatever the reviewers said."""
    stage = CODE if increment.phase is Phase.COMMITTED else increment.stage
    if stage is None:
        raise OutOfTurn(increment, "There is no submission to send back")
    earlier = increment.objections
    with_new = review.reject(tuple(map(_closed, earlier)), verdict, HUMAN)
    objections = (*earlier, *with_new[len(earlier) :])
    return replace(_without_verdicts(increment), phase=stage.working, objections=objections)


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
    agents = {name: replace(agent, verdict=None) for name, agent in increment.agents.items()}
    return replace(increment, agents=agents)
