"""Cursor, whose events are Claude Code's but for tool calls and usage."""

from collections.abc import Iterator
from pathlib import Path

from liza.agents.providers import base
from liza.agents.providers.base import Event, Invocation, Launch, UsageReported
from liza.agents.providers.claude import ClaudeEvents
from liza.model.turn import Usage

_COUNTERS = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens")  # Input is without the cached.


class Cursor(ClaudeEvents):
    name = "cursor"
    executable = "cursor-agent"
    title = "Cursor"
    verified = "documentation only"
    install_command = "curl -fsS https://cursor.com/install | bash"
    login_command = "cursor-agent login"
    key_variables = ("CURSOR_API_KEY",)
    interactive = ("cursor-agent", "{prompt}")
    reports_tokens = False  # Its reference names no counters. These are the ones that its users have recorded.

    def invocation(self, launch: Launch) -> Invocation:
        argv = [self.executable, "--print", "--force", "--trust", "--output-format", "stream-json"]
        argv += ["--resume", launch.session] if launch.session else []
        return Invocation([*argv, *self.model_arguments(launch)], launch.briefing)

    def parse(self, line: str) -> Iterator[Event]:
        match base.json_line(line):
            case {"type": "tool_call", "subtype": "started", "tool_call": dict(calls)}:
                for kind, call in calls.items():
                    match call:
                        case {"args": dict(arguments)}:
                            yield base.tool_call(kind.removesuffix("ToolCall"), arguments)
                        case {"name": str(tool), "arguments": str(text)}:
                            yield base.tool_call_from_json(tool, text)
            case {"type": "result", "usage": {"inputTokens": _} as counts}:
                yield UsageReported(Usage(*(base.count(counts, key) for key in _COUNTERS)))
        yield from super().parse(line)

    def state_paths(self) -> list[Path]:
        return [Path.home() / ".cursor", Path.home() / ".config/cursor"]
