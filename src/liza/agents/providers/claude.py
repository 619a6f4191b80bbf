"""Claude Code."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from liza.agents.providers import base, claude_settings, failures
from liza.agents.providers.base import (
    AgentText,
    Ended,
    Event,
    Invocation,
    Launch,
    ModelCallUsage,
    Provider,
    Retrying,
    SessionOpened,
    UsageReported,
)
from liza.agents.providers.own_settings import Extensions
from liza.hooks.clis import CLIS
from liza.model.config import Config
from liza.model.turn import Outcome, Usage

_TOOLS = "Bash,Read,Edit,Write,Grep,Glob,WebFetch,WebSearch,Task,Skill"
_ALLOWED = ("Bash", "Read", "WebFetch", "WebSearch")
_LOGIN_ERRORS = ("authentication_failed", "cloud_credential_error")
_LOGIN_ATTEMPTS = 3  # It refreshes a token after the first. Left alone, it would go on for three minutes.


class ClaudeEvents(Provider):
    """Reads the `stream-json` format, which other CLIs have taken up."""

    cumulative = frozenset({"cost_usd"})
    input_includes_cached = False

    def parse(self, line: str) -> Iterator[Event]:
        match event := base.json_line(line):
            case {"type": "system", "subtype": "init", "session_id": str(session)}:
                yield SessionOpened(session, str(event.get("model") or "") or None)
            case {"type": "system", "subtype": "api_retry"}:
                yield _retry(event)
            case {"type": "rate_limit_event", "rate_limit_info": dict(limit)}:
                resets_at = base.count(limit, "resetsAt") or None
                if limit.get("isUsingOverage") or limit.get("overageInUse"):
                    yield base.Overage(resets_at)
                elif limit.get("status") == "rejected":
                    yield Ended(Outcome.LIMITED, "usage limit reached", resets_at)
            case {"type": "assistant", "message": {"content": list(blocks)} as message}:
                yield from _content(blocks)
                if usage := self._usage(message):
                    yield ModelCallUsage(str(message.get("id")), usage)
            case {"type": "result"}:
                if usage := self._usage(event):
                    yield UsageReported(usage, self.cumulative)
                yield _ended(event)

    def _usage(self, report: dict[str, Any]) -> Usage | None:
        keys = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
        counts, cost = report.get("usage"), base.price(report.get("total_cost_usd"))
        if not (cost or (isinstance(counts, dict) and counts.keys() & keys)):
            return None  # Counters under other names are unknown, not zero.
        fresh, output, read, written = (base.count(counts, key) for key in keys)
        return Usage(max(0, fresh - read) if self.input_includes_cached else fresh, output, read, written, cost)


class Claude(ClaudeEvents):
    name = executable = "claude"
    title = "Claude Code"
    verified = "real CLI 2.1.358: a task, resuming, failed login, usage limit, full context"
    install_command = "npm install -g @anthropic-ai/claude-code"
    login_command = "claude auth login"
    key_variables = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
    key_wins = reports_cost = True
    interactive = ("claude", "{prompt}")

    def invocation(self, launch: Launch) -> Invocation:
        # An allow-list rather than bypass mode, which is refused to root.
        argv = [self.executable, "-p", "--output-format", "stream-json", "--verbose"]
        allowed = ",".join([*_ALLOWED, *claude_settings.allowed_mcp_tools(launch)])
        argv += ["--permission-mode", "acceptEdits", "--tools", _TOOLS, "--allowedTools", allowed]
        argv += ["--add-dir", str(launch.scratch), *claude_settings.turn_options(launch, attended=False)]
        argv += ["--append-system-prompt-file", launch.file("contract.md", launch.contract)]
        argv += self.model_arguments(launch)
        argv += ["--resume", launch.session] if launch.session else []
        return Invocation(argv, launch.prompt, claude_settings.turn_variables(launch))

    def at_terminal(self, launch: Launch) -> Invocation:
        argv = [*super().at_terminal(launch).argv, *claude_settings.turn_options(launch, attended=True)]
        return Invocation(argv, "", claude_settings.turn_variables(launch))

    def trial_command(self, launch: Launch, env: Mapping[str, str]) -> list[str]:
        return [self.executable, *claude_settings.turn_options(launch, attended=False), "auth", "status"]

    def checks_login(self, env: Mapping[str, str]) -> bool:
        return True

    def says_logged_out(self, trial_output: str) -> bool:
        return bool(re.search(r'"loggedIn":\s*false', trial_output))

    def cloud_variables(self) -> dict[str, str]:
        return claude_settings.cloud_variables()

    def left_out(self, project: Path, config: Config) -> Extensions:
        return claude_settings.left_out(project, config)

    def state_paths(self) -> list[Path]:
        return [CLIS["claude"].folder, Path.home() / ".claude.json"]

    def conversation_paths(self) -> list[Path]:
        folder = CLIS["claude"].folder
        return [path for name in ("projects/*", "file-history/*", "history.jsonl") for path in folder.glob(name)]

    def settings_paths(self) -> list[Path]:
        return [
            CLIS["claude"].folder / name
            for name in ("settings.json", "CLAUDE.md", "hooks", "skills", "plugins", "agents")
        ]


def _retry(notice: dict[str, Any]) -> Event:
    error = notice.get("error")
    if error in _LOGIN_ERRORS and base.count(notice, "attempt") >= _LOGIN_ATTEMPTS:
        return Ended(Outcome.LOGIN_FAILED, str(error).replace("_", " "), would_go_on=True)
    return Retrying(f"{error}, status {notice.get('error_status')}")


def _content(blocks: list[Any]) -> Iterator[Event]:
    for block in blocks:
        match block:
            case {"type": "text", "text": str(text)}:
                yield AgentText(text)
            case {"type": "tool_use", "name": str(tool), "input": dict(arguments)}:
                yield base.tool_call(tool, arguments)


def _ended(result: dict[str, Any]) -> Ended:
    # An API failure still has the subtype "success".
    detail = base.error_message(result)
    match result:
        case {"is_error": False}:
            return Ended(Outcome.FINISHED)
        case {"api_error": "usage_limit_reached"}:
            return failures.ended(detail, 429)
        case {"api_error": "no_credential"}:
            return Ended(Outcome.LOGIN_FAILED, detail)
        case {"api_error": "connection_failed"}:
            return Ended(Outcome.UNAVAILABLE, detail)
        case {"terminal_reason": "prompt_too_long"}:
            return Ended(Outcome.CONTEXT_FULL, detail)
    return failures.ended(detail, result.get("api_error_status"))
