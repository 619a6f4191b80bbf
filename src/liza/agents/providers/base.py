"""What every adapter is, and the events that it turns output into."""

import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec

from liza.agents.providers.own_settings import Extensions
from liza.model.config import Config
from liza.model.turn import Outcome, Usage
from liza.util.record import Record
from liza.util.refusal import Refusal

ALL_COUNTERS = frozenset(Usage.__struct_fields__)
_ABSURD = 10**12


class Launch(Record, frozen=True):
    """What a turn asks of its provider."""

    contract: str
    prompt: str
    cwd: Path
    scratch: Path  # Private to the turn, and readable by it.
    sandboxed: bool
    model: str | None = None
    session: str | None = None
    config: Config = msgspec.field(default_factory=Config)
    project: Path | None = None  # The user's own checkout.
    writable: tuple[Path, ...] = ()  # Caches and `sandbox_writable`, for a CLI that has a sandbox of its own.

    @property
    def briefing(self) -> str:
        return f"{self.contract}\n\n{self.prompt}"

    def file(self, name: str, text: str) -> str:
        (self.scratch / name).parent.mkdir(parents=True, exist_ok=True)
        (self.scratch / name).write_text(text, encoding="utf-8")
        return str(self.scratch / name)


class Invocation(Record, frozen=True):
    argv: list[str]
    stdin: str
    env: dict[str, str] = {}


class SessionOpened(Record, frozen=True):
    session: str
    model: str | None = None
    is_late: bool = False  # Named only once the turn was over, so how it ended still stands.


class AgentText(Record, frozen=True):
    text: str


class ToolCall(Record, frozen=True):
    """A tool call, in a few words."""

    action: str


class Retrying(Record, frozen=True):
    """Output that is not progress."""

    cause: str


class UsageReported(Record, frozen=True):
    usage: Usage
    cumulative: frozenset[str] = frozenset()  # The fields that count the whole conversation, not this report.


class ModelCallUsage(Record, frozen=True):
    """One model call so far. These stand in for the final report of a turn that is cut short."""

    call: str
    usage: Usage


class Overage(Record, frozen=True):
    """The subscription's own usage is spent, and calls are being charged for."""

    resets_at: float | None


class Ended(Record, frozen=True):
    outcome: Outcome
    detail: str = ""
    resets_at: float | None = None
    # The CLI would not exit by itself, so Liza ends it at once. Otherwise Liza waits for its last reports.
    would_go_on: bool = False


Event = SessionOpened | AgentText | ToolCall | Retrying | UsageReported | ModelCallUsage | Overage | Ended


class Exited(Record, frozen=True):
    """What is known of a turn when its process has gone."""

    code: int
    session: str | None
    has_ended: bool  # Its events have said how.
    errors: tuple[str, ...]  # The last lines of standard error.

    def error_after(self, prefix: str) -> str | None:
        """The rest of the last line that starts so, if the process failed."""
        found = [line.removeprefix(prefix) for line in self.errors if line.startswith(prefix)]
        return found[-1] if found and self.code else None


class Provider:
    name: str
    executable: str
    title = ""
    verified = ""  # How far the adapter has been tested.
    experimental = False
    install_command = ""
    login_command = ""
    key_variables: tuple[str, ...] = ()  # API keys that it can pay with.
    key_wins = False  # A key that is set pays even though the user is logged in.
    model_option: tuple[str, ...] = ("--model", "{model}")
    interactive: tuple[str, ...] = ()  # The command that opens its own screen on a prompt.
    first_start: tuple[str, ...] = ()  # A command that sets up its state, where two turns at once would collide.
    reports_tokens = True
    reports_cost = False
    reports_end = True  # Without an `Ended` event, its turn crashed whatever the exit code.
    shell_timeout: float | None = 110  # How long its shell tool waits for one command, less a margin.
    idle_after_settling: float = 60  # Silence allowed after the turn has settled.
    version_option: tuple[str, ...] = ()  # With it, the CLI starts and exits without calling a model.
    login_without_keyring = ""  # If its login may be in the keyring, which the sandbox hides: how to keep it elsewhere.

    @property
    def is_plain_program(self) -> bool:
        return self.name.startswith("exec:")

    def invocation(self, launch: Launch) -> Invocation:
        raise NotImplementedError

    def parse(self, line: str) -> Iterable[Event]:
        raise NotImplementedError

    def after_exit(self, launch: Launch, exited: Exited) -> Iterable[Event]:
        """What the CLI has left in files or on standard error, and not in its events."""
        return ()

    def retry_notice(self, error_line: str) -> str | None:
        """The cause, if this line of standard error is the CLI's own word that a model call failed."""
        return None

    def model_arguments(self, launch: Launch) -> list[str]:
        if launch.model and not self.model_option:
            raise Refusal(f"{self.name} cannot be given a model.", remedy="choose it in that CLI's own settings.")
        return fill_placeholders(self.model_option, launch) if launch.model else []

    def at_terminal(self, launch: Launch) -> Invocation:
        return Invocation([*fill_placeholders(self.interactive, launch), *self.model_arguments(launch)], "")

    def require_installed(self) -> None:
        if not shutil.which(self.executable):
            raise Refusal(
                f"{self.executable} is not installed, or not on PATH.",
                remedy=self.install_command or "correct the path, and make the file executable.",
                code="provider",
            )

    def trial_command(self, launch: Launch, env: Mapping[str, str]) -> list[str]:
        """Calls no model, and fails if the CLI cannot start or, where it can tell, is not logged in."""
        return [self.executable, *self.version_option] if self.version_option else []

    def checks_login(self, env: Mapping[str, str]) -> bool:
        """Whether the trial command does."""
        return False

    def says_logged_out(self, trial_output: str) -> bool:
        return False

    def own_sandbox(self, launch: Launch) -> list[str]:
        """What to put before a command so that it is confined as the CLI would confine it."""
        return []

    def cloud_variables(self) -> dict[str, str]:
        """Those in its own settings that choose a cloud to log in through, whose folder the sandbox then opens."""
        return {}

    def left_out(self, project: Path, config: Config) -> Extensions:
        """What the user has added to the CLI, and turns do not get."""
        return Extensions()

    def needs_first_start(self) -> bool:
        """Whether `first_start` has work to do."""
        return False

    def state_paths(self) -> list[Path]:
        """What it must be able to write in the sandbox."""
        return []

    def conversation_paths(self) -> list[Path]:
        """Its past conversations, in files and folders that a new one does not write. `liza eval` hides them."""
        return []

    def conversation_variables(self, folder: Path) -> dict[str, str]:
        """With these it keeps in this folder what would otherwise go into one of its `conversation_paths`."""
        return {}

    def settings_paths(self) -> list[Path]:
        """What stays read-only among those, because it would outlast the turn."""
        return []


def fill_placeholders(words: Iterable[str], launch: Launch) -> list[str]:
    """A command with its placeholders filled in. The prompt goes by file, since an argument is limited to 128 KiB."""
    path = launch.file("prompt.md", launch.briefing)
    values = {
        "prompt": f"Read all of {path}, and do what it says.",
        "prompt_file": path,
        "model": launch.model or "",
        "session": launch.session or "",
    }
    return [re.sub(r"\{(\w+)\}", lambda found: values.get(found[1], found[0]), word) for word in words]


def json_line(line: str) -> Any:
    try:
        return msgspec.json.decode(line)
    except (ValueError, RecursionError):
        return None


def count(report: Any, key: str) -> int:
    value = report.get(key) if isinstance(report, dict) else None
    return value if isinstance(value, int) and 0 < value < _ABSURD else 0


def price(value: Any) -> float | None:
    """CLIs report 0 for a model whose price they do not know."""
    return float(value) if isinstance(value, int | float) and 0 < value < _ABSURD else None


def tool_call(tool: str, arguments: dict[str, Any]) -> ToolCall:
    path = arguments.get("file_path") or arguments.get("filePath") or arguments.get("path", "")
    return ToolCall(str(arguments.get("command") or f"{tool} {path}"))


def tool_call_from_json(tool: str, arguments: str) -> ToolCall:
    decoded = json_line(arguments)
    return tool_call(tool, decoded if isinstance(decoded, dict) else {})


def texts(blocks: list[Any]) -> Iterator[AgentText]:
    for block in blocks:
        match block:
            case {"type": "text", "text": str(text)}:
                yield AgentText(text)


def leading_status(message: str) -> int | None:
    """The HTTP status with which OpenAI's and Anthropic's libraries begin an error."""
    found = re.match(r"\d{3}\b", message)
    return int(found[0]) if found else None


def error_message(event: dict[str, Any]) -> str:
    match event:
        case {"error": {"message": str(message)}} | {"errors": [str(message), *_]} | {"result": str(message)}:
            return message
    return str(event.get("subtype") or "it failed and gave no cause")
