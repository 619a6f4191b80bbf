"""The system prompt of a turn. It is read from the user's checkout and home, which no agent's commit can change."""

import hashlib
from pathlib import Path

from liza import assets
from liza.hooks import documents
from liza.model.turn import RoleType

SIDES: dict[RoleType, str] = {"doer": "DOER.md", "reviewer": "REVIEWER.md", "orchestrator": "ORCHESTRATOR.md"}

# The annex as the first release installed it. Such a copy holds no edit of the user's, so ours takes its place.
_FIRST_ANNEX = "fc442bb666d2c036bbf816bdc5d5a683449019e005ccca38887f9d5a5c81a488"
_A_TIER_0_RULE = "**T0."
_CORE_WINS = "The human has edited the core contract. Where it differs from the rules that follow, it wins."


def for_turn(root: Path, side: RoleType) -> str:
    parts = _rules(side)
    if _is_edited(documents.TOOLS):  # As shipped, it names no tool.
        parts.append(_in_force(documents.TOOLS))
    if guardrails := documents.read(root / documents.GUARDRAILS):
        parts.append(f"[{documents.GUARDRAILS}, which counts over any copy in your folder]\n{guardrails}")
    else:
        parts.append("This project has no guardrails of its own.")
    return "\n\n".join(parts) + "\n"


def _rules(side: RoleType) -> list[str]:
    """The annex and the side's file have all that a turn needs of the core. Whatever the user has edited comes too."""
    annex, own = _in_force(documents.MULTI_AGENT), _in_force(SIDES[side])
    if hashlib.sha256(annex.encode()).hexdigest() == _FIRST_ANNEX:
        annex = _shipped(documents.MULTI_AGENT)
    if _A_TIER_0_RULE not in annex:  # The user's own, or an edit of the first release's: it completes the core.
        edited = [own] if _is_edited(SIDES[side]) else []
        return [_in_force(documents.CORE), annex, *edited]
    if _is_edited(documents.CORE):
        return [_in_force(documents.CORE), _CORE_WINS, annex, own]
    return [annex, own]


def _in_force(name: str) -> str:
    return documents.read(documents.contract(name))


def _shipped(name: str) -> str:
    return documents.read(assets.path("contracts", name))


def _is_edited(name: str) -> bool:
    return _in_force(name) != _shipped(name)


def project_notes(root: Path) -> dict[str, str]:
    """They may be untracked, or written for another CLI than the turn's."""
    own = (name for name in documents.PROJECT_NOTES if documents.is_users_own(root / name))
    return {name: documents.read(root / name) for name in own}
