"""Qwen Code, whose events have the shape of Claude Code's."""

import os
from pathlib import Path

from liza.agents.providers import base, gemini, own_settings
from liza.agents.providers.base import Invocation, Launch
from liza.agents.providers.claude import ClaudeEvents
from liza.agents.providers.own_settings import Extensions
from liza.model.config import Config


class Qwen(ClaudeEvents):
    name = executable = "qwen"
    title = "Qwen Code"
    verified = "real CLI 0.24.4: a task, resuming, failed login"
    install_command = "npm install -g @qwen-code/qwen-code"
    login_command = "start qwen and type /auth"
    key_variables = ("OPENAI_API_KEY", "DASHSCOPE_API_KEY")
    interactive = ("qwen", "--prompt-interactive", "{prompt}")
    version_option = ("--version",)
    cumulative = base.ALL_COUNTERS
    input_includes_cached = True

    def invocation(self, launch: Launch) -> Invocation:
        argv = [self.executable, "--output-format", "stream-json", "--approval-mode", "yolo"]
        argv += ["--include-directories", str(launch.scratch), *self.model_arguments(launch)]
        argv += gemini.server_options(launch.config)
        if launch.session:
            return Invocation([*argv, "--resume", launch.session], launch.prompt)
        return Invocation(argv, launch.briefing)  # It takes a system prompt only as an argument, which has a limit.

    def at_terminal(self, launch: Launch) -> Invocation:
        return Invocation([*super().at_terminal(launch).argv, *gemini.server_options(launch.config)], "")

    def left_out(self, project: Path, config: Config) -> Extensions:
        servers = own_settings.server_names([_folder() / "settings.json", project / ".qwen/settings.json"])
        return Extensions(tuple(own_settings.servers_left_out(servers, config)))

    def state_paths(self) -> list[Path]:
        return [_folder()]

    def conversation_paths(self) -> list[Path]:
        return list(_folder().glob("projects/*/chats"))

    def settings_paths(self) -> list[Path]:
        return [_folder() / name for name in ("settings.json", "QWEN.md", "skills", "agents")]


def _folder() -> Path:
    return Path(os.environ.get("QWEN_HOME") or Path.home() / ".qwen")
