"""Following a provider's output: keeping it, and working out how the turn went."""

import re
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from msgspec.structs import asdict

from liza.agents.providers import failures
from liza.agents.providers.base import (
    AgentText,
    Ended,
    Event,
    Exited,
    Launch,
    ModelCallUsage,
    Overage,
    Provider,
    Retrying,
    SessionOpened,
    ToolCall,
    UsageReported,
)
from liza.execution.masking import Mask
from liza.model.turn import PAUSING, Outcome, Session, TurnResult, Usage

STDERR = "stderr: "
MAX_BYTES = 64 << 20  # Later output is read and not kept.
_LAST_BYTES = 1 << 20
_LONGEST_LIMIT = 32 * 86400  # A later reset is taken for a mistake.
_OVERAGE = "further use is charged for. To pay and go on: {liza} config set use_overage true, then {liza} resume"
_SESSION_ID = re.compile(r"\w[\w.:/-]{0,200}")  # It goes back on a command line.


def path(state: Path, turn_id: str) -> Path:
    return state / "agent-outputs" / f"{turn_id}.log"


def text(file: Path, *, last_bytes: int | None = None) -> str:
    """A log, or the whole lines at its end. One that does not exist is empty."""
    if not file.is_file():
        return ""
    with file.open("rb") as log:
        start = log.seek(max(0, file.stat().st_size - last_bytes)) if last_bytes else 0
        found = log.read().decode(errors="replace")
    return found.partition("\n")[2] if start else found


def events_in(file: Path, provider: Provider, *, last_bytes: int = _LAST_BYTES) -> Iterator[Event]:
    """From the end of a transcript. What the CLI wrote on standard error counts as the agent's text."""
    for line in text(file, last_bytes=last_bytes).splitlines():
        yield from [AgentText(line)] if line.startswith(STDERR) else provider.parse(line)


def readable(file: Path, provider: Provider, *, last_bytes: int = _LAST_BYTES) -> Iterator[str]:
    """What the agent said and did. The text is the agent's: show it as text."""
    for event in events_in(file, provider, last_bytes=last_bytes):
        match event:
            case AgentText(words):
                yield words
            case ToolCall(action):
                yield f"$ {action}"
            case Retrying(cause):
                yield f"(retrying: {cause})"
            case Overage():
                yield "(charged as extra usage)"
            case Ended(outcome, detail) if outcome is not Outcome.FINISHED:
                yield f"({outcome}: {detail})"


class Transcript:
    def __init__(
        self,
        provider: Provider,
        session: Session | None,
        log: TextIO | None,
        mask: Mask | None = None,
        *,
        use_overage: bool = False,
        liza: str = "liza",
    ) -> None:
        self._liza = liza
        self.last_progress = time.monotonic()
        self.ended: Ended | None = None
        self.opened = False
        self.reason_to_stop: Ended | None = None  # Set when the turn is over and the CLI would go on.
        self._use_overage = use_overage
        self._provider, self._log, self._room = provider, log, MAX_BYTES
        self._mask = mask or Mask()
        self._session_id = session.id if session else None
        self._earlier = session.total if session else Usage()
        self._usage: Usage | None = None
        self._unreported: Usage | None = None
        self._last_call = ""
        self._resets_at: float | None = None
        self._model: str | None = None
        self._retrying = ""
        self._has_worked = False
        self._errors: deque[str] = deque(maxlen=10)

    def on_stdout(self, line: str) -> None:
        events = list(self._provider.parse(line))  # Unmasked: a secret's value may be a word of the format.
        self._keep(self._mask(line))
        self._retrying = next((event.cause for event in events if isinstance(event, Retrying)), "")
        if not self._retrying:
            self.last_progress = time.monotonic()
        self._has_worked |= any(isinstance(event, AgentText | ToolCall) for event in events)
        for event in events:
            self._note(event)

    def on_stderr(self, line: str) -> None:
        self._errors.append((line := self._mask(line))[:300])
        self._keep(STDERR + line)
        self._retrying = self._provider.retry_notice(line) or self._retrying
        if not self._provider.reports_end:
            self.last_progress = time.monotonic()

    def on_exit(self, launch: Launch, code: int) -> None:
        exited = Exited(code, self._session_id, self.ended is not None, tuple(self._errors))
        for event in self._provider.after_exit(launch, exited):
            self._note(event)

    def _keep(self, line: str) -> None:
        if self._log and self._room > 0:
            self._room -= self._log.write(f"{line}\n")

    def _note(self, event: Event) -> None:
        match event:
            case SessionOpened(session, model, is_late) if _SESSION_ID.fullmatch(session):
                if session != self._session_id:
                    self._earlier = Usage()
                self._session_id, self._model = session, model and model[:200]
                self.opened = True
                if not is_late:
                    self.ended = None
            case ToolCall():
                self.ended = None  # It has gone back to work, as Claude Code does after a background command.
            case ModelCallUsage(call, usage) if call != self._last_call:
                self._last_call, self._unreported = call, (self._unreported or Usage()) + usage
            case UsageReported(usage, cumulative):
                summed, earlier = asdict((self._usage or Usage()) + usage), asdict(self._earlier)
                for key, total in asdict(usage).items():
                    if key in cumulative and total:
                        before = earlier[key] or 0
                        summed[key] = total - before if total >= before else total  # The count may have started anew.
                self._usage, self._unreported = Usage(**summed), None
            case Overage(resets_at) if not self._use_overage:
                self._note(Ended(Outcome.LIMITED, _OVERAGE.format(liza=self._liza), resets_at, would_go_on=True))
            case Ended(resets_at=resets_at, would_go_on=would_go_on):
                self.ended = event
                if would_go_on:
                    self.reason_to_stop = event
                self._note_reset(resets_at)

    def _note_reset(self, resets_at: float | None) -> None:
        """The first to be given is an event's, and exact. Prose follows it."""
        if resets_at and not self._resets_at and resets_at < time.time() + _LONGEST_LIMIT:
            self._resets_at = resets_at

    def overdue(self, detail: str) -> Ended:
        """A CLI that was still waiting for its provider has not hung."""
        waiting = failures.ended(self._retrying)
        return waiting if waiting.outcome in PAUSING else Ended(Outcome.TIMED_OUT, detail)

    def result(self, code: int, interrupted: Ended | None) -> TurnResult:
        """The provider's own word counts before its exit code, which misleads both ways."""
        ended = self.reason_to_stop or interrupted or self.ended or self._unannounced(code)
        usage = (self._usage or Usage()) + self._unreported if self._unreported else self._usage
        session = Session(self._session_id, self._earlier + (usage or Usage())) if self._session_id else None
        detail = self._mask(ended.detail)[:1000]
        return TurnResult(ended.outcome, detail, session, usage, self._model, self._resets_at)

    def began_work(self, code: int) -> bool:
        """Whether the CLI got as far as the prompt. Only then can a crash be the task's doing."""
        if self.opened or self._has_worked:
            return True
        if not self._provider.is_plain_program:
            return False
        could_not_be_run = code in (126, 127) or any(line.startswith("bwrap: ") for line in self._errors)
        return not could_not_be_run  # It need not print anything.

    def _unannounced(self, code: int) -> Ended:
        errors = " ".join(self._errors)
        if not self._provider.reports_end:
            return Ended(Outcome.CRASHED, f"exit code {code}. {errors}".strip()) if code else Ended(Outcome.FINISHED)
        detail = f"exit code {code}, and no result in its output. {errors}".strip()
        # Before a conversation has opened, what stands on standard error is the CLI's own.
        return Ended(Outcome.CRASHED, detail) if self.opened else failures.ended(detail)
