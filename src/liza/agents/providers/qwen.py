"""Qwen Code, whose events have the shape of Claude Code's."""

import os
from pathlib import Path

from liza.agents.providers import base
from liza.agents.providers.base import Invocation, Launch
from liza.agents.providers.claude import ClaudeEvents


class Qwen(ClaudeEvents):
    name = executable = "qwen"
    title = "Qwen Code"
    verified = "real CLI 0.24.4: a task, resuming, failed login"
    install_command = "npm install -g @qwen-code/qwen-code"
    login_command = "start qwen and type /auth"
    key_variables = ("OPENAI_API_KEY", "DASHSCOPE_API_KEY")
    version_option = ("--version",)
    interactive = ("qwen", "--prompt-interactive", "{prompt}")
    cumulative = base.ALL_COUNTERS
    input_includes_cached = True

    def invocation(self, launch: Launch) -> Invocation:
        argv = [self.executable, "--output-format", "stream-json", "--approval-mode", "yolo"]
        argv += ["--include-directories", str(launch.scratch), *self.model_arguments(launch)]
        if launch.session:
            return Invocation([*argv, "--resume", launch.session], launch.prompt)
        return Invocation(argv, launch.briefing)  # It takes a system prompt only as an argument, which has a limit.

    def state_paths(self) -> list[Path]:
        return [_folder()]

    def conversation_paths(self) -> list[Path]:
        return list(_folder().glob("projects/*/chats"))

    def settings_paths(self) -> list[Path]:
        return [_folder() / name for name in ("settings.json", "QWEN.md", "skills", "agents")]


def _folder() -> Path:
    return Path(os.environ.get("QWEN_HOME") or Path.home() / ".qwen")
