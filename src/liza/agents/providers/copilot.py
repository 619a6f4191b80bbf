"""GitHub Copilot CLI."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from liza.agents.providers import base, failures, own_settings, report_files
from liza.agents.providers.base import (
    AgentText,
    Ended,
    Event,
    Exited,
    Invocation,
    Launch,
    Provider,
    Retrying,
    SessionOpened,
    UsageReported,
)
from liza.agents.providers.own_settings import Extensions
from liza.hooks.clis import CLIS
from liza.model.config import Config
from liza.model.turn import Outcome, Usage

_TOKEN = "COPILOT_GITHUB_TOKEN"
_USAGE_FILE = "usage.json"
_ERROR_TYPES = {"authentication": 401, "quota": 402, "rate_limit": 429}  # As the status that means the same.
_BUILT_IN_SERVERS = ("github-mcp-server", "githubiq")  # They act on GitHub with the user's login.
_SETTINGS = "settings.json mcp-config.json lsp-config.json copilot-instructions.md"
_EXTENSIONS = "instructions hooks skills agents extensions installed-plugins"


class Copilot(Provider):
    name = executable = "copilot"
    title = "GitHub Copilot CLI"
    verified = "real CLI 1.0.102: a task, resuming, failed login, rate limit, full context"
    install_command = "npm install -g @github/copilot"
    login_command = f"set {_TOKEN} to a fine-grained token whose only permission is Copilot Requests"
    key_variables = ("COPILOT_PROVIDER_API_KEY",)
    interactive = ("copilot", "--interactive", "{prompt}")
    version_option = ("--no-auto-update", "--version")
    shell_timeout = 25

    def invocation(self, launch: Launch) -> Invocation:
        argv = [self.executable, "--allow-all", "--no-ask-user", "--no-auto-update", "--output-format", "json"]
        argv += ["--usage-output-file", str(launch.scratch / _USAGE_FILE)]  # Its events count no tokens.
        argv += [*_restrictions(launch), *self.model_arguments(launch)]
        if launch.session:
            return Invocation([*argv, f"--resume={launch.session}"], launch.prompt)
        return Invocation(argv, launch.briefing)  # It has no option for a system prompt.

    def at_terminal(self, launch: Launch) -> Invocation:
        return Invocation([*super().at_terminal(launch).argv, *_restrictions(launch)], "")

    def parse(self, line: str) -> Iterator[Event]:
        match event := base.json_line(line):
            case {"type": "assistant.message", "data": {"content": str(text)}} if text:
                yield AgentText(text)
            case {"type": "tool.execution_start", "data": {"toolName": str(tool), "arguments": dict(arguments)}}:
                yield base.tool_call(tool, arguments)
            case {"type": "session.info", "data": {"infoType": "model_retry", "message": str(message)}}:
                yield Retrying(message)
            case {"type": "session.error", "data": dict(error)} if not event.get("agentId"):  # Not a subagent's.
                yield _failure(error)
            case {"type": "result", "sessionId": str(session)}:
                yield SessionOpened(session, is_late=True)
                if event.get("exitCode") == 0:
                    yield Ended(Outcome.FINISHED)

    def after_exit(self, launch: Launch, exited: Exited) -> Iterator[Event]:
        match report_files.json_document(launch.scratch / _USAGE_FILE):
            case {"modelMetrics": dict(models)} if models:
                yield UsageReported(sum(map(_usage, models.values()), Usage()), base.ALL_COUNTERS)
        if exited.error_after("Error: No authentication information found") is not None:
            yield Ended(Outcome.LOGIN_FAILED, "it found no login; a turn gets neither GH_TOKEN nor the keyring")

    def left_out(self, project: Path, config: Config) -> Extensions:
        return Extensions(tuple(own_settings.servers_left_out(_servers(project), config)))

    def state_paths(self) -> list[Path]:
        return [CLIS["copilot"].folder]

    def settings_paths(self) -> list[Path]:
        return [CLIS["copilot"].folder / name for name in (*_SETTINGS.split(), *_EXTENSIONS.split())]


def _restrictions(launch: Launch) -> list[str]:
    left_out = own_settings.servers_left_out(_servers(launch.cwd), launch.config)
    secret = f"--secret-env-vars={_TOKEN}"  # The agent's commands do not inherit it.
    return [secret, *(f"--disable-mcp-server={name}" for name in left_out)]


def _servers(project: Path) -> list[str]:
    paths = [CLIS["copilot"].folder / "mcp-config.json", project / ".mcp.json", project / ".github/mcp.json"]
    return [*own_settings.server_names(paths), *_BUILT_IN_SERVERS]


def _usage(metrics: Any) -> Usage:
    counts = metrics.get("usage") if isinstance(metrics, dict) else None
    read, written = base.count(counts, "cacheReadTokens"), base.count(counts, "cacheWriteTokens")
    fresh = max(0, base.count(counts, "inputTokens") - read - written)
    return Usage(fresh, base.count(counts, "outputTokens"), read, written)


def _failure(error: dict[str, Any]) -> Ended:
    kind = str(error.get("errorType"))
    message = str(error.get("message") or kind)
    if kind == "context_limit":
        return Ended(Outcome.CONTEXT_FULL, message)
    return failures.ended(message, _ERROR_TYPES.get(kind) or error.get("statusCode"))
