"""Whether a past commit's message can serve as a task."""

import re

_FEWEST_WORDS = 4
_FEWEST_MEANINGFUL_WORDS = 2
_TRAILER = re.compile(r"^([A-Z]\w*(-\w+)+: .*|\(cherry picked from .*)$", re.MULTILINE)
_REFERENCE = re.compile(r"https?://\S+|\S*#\d+|\b[A-Z]+-\d+\b|\b(?=[a-f]*\d)[0-9a-f]{7,}\b")
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\W\d]\w*")  # Chinese and Japanese have no spaces.
_FILLER = re.compile(
    r"an?|the|and|for|to|of|in|on|from|with|it|this|some|more|few|minor|small|misc|wip|stuff|things?|code|see|per|pr"
    r"|(fix|address|close|resolve|update|change|add|improve|tweak|bug|issue|test|review|comment|typo)(e?[sd])?"
    r"|feedback|cleanup|feat|chore"
)


def without_trailers(message: str) -> str:
    subject, _, body = message.strip().partition("\n")
    return f"{subject}\n{_TRAILER.sub('', body)}".strip()


def is_revert(message: str) -> bool:
    return bool(re.search(r"^Revert\b|This reverts commit", message))


def says_enough(message: str) -> bool:
    """A link or an issue's number says nothing to an agent that cannot open it."""
    words = _WORD.findall(_REFERENCE.sub(" ", message).lower())
    meaningful = [word for word in words if not _FILLER.fullmatch(word)]
    return len(words) >= _FEWEST_WORDS and len(meaningful) >= _FEWEST_MEANINGFUL_WORDS
