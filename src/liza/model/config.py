"""The `config` section of the board: every setting, with its range and meaning."""

import re
from collections.abc import Callable, Iterable, Mapping
from enum import StrEnum
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from liza.model import commit_message
from liza.util import documents
from liza.util.documents import SECONDS
from liza.util.refusal import Refusal, Remedy, unknown

PROJECT_FILE = "liza.toml"
ALL_SERVERS = "all"  # In `mcp_servers`.

Count = Annotated[int, Meta(ge=1)]
Seconds = Annotated[int, Meta(ge=1, extra=SECONDS)]
IdleWait = Annotated[int, Meta(ge=300, extra=SECONDS)]
PollInterval = Annotated[int, Meta(ge=5, le=120, extra=SECONDS)]
Amount = Annotated[float, Meta(gt=0)]
VariableName = Annotated[str, Meta(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
Complexity = Literal["low", "medium", "high"]


class Mode(StrEnum):
    RUNNING = "RUNNING"
    PAUSED = "PAUSED"
    STOPPED = "STOPPED"
    CIRCUIT_BREAKER_TRIPPED = "CIRCUIT_BREAKER_TRIPPED"


class Route(Struct, frozen=True, omit_defaults=True):
    cli: str | None = None
    model: str | None = None


class RoleSettings(Route, frozen=True):
    timeout: Seconds | None = None  # Overrides the pipeline's `timeouts.execution`.


class Service(Struct, frozen=True, omit_defaults=True):
    """A server that tests need. Each check and each turn gets its own."""

    start: str | None = None
    ready: str | None = None  # A command that succeeds once it is. Otherwise its port must take a connection.
    env: dict[VariableName, str] = {}  # For the tests.
    timeout: Seconds = 60


class Config(Struct, frozen=True, kw_only=True):
    mode: Mode = Mode.RUNNING
    integration_branch: str = "integration"
    auto_resume: bool = False
    notify_cmd: str | None = None
    commit_template: str | None = None  # For merges and squashes.

    max_instances: Count = 3
    max_coder_iterations: Annotated[int, Meta(ge=1, le=100)] = 10
    max_review_cycles: Annotated[int, Meta(ge=1, le=20)] = 5
    max_global_integration_generations: Count = 3
    max_handoffs: Count = 10
    crash_restart_threshold: Count = 5

    max_turns: Count = 5000
    max_tokens: Count | None = None
    max_cost_usd: Amount | None = None
    max_hours: Amount | None = None

    heartbeat_interval: Annotated[int, Meta(ge=1, le=300, extra=SECONDS)] = 60
    lease_duration: Annotated[int, Meta(ge=300, le=7200, extra=SECONDS)] = 1800
    agent_progress_timeout: Seconds = 1800
    coder_poll_interval: PollInterval = 30
    reviewer_poll_interval: PollInterval = 30
    orchestrator_poll_interval: PollInterval = 60
    doer_max_wait: IdleWait = 18000
    reviewer_max_wait: IdleWait = 18000
    orchestrator_max_wait: IdleWait = 18000

    default_cli: str | None = None
    default_doer_cli: str | None = None
    default_reviewer_cli: str | None = None
    fallback_clis: tuple[str, ...] = ()
    roles: dict[str, RoleSettings] = {}
    model_routing: dict[Complexity, Route] = {}
    escalate_after_rejections: Count = 2
    use_api_keys: bool = True
    use_overage: bool = False  # Go on at a price, once a subscription's own usage is spent.
    mcp_servers: tuple[str, ...] = ()  # Those of the user's that turns get.
    user_hooks: bool = False  # Whether turns run the hooks in the CLI's own settings.
    agent_env_deny: tuple[str, ...] = ()

    post_worktree_cmd: str | None = None
    post_worktree_cmd_timeout_seconds: Seconds = 1800
    copy_worktree_env_files: bool = False
    test_cmd: str | None = None
    quick_test_cmd: str | None = None
    checks: tuple[str, ...] = ()  # Commands that must pass, beside the tests.
    protected: tuple[str, ...] = ()  # Patterns, as in .gitignore.
    check_timeout: Seconds = 1800
    junit_xml: str | None = None
    pre_commit: Literal["auto", "off"] = "auto"
    proof: Literal["answer", "note", "off"] = "answer"  # What it costs when no test notices wrong code.
    proof_budget: Seconds = 60
    acceptance: str | None = None  # The folder with the owner's hidden tests.
    rejected_guesses: tuple[str, ...] = ()  # Detected commands that did not work on the base.
    require_passing_base: bool = True
    max_parallel_checks: Count = 2
    allowed_secrets: tuple[str, ...] = ()
    sandbox: Literal["auto", "required", "off"] = "auto"
    sandbox_writable: tuple[str, ...] = ()
    sandbox_hidden: tuple[str, ...] = ()
    check_network: bool = True  # Otherwise checks reach only loopback.
    services: dict[str, Service] = {}

    # The hooks of pairing read these from the person's file.
    guard_allow: tuple[str, ...] = ()
    guard_deny: tuple[str, ...] = ()

    security_audit: bool = False
    sprint_analysis: bool = False

    @property
    def hidden_paths(self) -> tuple[str, ...]:
        """What the settings keep from agents, and from the code that they write."""
        return (*self.sandbox_hidden, *filter(None, [self.acceptance]))


KEYS = Config.__struct_fields__
# What decides how work is checked, which programs do and review it, and what they may reach.
# If an agent could have changed one of these in state.yaml, the change waits for a human.
GUARDS = (
    *("test_cmd", "quick_test_cmd", "post_worktree_cmd", "junit_xml", "allowed_secrets", "security_audit"),
    *("sandbox", "sandbox_writable", "sandbox_hidden", "agent_env_deny", "auto_resume", "notify_cmd"),
    *("default_cli", "default_doer_cli", "default_reviewer_cli", "fallback_clis", "roles", "model_routing"),
    *("pre_commit", "rejected_guesses", "require_passing_base", "use_api_keys", "copy_worktree_env_files"),
    *("protected", "checks", "proof", "proof_budget", "acceptance", "check_network", "services"),
    *("use_overage", "mcp_servers", "user_hooks"),
)
# What affects checks and turns, and so an adversarial pairing, which has no goal.
IN_PAIRING = (
    *("test_cmd", "quick_test_cmd", "post_worktree_cmd", "post_worktree_cmd_timeout_seconds", "check_timeout"),
    *("junit_xml", "allowed_secrets", "copy_worktree_env_files", "pre_commit", "rejected_guesses"),
    *("require_passing_base", "checks", "protected", "proof", "proof_budget", "check_network", "services"),
    *("sandbox", "sandbox_writable", "sandbox_hidden", "max_review_cycles", "agent_progress_timeout"),
    *("use_api_keys", "use_overage", "mcp_servers", "user_hooks", "agent_env_deny"),
)
_SET_ELSEWHERE: dict[str, Remedy] = {
    "mode": lambda liza: f"use `{liza} pause`, `{liza} resume`, `{liza} stop` or `{liza} start`.",
    "integration_branch": "start the next goal with `--branch NAME`.",
    "guard_allow": "it is your own, not a goal's: liza config set --global guard_allow PATTERNS",
    "guard_deny": "it is your own, not a goal's: liza config set --global guard_deny PATTERNS",
}
PRESETS = {
    "short-tasks": {"heartbeat_interval": 30, "lease_duration": 900, "doer_max_wait": 600, "max_coder_iterations": 5},
    "long-tasks": {
        "heartbeat_interval": 60,
        "lease_duration": 3600,
        "doer_max_wait": 18000,
        "max_coder_iterations": 15,
    },
    "network-filesystems": {"heartbeat_interval": 90, "lease_duration": 2700},
    "fast-feedback": {"heartbeat_interval": 30, "max_coder_iterations": 5, "max_review_cycles": 3},
}
_UNSET = ("", "null", "none", "~")


def lookup(config: Config, key: str) -> Any:
    """The value at a dotted key such as `roles.coder.cli`; None where it is not set."""
    value: Any = msgspec.json.decode(msgspec.json.encode(config))
    for step in steps_of(key):
        value = value.get(step) if isinstance(value, dict) else None
    return value


def updated(config: Config, key: str, text: str) -> Config:
    """The settings with one key set from text typed on a command line."""
    return checked(_assigned(config, key, text))


def with_given(config: Config, given: Mapping[str, str]) -> Config:
    """The same for several keys, which need to fit together only once all are set."""
    for key, text in given.items():
        config = _assigned(config, key, text)
    return checked(config)


def with_model(config: Config, model: str, roles: Iterable[str]) -> Config:
    chosen = {role: replace(config.roles.get(role, RoleSettings()), model=model) for role in roles}
    return replace(config, roles=config.roles | chosen)


def _assigned(config: Config, key: str, text: str) -> Config:
    *parents, last = steps = steps_of(key)
    node = tree = msgspec.json.decode(msgspec.json.encode(config))
    for step in parents:
        node = node.setdefault(step, {})
        if not isinstance(node, dict):
            raise Refusal(
                f"{step} has no keys under it.", remedy=lambda liza: f"use `{liza} config set {steps[0]} VALUE`."
            )
    if means_unset(text):
        node.pop(last, None)  # Back to the default.
    elif _is_yaml(last, node.get(last), text.strip()):
        node[last] = documents.load(text.strip().encode(), key)
    elif isinstance(node.get(last), list):
        node[last] = items_of(last, text)
    else:
        node[last] = text
    return documents.convert(tree, Config, "config")


def means_unset(text: str) -> bool:
    return text.strip().lower() in _UNSET


def _is_yaml(key: str, present: object, text: str) -> bool:
    if key == "checks":  # `[ -f FILE ]` and `{ a; b; }` are commands.
        return bool(re.fullmatch(r"""\[(\S.*|\s*(["'].*["'],?\s*)?)\]""", text, re.DOTALL))
    return isinstance(present, dict) or (isinstance(present, list) and text.startswith(("[", "{", "- ")))


def items_of(key: str, text: str) -> list[str]:
    """A list that was typed without brackets. A command may have commas of its own."""
    return [text.strip()] if key == "checks" else [item.strip() for item in text.split(",")]


def path_matcher(patterns: Iterable[str]) -> Callable[[str], bool]:
    """Whether a path is among patterns that are written as in .gitignore."""
    lines = [pattern.strip() for pattern in patterns]
    lines = [line.removeprefix(".") if line.startswith("./") else line for line in lines]
    if not lines:
        return lambda path: False
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(lines).match_file
    except (ValueError, re.error) as error:
        raise Refusal(f"This is not a path pattern: {error}.", remedy="write it as in .gitignore.") from None


def require_settable(key: str) -> None:
    if key in _SET_ELSEWHERE:
        raise Refusal(f"{key} cannot be set directly.", remedy=_SET_ELSEWHERE[key])


def checked(config: Config) -> Config:
    if config.heartbeat_interval >= config.lease_duration:
        raise Refusal(
            "heartbeat_interval must be shorter than lease_duration, or every claim would lapse.",
            remedy="lower heartbeat_interval or raise lease_duration.",
        )
    path_matcher(config.protected)
    commit_message.require_valid_template(config.commit_template)
    return config


def steps_of(key: str) -> list[str]:
    first, *rest = key.strip().lower().removeprefix("config.").split(".")
    steps = [first.replace("-", "_"), *rest]
    if first == "services" and rest[1:-1] == ["env"]:  # The name of a variable keeps its case.
        steps[-1] = key.strip().rpartition(".")[2]
    if steps[0] == "model":  # Or the nearest key, `mode`, would be suggested.
        remedy = "set roles.ROLE.model, such as roles.coder.model, or give --model."
        raise Refusal("There is no setting 'model': each role has its own.", remedy=remedy, code="not_found")
    if steps[0] not in KEYS:
        raise unknown("setting", steps[0], KEYS, remedy=lambda liza: f"`{liza} get config` lists every setting.")
    return steps
