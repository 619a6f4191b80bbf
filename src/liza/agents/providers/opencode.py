"""OpenCode."""

import json
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from liza.agents.providers import base, failures, own_settings
from liza.agents.providers.base import (
    AgentText,
    Ended,
    Event,
    Invocation,
    Launch,
    Provider,
    SessionOpened,
    UsageReported,
)
from liza.agents.providers.own_settings import Extensions
from liza.model.config import Config
from liza.model.turn import Outcome, Usage
from liza.util.tables import table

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
    interactive = ("opencode", "--prompt", "{prompt}")
    version_option = ("--version",)
    first_start = ("opencode", "db", "select 1")  # It migrates its database, which crashes a second process.
    reports_cost = True

    def invocation(self, launch: Launch) -> Invocation:
        # Without --auto, reading a file outside the worktree ends the run. Without a title, a model is paid for one.
        argv = [self.executable, "run", "--format", "json", "--auto", "--title", "Liza", "--dir", str(launch.cwd)]
        argv += ["--print-logs", "--log-level", "ERROR"]  # Its events say nothing while it waits to retry.
        argv += self.model_arguments(launch)
        argv += ["--session", launch.session] if launch.session else []
        settings = _turn_settings(launch)
        settings["instructions"] = [*settings.get("instructions", ()), launch.file("contract.md", launch.contract)]
        return Invocation(argv, launch.prompt, {_INLINE_SETTINGS: json.dumps(settings)})

    def at_terminal(self, launch: Launch) -> Invocation:
        return Invocation(super().at_terminal(launch).argv, "", {_INLINE_SETTINGS: json.dumps(_turn_settings(launch))})

    def parse(self, line: str) -> Iterator[Event]:
        match base.json_line(line):
            case {"type": "step_start", "sessionID": str(session)}:
                yield SessionOpened(session)
            case {"type": "text", "part": {"text": str(text)}}:
                yield AgentText(text)
            case {"type": "tool_use", "part": {"tool": str(tool), "state": {"input": dict(arguments)}}}:
                yield base.tool_call(tool, arguments)
            case {"type": "step_finish", "part": {"tokens": dict(tokens)} as step}:
                output = base.count(tokens, "output") + base.count(tokens, "reasoning")
                read, written = (base.count(tokens.get("cache"), key) for key in ("read", "write"))
                cost = base.price(step.get("cost"))
                yield UsageReported(Usage(base.count(tokens, "input"), output, read, written, cost))
                if step.get("reason") == "stop":  # There is no closing event.
                    yield Ended(Outcome.FINISHED)
            case {"type": "error", "error": {"name": str(name), "data": dict(data)}}:
                yield _failure(name, data)

    def retry_notice(self, error_line: str) -> str | None:
        found = _FAILED_CALL.match(error_line)
        return found[1] if found else None

    def needs_first_start(self) -> bool:
        """It has no database, or has been installed anew since that was last written."""
        try:
            written = [path.stat().st_mtime for path in _folder("DATA", ".local/share").glob("opencode*.db*")]
            return max(written, default=0) < os.stat(shutil.which(self.executable) or "").st_ctime
        except OSError:
            return True

    def left_out(self, project: Path, config: Config) -> Extensions:
        return Extensions(tuple(own_settings.servers_left_out(_servers(project), config)))

    def state_paths(self) -> list[Path]:
        return [_folder("DATA", ".local/share"), _folder("STATE", ".local/state"), _folder("CONFIG", ".config")]

    def settings_paths(self) -> list[Path]:
        names = ("opencode.json", "opencode.jsonc", "AGENTS.md", "plugins", "agents", "skills", "tools")
        return [_folder("CONFIG", ".config") / name for name in names]


def _folder(kind: str, usual: str) -> Path:
    return Path(os.environ.get(f"XDG_{kind}_HOME") or Path.home() / usual) / "opencode"


def _inline_settings() -> dict[str, Any]:
    return table(base.json_line(os.environ.get(_INLINE_SETTINGS, "")))


def _turn_settings(launch: Launch) -> dict[str, Any]:
    settings = _inline_settings()
    left_out = own_settings.servers_left_out(_servers(launch.cwd), launch.config)
    if left_out:
        settings["mcp"] = table(settings, "mcp") | {name: {"enabled": False} for name in left_out}
    return settings


def _servers(project: Path) -> list[str]:
    personal = _folder("CONFIG", ".config")
    folders = [personal, Path.home() / ".opencode", project, project / ".opencode"]
    if os.environ.get("OPENCODE_CONFIG_DIR"):
        folders.append(Path(os.environ["OPENCODE_CONFIG_DIR"]))
    paths = [personal / "config.json", Path(os.environ.get("OPENCODE_CONFIG", ""))]
    paths += [folder / name for folder in folders for name in ("opencode.json", "opencode.jsonc")]
    return list(dict.fromkeys([*own_settings.server_names(paths, "mcp"), *table(_inline_settings(), "mcp")]))


def _failure(name: str, data: dict[str, Any]) -> Ended:
    message = str(data.get("message") or name)
    if name in _NAMED_ERRORS:
        return Ended(_NAMED_ERRORS[name], message)
    match data:
        case {"responseHeaders": {"retry-after": str(seconds)}} if seconds.isdecimal():
            message += f" (retry after {seconds}s)"
    return failures.ended(message, data.get("statusCode"))
