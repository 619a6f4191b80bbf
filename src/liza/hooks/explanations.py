"""`Liza-Explain: KIND=WHY`, the line that answers a finding, in a commit message or in a session's reply."""

import re

_LONGEST = 1000


def line_for(kind: str) -> str:
    return f"Liza-Explain: {kind}=WHY"


def in_commit_messages(messages: str) -> dict[str, str]:
    """A trailer may go on in indented lines. Several for one kind are joined, since each may be about another file."""
    reasons: dict[str, list[str]] = {}
    for kind, why in _find(messages, continuation=r"(?:\n[ \t]+\S.*)*"):
        if why.strip():
            reasons.setdefault(kind, []).append(" ".join(why.split()))
    return {kind: "; ".join(dict.fromkeys(whys)) for kind, whys in reasons.items()}


def in_reply(reply: str) -> dict[str, str]:
    """A model may set the line as code, in bold, as a quote or in a list."""
    found = {kind: why.strip(" \t\r`*") for kind, why in _find(reply, before=r"[ \t>*`-]*")}
    return {kind: why[:_LONGEST] for kind, why in found.items() if why not in ("", "WHY")}


def _find(text: str, *, before: str = "", continuation: str = "") -> list[tuple[str, str]]:
    pattern = rf"^{before}Liza-Explain:[ \t*`]*([\w-]+)[ \t]*=(.*{continuation})"
    return [(kind.lower(), why) for kind, why in re.findall(pattern, text, re.MULTILINE | re.IGNORECASE)]
