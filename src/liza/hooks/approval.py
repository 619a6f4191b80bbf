"""Whether the human's message is the yes that the contract's gate waits for."""

import re

_YES = re.compile(
    r"(p|proceed|y|yes|approved|go ahead|lgtm)([ \t]*($|[,.!:;\n])|\s+(but|and|with|please)\b)", re.IGNORECASE
)
# Neither starts a new task. Claude Code sends the second itself, when a command in the background ends.
_ASIDES = ("queue:", "<task-notification>")


def after(message: str, *, approved: bool) -> bool:
    """An approval lasts until the human's next message. A question is never one."""
    message = message.strip()
    if message.lower().startswith(_ASIDES):
        return approved
    return bool(_YES.match(message)) and not message.endswith("?")
