"""Claude Code."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from liza.agents.providers import base, failures
from liza.agents.providers.base import Ended, Event, Invocation, Launch, Metered, Opened, Provider, Retrying, Said, Used
from liza.hooks import wiring
from liza.hooks.clis import CLIS
from liza.model.turn import Outcome, Usage

_TOOLS = "Bash,Read,Edit,Write,Grep,Glob,WebFetch,WebSearch,Task,Skill"


class ClaudeEvents(Provider):
    """Reads the `stream-json` format, which other CLIs have taken up."""

    cumulative = frozenset({"cost_usd"})
    input_includes_cached = False

    def parse(self, line: str) -> Iterator[Event]:
        match event := base.json_line(line):
            case {"type": "system", "subtype": "init", "session_id": str(session)}:
                yield Opened(session, str(event.get("model") or "") or None)
            case {"type": "system", "subtype": "api_retry", "error": "authentication_failed"}:
                yield Ended(Outcome.LOGIN_FAILED, "authentication failed")  # It would retry for three minutes.
            case {"type": "system", "subtype": "api_retry"}:
                yield Retrying(f"{event.get('error')}, status {event.get('error_status')}")
            case {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected"} as limit}:
                if not limit.get("isUsingOverage"):
                    yield Ended(Outcome.LIMITED, "usage limit reached", base.count(limit, "resetsAt") or None)
            case {"type": "assistant", "message": {"content": list(blocks)} as message}:
                yield from _content(blocks)
                if usage := self._usage(message):
                    yield Metered(str(message.get("id")), usage)
            case {"type": "result"}:
                if usage := self._usage(event):
                    yield Used(usage, self.cumulative)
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
        argv += [
            "--permission-mode",
            "acceptEdits",
            "--tools",
            _TOOLS,
            "--allowedTools",
            "Bash,Read,WebFetch,WebSearch",
        ]
        argv += ["--add-dir", str(launch.scratch), *wiring.claude_turn_options(launch.cwd)]
        argv += ["--append-system-prompt-file", launch.file("contract.md", launch.contract)]
        argv += self.model_arguments(launch)
        argv += ["--resume", launch.session] if launch.session else []
        return Invocation(argv, launch.prompt)

    def at_terminal(self, launch: Launch) -> Invocation:
        return Invocation([*super().at_terminal(launch).argv, *wiring.claude_turn_options(launch.cwd)], "")

    def state_paths(self) -> list[Path]:
        return [CLIS["claude"].folder, Path.home() / ".claude.json"]

    def settings_paths(self) -> list[Path]:
        return [
            CLIS["claude"].folder / name
            for name in ("settings.json", "CLAUDE.md", "hooks", "skills", "plugins", "agents")
        ]


def _content(blocks: list[Any]) -> Iterator[Event]:
    for block in blocks:
        match block:
            case {"type": "text", "text": str(text)}:
                yield Said(text)
            case {"type": "tool_use", "name": str(tool), "input": dict(arguments)}:
                yield base.did(tool, arguments)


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
