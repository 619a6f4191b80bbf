"""OpenCode."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from liza.agents.providers import base, failures
from liza.agents.providers.base import Ended, Event, Invocation, Launch, Opened, Provider, Said, Used
from liza.model.turn import Outcome, Usage

_INLINE_SETTINGS = "OPENCODE_CONFIG_CONTENT"
_FAILED_CALL = re.compile(r'timestamp=\S+ level=ERROR \S+ message="stream error" .*? error\.error=(.+)')
_NAMED_ERRORS = {"ContextOverflowError": Outcome.CONTEXT_FULL, "ProviderAuthError": Outcome.LOGIN_FAILED}


class OpenCode(Provider):
    name = executable = "opencode"
    title = "OpenCode"
    verified = "real CLI 1.19.5: a task, resuming, failed login, rate limit"
    install_command = "npm install -g opencode-ai"
    login_command = "opencode auth login"
    key_variables = ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "OPENROUTER_API_KEY", "GEMINI_API_KEY")
    version_option = ("--version",)
    interactive = ("opencode", "--prompt", "{prompt}")
    reports_cost = True

    def invocation(self, launch: Launch) -> Invocation:
        # Without --auto, reading a file outside the worktree ends the run. Without a title, a model is paid for one.
        argv = [self.executable, "run", "--format", "json", "--auto", "--title", "Liza", "--dir", str(launch.cwd)]
        argv += ["--print-logs", "--log-level", "ERROR"]  # Its events say nothing while it waits to retry.
        argv += self.model_arguments(launch)
        argv += ["--session", launch.session] if launch.session else []
        settings = base.json_line(os.environ.get(_INLINE_SETTINGS, "")) or {}
        settings["instructions"] = [*settings.get("instructions", ()), launch.file("contract.md", launch.contract)]
        return Invocation(argv, launch.prompt, {_INLINE_SETTINGS: json.dumps(settings)})

    def parse(self, line: str) -> Iterator[Event]:
        match base.json_line(line):
            case {"type": "step_start", "sessionID": str(session)}:
                yield Opened(session)
            case {"type": "text", "part": {"text": str(text)}}:
                yield Said(text)
            case {"type": "tool_use", "part": {"tool": str(tool), "state": {"input": dict(arguments)}}}:
                yield base.did(tool, arguments)
            case {"type": "step_finish", "part": {"tokens": dict(tokens)} as step}:
                output = base.count(tokens, "output") + base.count(tokens, "reasoning")
                read, written = (base.count(tokens.get("cache"), key) for key in ("read", "write"))
                yield Used(Usage(base.count(tokens, "input"), output, read, written, base.price(step.get("cost"))))
                if step.get("reason") == "stop":  # There is no closing event.
                    yield Ended(Outcome.FINISHED)
            case {"type": "error", "error": {"name": str(name), "data": dict(data)}}:
                yield _failure(name, data)

    def retry_notice(self, error_line: str) -> str | None:
        return found[1] if (found := _FAILED_CALL.match(error_line)) else None

    def state_paths(self) -> list[Path]:
        return [_folder("DATA", ".local/share"), _folder("STATE", ".local/state"), _folder("CONFIG", ".config")]

    def settings_paths(self) -> list[Path]:
        names = ("opencode.json", "opencode.jsonc", "AGENTS.md", "plugins", "agents", "skills", "tools")
        return [_folder("CONFIG", ".config") / name for name in names]


def _folder(kind: str, usual: str) -> Path:
    return Path(os.environ.get(f"XDG_{kind}_HOME") or Path.home() / usual) / "opencode"


def _failure(name: str, data: dict[str, Any]) -> Ended:
    message = str(data.get("message") or name)
    if name in _NAMED_ERRORS:
        return Ended(_NAMED_ERRORS[name], message)
    match data:
        case {"responseHeaders": {"retry-after": str(seconds)}} if seconds.isdecimal():
            message += f" (retry after {seconds}s)"
    return failures.ended(message, data.get("statusCode"))
