"""Codex."""

import json
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from liza.agents.providers import base, codex_settings, failures
from liza.agents.providers.base import (
    AgentText,
    Ended,
    Event,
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
from liza.model.config import Config
from liza.model.turn import Outcome, Usage

_LONGEST_ARGUMENT = 100_000
_SOCKETS = ("-c", "sandbox_workspace_write.network_access=true")  # Its own sandbox counts our socket as network.


class Codex(Provider):
    name = executable = "codex"
    title = "Codex"
    verified = "real CLI 0.177.3: a task, resuming, failed login, usage limit, full context"
    install_command = "npm install -g @openai/codex"
    login_command = "codex login"
    key_variables = ("CODEX_API_KEY",)
    key_wins = True
    interactive = ("codex", "{prompt}")
    shell_timeout = 8
    login_without_keyring = 'set cli_auth_credentials_store = "file" in its config.toml and run codex login again'

    def invocation(self, launch: Launch) -> Invocation:
        argv = [self.executable, "exec", "--json", "-c", "approval_policy=never", *self._options(launch)]
        instructions = f"developer_instructions={json.dumps(launch.contract, ensure_ascii=False)}"
        fits = len(instructions.encode()) < _LONGEST_ARGUMENT
        argv += ["-c", instructions] if fits else []
        argv += ["resume", launch.session] if launch.session else []
        return Invocation([*argv, "-"], launch.prompt if fits else launch.briefing)

    def at_terminal(self, launch: Launch) -> Invocation:
        # Otherwise it asks, and in the sandbox cannot save the answer.
        trust = f'projects={{{json.dumps(str(launch.cwd), ensure_ascii=False)}={{trust_level="trusted"}}}}'
        return Invocation([*base.fill_placeholders(self.interactive, launch), "-c", trust, *self._options(launch)], "")

    def _options(self, launch: Launch) -> list[str]:
        argv = ["-c", "allow_login_shell=false"]  # A login shell would replace PATH, and with it `liza`.
        argv += codex_settings.turn_options(launch)
        if launch.sandboxed:  # Its own sandbox does not nest inside ours for root.
            argv += ["--sandbox", "danger-full-access"]
        else:
            argv += ["--sandbox", "workspace-write", *_SOCKETS]
            for folder in _writable(launch):
                argv += ["--add-dir", folder]
        return argv + self.model_arguments(launch)

    def trial_command(self, launch: Launch, env: Mapping[str, str]) -> list[str]:
        question = ["login", "status"] if self.checks_login(env) else ["features", "list"]  # Both load its settings.
        return [self.executable, *codex_settings.turn_options(launch), *question]

    def checks_login(self, env: Mapping[str, str]) -> bool:
        """`codex login status` knows only of a stored login."""
        return not (any(map(env.get, self.key_variables)) or codex_settings.has_own_provider())

    def says_logged_out(self, trial_output: str) -> bool:
        return "Not logged in" in trial_output or "Error checking login status" in trial_output

    def own_sandbox(self, launch: Launch) -> list[str]:
        if launch.sandboxed:
            return []
        return [self.executable, "sandbox", "-c", "sandbox_mode=workspace-write", *_SOCKETS, "--"]

    def left_out(self, project: Path, config: Config) -> Extensions:
        return codex_settings.left_out(config)

    def parse(self, line: str) -> Iterator[Event]:
        match base.json_line(line):
            case {"type": "thread.started", "thread_id": str(session)}:
                yield SessionOpened(session)
            case {"type": "item.started", "item": {"type": "command_execution", "command": str(command)}}:
                yield ToolCall(command)
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
                yield AgentText(text)
            case {"type": "error", "message": str(message)}:
                yield Retrying(message)  # Only `turn.failed` is fatal.
            case {"type": "turn.completed", "usage": usage}:
                cached, written = (
                    base.count(usage, "cached_input_tokens"),
                    base.count(usage, "cache_write_input_tokens"),
                )
                fresh = max(0, base.count(usage, "input_tokens") - cached - written)
                total = Usage(fresh, base.count(usage, "output_tokens"), cached, written)
                yield UsageReported(total, base.ALL_COUNTERS)
                yield Ended(Outcome.FINISHED)
            case {"type": "turn.failed", "error": {"message": str(message)}}:
                yield failures.ended(message)

    def state_paths(self) -> list[Path]:
        return [CLIS["codex"].folder]

    def conversation_paths(self) -> list[Path]:
        folder = CLIS["codex"].folder
        found = [path for name in ("archived_sessions", "history.jsonl", "*.sqlite*") for path in folder.glob(name)]
        yesterday = folder / time.strftime("sessions/%Y/%m/%d", time.localtime(time.time() - 86400))
        for day in folder.glob("sessions/*/*/*"):
            found += [day] if day < yesterday else day.glob("*")
        return found

    def conversation_variables(self, folder: Path) -> dict[str, str]:
        return {"CODEX_SQLITE_HOME": str(folder)}

    def settings_paths(self) -> list[Path]:
        return [CLIS["codex"].folder / name for name in ("config.toml", "hooks.json", "AGENTS.md", "rules")]


def _writable(launch: Launch) -> list[str]:
    """Its own sandbox protects `.git` unless that is named."""
    return [str(folder) for folder in (launch.cwd / ".git", *launch.writable)]
