"""Mistral Vibe."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from liza.agents.providers import base, failures, own_settings, report_files
from liza.agents.providers.base import Ended, Event, Exited, Invocation, Launch, Provider, SessionOpened, UsageReported
from liza.agents.providers.own_settings import Extensions
from liza.hooks.clis import CLIS
from liza.model.config import ALL_SERVERS, Config
from liza.model.turn import Outcome, Usage
from liza.util.tables import table

_REPORTS = "reports"
_SETTINGS = ("config.toml", "hooks.toml", "AGENTS.md", "prompts", "agents", "skills", "tools", "plugins")
_ERROR_STATUSES = {"rate_limit": 429, "invalid_api_key": 401}


class Vibe(Provider):
    name = executable = "vibe"
    title = "Mistral Vibe"
    verified = "real CLI 3.0.3: a task, resuming, failed login, rate limit, full context"
    experimental = True
    install_command = "uv tool install mistral-vibe"
    login_command = "vibe --setup"
    login_without_keyring = "put MISTRAL_API_KEY in ~/.vibe/.env"
    key_variables = ("MISTRAL_API_KEY",)
    interactive = ("vibe", "{prompt}")
    version_option = ("--version",)
    reports_cost = True

    def invocation(self, launch: Launch) -> Invocation:
        argv = [self.executable, "--trust", "--agent", "auto-approve", "--output", "streaming"]
        argv += ["--prompt-file", launch.file("prompt.md", launch.prompt if launch.session else launch.briefing)]
        argv += ["--output-dir", str(launch.scratch / _REPORTS)]  # Its events have neither usage nor an ending.
        argv += ["--resume", launch.session] if launch.session else []
        return Invocation(argv, "", _variables(launch))

    def at_terminal(self, launch: Launch) -> Invocation:
        return Invocation(base.fill_placeholders(self.interactive, launch), "", _variables(launch))

    def parse(self, line: str) -> Iterator[Event]:
        match base.json_line(line):
            case {"type": "message", "role": "user", "sessionId": str(session)}:
                yield SessionOpened(session)
            case {"type": "message", "role": "assistant", "content": list(blocks)}:
                yield from base.texts(blocks)
            case {"type": "effect", "detail": {"toolName": str(tool), "input": dict(arguments)}}:
                yield base.tool_call(tool, arguments)

    def after_exit(self, launch: Launch, exited: Exited) -> Iterator[Event]:
        report = report_files.json_document(launch.scratch / _REPORTS / "export.json")
        match report:
            case {"usage": dict(counts)}:
                cached = base.count(counts, "cached_input_tokens")
                fresh = max(0, base.count(counts, "input_tokens") - cached)
                cost = base.price(report.get("cost_usd"))
                yield UsageReported(Usage(fresh, base.count(counts, "output_tokens"), cached, cost_usd=cost))
        match report:
            case {"outcome": "finished"}:
                yield Ended(Outcome.FINISHED)
            case {"error": dict(error)}:
                yield _failure(error)

    def left_out(self, project: Path, config: Config) -> Extensions:
        return Extensions(tuple(own_settings.servers_left_out(_servers(project), config)))

    def state_paths(self) -> list[Path]:
        return [CLIS["mistral"].folder]

    def settings_paths(self) -> list[Path]:
        folder = CLIS["mistral"].folder
        # The blank for a name without a suffix would be a folder, so `.env` is protected only if it exists.
        return [*(folder / name for name in _SETTINGS), *folder.glob(".env")]


def _variables(launch: Launch) -> dict[str, str]:
    """Any of its settings can be given as a variable."""
    variables = {"VIBE_ACTIVE_MODEL": launch.model} if launch.model else {}
    if ALL_SERVERS in launch.config.mcp_servers:
        return variables
    variables["VIBE_ENABLE_CONNECTORS"] = "false"  # The MCP servers of the user's Mistral account.
    servers = _servers(launch.cwd)
    left_out = own_settings.servers_left_out(servers, launch.config)
    if left_out == servers:
        return variables | {"VIBE_ENABLE_MCP": "false"}
    # It starts even a disabled server, so each is replaced by one that does nothing.
    blanks = [{"name": name, "transport": "stdio", "command": "true", "disabled": True} for name in left_out]
    return variables | {"VIBE_MCP_SERVERS": json.dumps(blanks)}


def _servers(project: Path) -> list[str]:
    names = []
    for folder in (CLIS["mistral"].folder, project / ".vibe"):
        entries = own_settings.read(folder / "config.toml").get("mcp_servers")
        if isinstance(entries, list):
            names += [str(entry["name"]) for entry in entries if "name" in table(entry)]
    return list(dict.fromkeys(names))


def _failure(error: dict[str, Any]) -> Ended:
    code = str(error.get("code"))
    message = str(error.get("message") or code)
    if code in ("context_too_long", "compaction_failed") or message.startswith("compaction "):
        return Ended(Outcome.CONTEXT_FULL, message)
    return failures.ended(message, _ERROR_STATUSES.get(code))
