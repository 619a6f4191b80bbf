"""Kimi Code. It prints neither its usage nor, after a failure, its conversation's id: both are read from its files."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from liza.agents.providers import base, failures, report_files
from liza.agents.providers.base import (
    AgentText,
    Ended,
    Event,
    Exited,
    Invocation,
    Launch,
    Provider,
    Retrying,
    SessionOpened,
    UsageReported,
)
from liza.hooks.clis import CLIS
from liza.model.turn import Outcome, Usage

_COUNTERS = ("inputOther", "output", "inputCacheRead", "inputCacheCreation")
_SETTINGS = ("config.toml", "mcp.json", "AGENTS.md", "skills", "agents", "plugins", "bin")
_ERROR_CODES = {"context.overflow": Outcome.CONTEXT_FULL, "provider.connection_error": Outcome.UNAVAILABLE}
_LOGIN_ERRORS = ("provider.auth_error", "auth.login_required", "auth.token_", "No model configured")


class Kimi(Provider):
    name = executable = "kimi"
    title = "Kimi Code"
    verified = "real CLI 2.1.0: a task, resuming, failed login, rate limit, full context"
    install_command = "curl -fsSL https://code.kimi.com/kimi-code/install.sh | bash"
    login_command = "kimi login"
    version_option = ("--version",)
    shell_timeout = 50

    def invocation(self, launch: Launch) -> Invocation:
        argv = [self.executable, "--prompt", "{prompt}", "--output-format", "stream-json"]
        argv += ["--session", "{session}"] if launch.session else []
        model = self.model_arguments(launch)
        told = replace(launch, contract="") if launch.session else launch  # The conversation has the contract.
        return Invocation([*base.fill_placeholders(argv, told), *model], "", {"KIMI_CODE_NO_AUTO_UPDATE": "1"})

    def parse(self, line: str) -> Iterator[Event]:
        match event := base.json_line(line):
            case {"role": "assistant"}:
                yield from _assistant(event)
            case {"type": "turn.step.retrying"}:
                yield Retrying(f"status {event.get('status_code')}: {event.get('error_message')}")
            case {"type": "session.resume_hint", "session_id": str(session)}:  # Its last line, after a success only.
                yield SessionOpened(session)
                yield Ended(Outcome.FINISHED)

    def after_exit(self, launch: Launch, exited: Exited) -> Iterator[Event]:
        session = exited.session or _session_begun_by(launch)
        if session and not exited.session:
            yield SessionOpened(session, is_late=True)
        counts = [_usage(record) for record in _usage_records(session)] if session else []
        if counts:
            yield UsageReported(sum(counts, Usage()), base.ALL_COUNTERS)
        # The output of the agent's commands is on standard error too, so only this line may say how the turn ended.
        message = exited.error_after("error: failed to run prompt: ")
        if message is not None:
            yield _failure(message)
        elif not exited.has_ended:
            yield Ended(Outcome.CRASHED, f"exit code {exited.code}. {' '.join(exited.errors)}")

    def state_paths(self) -> list[Path]:
        return [CLIS["kimi"].folder]

    def settings_paths(self) -> list[Path]:
        return [CLIS["kimi"].folder / name for name in _SETTINGS]


def _assistant(message: dict[str, Any]) -> Iterator[Event]:
    text, calls = message.get("content"), message.get("tool_calls")
    if isinstance(text, str):
        yield AgentText(text)
    for call in calls if isinstance(calls, list) else ():
        match call:
            case {"function": {"name": str(tool), "arguments": str(arguments)}}:
                yield base.tool_call_from_json(tool, arguments)


def _failure(message: str) -> Ended:
    if message.startswith(_LOGIN_ERRORS):
        return Ended(Outcome.LOGIN_FAILED, message)
    code, _, cause = message.partition(": ")
    if code in _ERROR_CODES:
        return Ended(_ERROR_CODES[code], message)
    return failures.ended(message, base.leading_status(cause))


def _session_begun_by(launch: Launch) -> str | None:
    """The latest in this checkout, unless that is an earlier turn's."""
    index = report_files.json_lines(CLIS["kimi"].folder / "session_index.jsonl")
    here = [entry for entry in index if entry.get("workDir") == str(launch.cwd.resolve())]
    match here:
        case [*_, {"sessionId": str(session), "sessionDir": str(folder)}]:
            with suppress(OSError, ValueError):
                if Path(folder).stat().st_mtime >= (launch.scratch / "prompt.md").stat().st_mtime:
                    return session
    return None


def _usage_records(session: str) -> Iterator[dict[str, Any]]:
    """One for each model call in the conversation, its subagents' included."""
    if not re.fullmatch(r"[\w-]+", session):
        return
    for journal in CLIS["kimi"].folder.glob(f"sessions/*/{session}/agents/*/wire.jsonl"):
        yield from (record for record in report_files.json_lines(journal) if record.get("type") == "usage.record")


def _usage(record: dict[str, Any]) -> Usage:
    return Usage(*(base.count(record.get("usage"), key) for key in _COUNTERS))
