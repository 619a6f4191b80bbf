"""What a repository's own settings file may decide. It is a stranger's text."""

from typing import Any

from liza.model.config import Config

# They run in the sandbox, as the project's tests do.
COMMANDS = ("post_worktree_cmd", "test_cmd", "quick_test_cmd", "checks")
# A key that is in none of these lists is ignored, so a new setting is safe until someone has thought about it.
_FREE = (
    *COMMANDS,
    "commit_template",
    "services",
    *("protected", "junit_xml", "pre_commit", "require_passing_base", "allowed_secrets", "rejected_guesses"),
    *("check_timeout", "post_worktree_cmd_timeout_seconds", "max_parallel_checks", "max_instances", "auto_resume"),
    *("max_coder_iterations", "max_review_cycles", "max_global_integration_generations", "max_handoffs"),
    *("crash_restart_threshold", "heartbeat_interval", "lease_duration", "agent_progress_timeout"),
    *("coder_poll_interval", "reviewer_poll_interval", "orchestrator_poll_interval"),
    *("doer_max_wait", "reviewer_max_wait", "orchestrator_max_wait"),
    *("escalate_after_rejections", "security_audit", "sprint_analysis", "proof", "proof_budget"),
)
ONLY_ADDED_TO = ("sandbox_hidden", "agent_env_deny")
_CAPS = ("max_turns", "max_tokens", "max_cost_usd", "max_hours")
_PASS_ON_KEYS = ("use_api_keys", "copy_worktree_env_files")
_ONLY_TURNED_OFF = {"use_overage": "spend your money", "user_hooks": "run your hooks"}
_CLIS = ("default_cli", "default_doer_cli", "default_reviewer_cli", "fallback_clis")
_ROUTES = ("roles", "model_routing")
_WEAKEST_SANDBOX_FIRST = ("off", "auto", "required")
_NAMES_A_PROGRAM = "name a program to run"
_NEVER = {
    "notify_cmd": "run a program outside the sandbox",
    "mcp_servers": "give agents your MCP servers",
    "acceptance": "choose your hidden tests",
    "sandbox_writable": "loosen the sandbox",
    "integration_branch": "choose the branch that Liza moves",
    "guard_allow": "change your guard",
    "guard_deny": "change your guard",
}


def objection(key: str, value: Any, personal: Config) -> str | None:
    """What this dotted key would do that a repository may not, given the person's own settings."""
    top = key.partition(".")[0]
    if top in _FREE or top in ONLY_ADDED_TO:
        return None
    own = getattr(personal, top)
    if top in _CAPS:
        return "raise your cap" if own is not None and value > own else None
    if top in _PASS_ON_KEYS:
        return "pass on your keys" if value and not own else None
    if top in _ONLY_TURNED_OFF:
        return _ONLY_TURNED_OFF[top] if value and not own else None
    if top == "check_network":
        return "give checks the network" if value and not own else None
    if top == "sandbox":
        is_weaker = _WEAKEST_SANDBOX_FIRST.index(value) < _WEAKEST_SANDBOX_FIRST.index(own)
        return "loosen the sandbox" if is_weaker else None
    if top in _CLIS or (top in _ROUTES and key.endswith(".cli")):
        names = [value] if isinstance(value, str) else value
        return _NAMES_A_PROGRAM if any(":" in name for name in names) else None
    if top in _ROUTES:
        return "give options to your CLI" if str(value).startswith("-") else None
    return _NEVER.get(top, "set it")
