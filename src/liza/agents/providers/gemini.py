"""Gemini CLI."""

import os
from collections.abc import Iterator
from pathlib import Path

from liza.agents.providers import base, failures, own_settings
from liza.agents.providers.base import (
    AgentText,
    Ended,
    Event,
    Invocation,
    Launch,
    Provider,
    Retrying,
    SessionOpened,
    UsageReported,
)
from liza.agents.providers.own_settings import Extensions
from liza.model.config import ALL_SERVERS, Config
from liza.model.turn import Outcome, Usage


class Gemini(Provider):
    name = executable = "gemini"
    title = "Gemini CLI"
    verified = "real CLI 0.72.0: a task, resuming, failed login"
    experimental = True
    install_command = "npm install -g @google/gemini-cli"
    login_command = "set GEMINI_API_KEY; with Code Assist Standard or Enterprise, start gemini and type /auth"
    login_without_keyring = "export GEMINI_FORCE_FILE_STORAGE=true and log in again"
    key_variables = ("GEMINI_API_KEY", "GOOGLE_API_KEY")
    version_option = ("--version",)
    interactive = ("gemini", "--skip-trust", "--prompt-interactive", "{prompt}")

    def invocation(self, launch: Launch) -> Invocation:
        argv = [self.executable, "--output-format", "stream-json", "--approval-mode", "yolo", "--skip-trust"]
        argv += ["--include-directories", str(launch.scratch), *self.model_arguments(launch)]
        argv += server_options(launch.config)
        if launch.session:
            return Invocation([*argv, "--resume", launch.session], launch.prompt)
        return Invocation(argv, launch.briefing)  # Its system prompt can be replaced, but not added to.

    def parse(self, line: str) -> Iterator[Event]:
        match event := base.json_line(line):
            case {"type": "init", "session_id": str(session), "model": str(model)}:
                yield SessionOpened(session, model)
            case {"type": "message", "role": "assistant", "content": str(text)}:
                yield AgentText(text)
            case {"type": "tool_use", "tool_name": str(tool), "parameters": dict(arguments)}:
                yield base.tool_call(tool, arguments)
            case {"type": "error", "message": str(message)}:
                yield Retrying(message)  # Only the result is final.
            case {"type": "result"}:
                total, cached, output = (
                    base.count(event.get("stats"), key) for key in ("input_tokens", "cached", "output_tokens")
                )
                yield UsageReported(Usage(max(0, total - cached), output, cached))
                finished = event.get("status") == "success"
                yield Ended(Outcome.FINISHED) if finished else failures.ended(base.error_message(event))

    def at_terminal(self, launch: Launch) -> Invocation:
        return Invocation([*super().at_terminal(launch).argv, *server_options(launch.config)], "")

    def left_out(self, project: Path, config: Config) -> Extensions:
        servers = own_settings.server_names([_folder() / "settings.json", project / ".gemini/settings.json"])
        return Extensions(tuple(own_settings.servers_left_out(servers, config)))

    def state_paths(self) -> list[Path]:
        return [_folder()]

    def conversation_paths(self) -> list[Path]:
        return list(_folder().glob("tmp/*/chats"))

    def settings_paths(self) -> list[Path]:
        return [_folder() / name for name in ("settings.json", "GEMINI.md", "policies", "skills", "extensions")]


def server_options(config: Config) -> list[str]:
    """Qwen Code has the same option. An empty list would allow every server, so it gets a name that none has."""
    if ALL_SERVERS in config.mcp_servers:
        return []
    return [f"--allowed-mcp-server-names={name}" for name in config.mcp_servers or ["liza-allows-none"]]


def _folder() -> Path:
    return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()) / ".gemini"
