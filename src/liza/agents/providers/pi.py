"""pi."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from liza.agents.providers import base, failures, own_settings
from liza.agents.providers.base import (
    Ended,
    Event,
    Exited,
    Invocation,
    Launch,
    Provider,
    Retrying,
    SessionOpened,
    ToolCall,
    UsageReported,
)
from liza.agents.providers.own_settings import Extensions
from liza.hooks.clis import CLIS
from liza.model.config import ALL_SERVERS, Config
from liza.model.turn import Outcome, Usage

_COUNTERS = ("input", "output", "cacheRead", "cacheWrite")
_SETTINGS = (
    "settings.json mcp.json models.json trust.json AGENTS.md SYSTEM.md APPEND_SYSTEM.md extensions skills prompts"
)


class Pi(Provider):
    name = executable = title = "pi"
    verified = "real CLI 1.10.0: a task, resuming, failed login, rate limit, full context"
    install_command = "npm install -g @earendil-works/pi-coding-agent"
    login_command = "start pi and type /login"
    key_variables = ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "OPENROUTER_API_KEY", "GEMINI_API_KEY")
    interactive = ("pi", "{prompt}")
    version_option = ("--version",)
    reports_cost = True
    shell_timeout = None

    def invocation(self, launch: Launch) -> Invocation:
        argv = [self.executable, "--print", "--mode", "json", *_server_options(launch)]
        argv += ["--append-system-prompt", launch.file("contract.md", launch.contract)]
        argv += self.model_arguments(launch)
        argv += ["--session", launch.session] if launch.session else []
        return Invocation(argv, launch.prompt)

    def at_terminal(self, launch: Launch) -> Invocation:
        return Invocation([*super().at_terminal(launch).argv, *_server_options(launch)], "")

    def parse(self, line: str) -> Iterator[Event]:
        match event := base.json_line(line):
            case {"type": "session", "id": str(session)}:
                yield SessionOpened(session)
            case {"type": "tool_execution_start", "toolName": str(tool), "args": dict(arguments)}:
                yield base.tool_call(tool, arguments)
            case {"type": "message_end", "message": {"role": "assistant", "content": list(blocks)} as message}:
                yield from base.texts(blocks)
                yield _used(message.get("usage"))
            case {"type": "auto_retry_start", "errorMessage": str(cause)}:
                yield Retrying(cause)
            case {"type": "agent_end", "messages": [*_, dict(last)]} if not event.get("willRetry"):
                yield _ended(last)
            case {"type": "compaction_start", "reason": "overflow"}:
                yield ToolCall("compact the conversation")  # So the overflow that it has just reported is not the end.
            case {"type": "compaction_end", "result": {"usage": counts}}:
                yield _used(counts)
            case {"type": "compaction_end", "reason": "overflow", "errorMessage": str(cause)}:
                yield Ended(Outcome.CONTEXT_FULL, cause)

    def after_exit(self, launch: Launch, exited: Exited) -> Iterator[Event]:
        rest = exited.error_after("No API key found")  # It has opened a conversation by then.
        if rest is not None:
            yield Ended(Outcome.LOGIN_FAILED, f"no API key found{rest}")

    def left_out(self, project: Path, config: Config) -> Extensions:
        return Extensions(tuple(own_settings.servers_left_out(_servers(project), config)))

    def state_paths(self) -> list[Path]:
        return [CLIS["pi"].folder]

    def settings_paths(self) -> list[Path]:
        return [CLIS["pi"].folder / name for name in _SETTINGS.split()]


def _servers(project: Path) -> list[str]:
    return own_settings.server_names([CLIS["pi"].folder / "mcp.json", project / ".pi/mcp.json"])


def _server_options(launch: Launch) -> list[str]:
    """It starts all servers or none. Of those that are not wanted it can only withhold the tools."""
    if ALL_SERVERS in launch.config.mcp_servers:
        return []
    servers = _servers(launch.cwd)
    left_out = own_settings.servers_left_out(servers, launch.config)
    if left_out == servers:
        return ["--no-mcp"]
    patterns = [f"mcp__{re.sub(r'[^A-Za-z0-9]', '_', name)}__*" for name in left_out]
    return ["--exclude-tools", ",".join(patterns)] if patterns else []


def _used(counts: Any) -> UsageReported:
    match counts:
        case {"cost": {"total": total}}:
            cost = base.price(total)
        case _:
            cost = None
    fresh, output, read, written = (base.count(counts, key) for key in _COUNTERS)
    return UsageReported(Usage(fresh, output, read, written, cost))


def _ended(last_message: dict[str, Any]) -> Ended:
    """It exits with 0 after a failed model call too."""
    if last_message.get("stopReason") not in ("error", "aborted"):
        return Ended(Outcome.FINISHED)
    message = str(last_message.get("errorMessage") or last_message["stopReason"])
    return failures.ended(message, base.leading_status(message))
