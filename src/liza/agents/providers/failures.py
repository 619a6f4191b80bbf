"""Reading a failure that a CLI gives only as prose. Never pass this anything that an agent or its tools wrote."""

import re
import time
from contextlib import suppress
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from liza.agents.providers.base import Ended
from liza.model.turn import Outcome
from liza.util import times

_STATUSES = {401: Outcome.LOGIN_FAILED, 402: Outcome.LIMITED, 429: Outcome.LIMITED}
_STATUSES |= dict.fromkeys(range(500, 600), Outcome.UNAVAILABLE)
_STATUS = r"(?:status|error):? (\d{3})\b"
_PHRASES = {
    Outcome.CONTEXT_FULL: r"context (window|length)|prompt is too long|input token count .{0,20}exceeds",
    Outcome.LIMITED: r"usage limit|hit your (\w+ )?limit|rate limit|too many requests|credit balance|out of credits"
    r"|resource.{1,10}exhausted|quota (exceeded|exhausted|increase)|(exceeded|exhausted) your .{0,30}(quota|capacity)"
    r"|spend (cap|limit)",
    Outcome.LOGIN_FAILED: r"(invalid|incorrect|missing) api key|api key (not valid|expired)|not logged in"
    r"|(log|sign) ?in again|run /login|authentication (required|failed)|missing environment variable"
    r"|no longer supported for Gemini Code Assist"
    r"|set an auth method|no auth type|must specify the \w+_API_KEY"
    r"|could not load .{0,30}credentials|with your ChatGPT plan, upgrade",  # No wait mends a plan that is too small.
    Outcome.UNAVAILABLE: r"high demand|overloaded|at capacity|internal server error|service unavailable"
    r"|waiting for network|stream disconnected|error sending request|fetch failed|(unable to|cannot) connect"
    r"|request timed out|connection (error|failed|refused)|\b(ECONNREFUSED|ENOTFOUND|EAI_AGAIN)\b",
}
_DELAY = r"(?:try again|retry|resets?) (?:in|after) ((?:[\d.]{1,16} ?[dhms][a-z]{0,6}(?:,? and |,? )?){1,4})"
_CLOCK = (
    r"(?:try again|resets?)(?: at| on)? (?:(?P<month>[a-z]{3}) (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?:\d{4} |at )?)?"
    r"(?P<hour>\d\d?)(?::(?P<minute>\d\d))?\s?(?P<half>[ap])m(?: \((?P<zone>[\w/+-]+)\))?"
)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def ended(message: str, status: object = None) -> Ended:
    message = message[:2000]
    if not isinstance(status, int):
        found = re.search(_STATUS, message, re.IGNORECASE)
        status = int(found[1]) if found else 0
    named = (outcome for outcome, phrase in _PHRASES.items() if re.search(phrase, message, re.IGNORECASE))
    outcome = _STATUSES.get(status) or next(named, Outcome.CRASHED)
    return Ended(outcome, message, reset_time(message, time.time()) if outcome is Outcome.LIMITED else None)


def reset_time(message: str, now: float) -> float | None:
    """The moment meant by `try again in 2h3m`, `try again at Dec 28th, 2026 5:44 PM` or `resets 3pm (Asia/Tokyo)`."""
    if found := re.search(_DELAY, message, re.IGNORECASE):
        amounts = re.sub(r",|and", "", found[1])
        delay = times.parse_span(re.sub(r"[\d.]+ ?ms", "1s", amounts))
        return None if delay is None else now + delay
    if found := re.search(_CLOCK, message, re.IGNORECASE):
        with suppress(ValueError, LookupError, OSError):
            minute = _on_the_clock(found, now)
            # The seconds were cut off, so within that minute the limit may lift at any time.
            return max(minute, min(now + 15, minute + 60))
    return None


def _on_the_clock(found: re.Match[str], now: float) -> float:
    today = datetime.fromtimestamp(now, ZoneInfo(found["zone"]) if found["zone"] else None)
    hour = int(found["hour"]) % 12
    if found["half"].lower() == "p":
        hour += 12
    moment = today.replace(hour=hour, minute=int(found["minute"] or 0), second=0, microsecond=0)
    if found["month"]:
        month = _MONTHS.index(found["month"].lower()) + 1
        moment = moment.replace(
            year=today.year + (month == 1 and today.month == 12), month=month, day=int(found["day"])
        )
    elif moment < today - timedelta(hours=1):
        moment += timedelta(days=1)
    return moment.timestamp()
