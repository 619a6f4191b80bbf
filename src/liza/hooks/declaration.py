"""Declaring our hooks to Claude Code and Codex, which share a format."""

import hashlib
import json
import re
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

Group = dict[str, Any]

HOOK_SCRIPT = Path(__file__).with_name("__main__.py")  # Users' settings name this path, so it must not move.

_GUARDED_TOOLS = "Bash|Read|Grep|Write|Edit|MultiEdit|NotebookEdit|apply_patch"
_TIMEOUT = 30  # A hook that times out lets the call through, so allow for a machine under load.


def command(*args: str) -> str:
    """Isolated and without `site`: quick, and out of reach of the project's own Python settings."""
    return shlex.join([sys.executable, "-IS", str(HOOK_SCRIPT), *args])


def group(matcher: str, *commands: str, **more: object) -> Group:
    hooks = [{"type": "command", "command": line, "timeout": _TIMEOUT, **more} for line in commands]
    return {"matcher": matcher, "hooks": hooks}


def group_without_matcher(line: str, *, timeout: int = _TIMEOUT) -> Group:
    """For a prompt or a stop. Codex would drop a matcher there, and so compute another hash."""
    return {"hooks": [{"type": "command", "command": line, "timeout": timeout}]}


def guard(line: str) -> Group:
    return group(_GUARDED_TOOLS, line)


def codex_trust(source: object, event: str, index: int, declared: Group) -> tuple[str, str]:
    """The key and hash under which Codex trusts a group's one hook. It silently skips any that it does not trust."""
    name = re.sub(r"(?<!^)(?=[A-Z])", "_", event).lower()
    identity = declared | {"event_name": name, "hooks": [declared["hooks"][0] | {"async": False}]}
    canonical = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"{source}:{name}:{index}:0", f"sha256:{hashlib.sha256(canonical.encode()).hexdigest()}"


def claude_turn_hooks(worktree: Path, *, attended: bool) -> dict[str, list[Group]]:
    hooks = {"PreToolUse": [guard(command("guard", str(worktree)))]}
    if not attended:
        hooks["PermissionRequest"] = [group("Bash|Write|Edit", command("permission", str(worktree)))]
    return hooks


def codex_turn_options(worktree: Path, switched_off: Iterable[str]) -> list[str]:
    """`switched_off` has the keys of other hooks."""
    declared = guard(command("guard", str(worktree)))
    key, digest = codex_trust("/<session-flags>/config.toml", "PreToolUse", 0, declared)
    state: dict[str, object] = {other: {"enabled": False} for other in switched_off}
    state[key] = {"trusted_hash": digest}
    return ["-c", f"hooks.PreToolUse={toml([declared])}", "-c", f"hooks.state={toml(state)}"]


def toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{toml(key)}={toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{','.join(map(toml, value))}]"
    return json.dumps(value, ensure_ascii=False)
