"""Answering the questions that Claude Code would put to a person, in a turn that has none."""

import os
from typing import Any

from liza.hooks import actions, destructive, guard

_LOCAL_GIT = {"add", "commit", "diff", "log", "merge", "mv", "rebase", "restore", "rm", "rev-parse", "show", "status"}
_AROUND_A_COMMIT = {"liza", "cd", "cat", "echo", "printf"}
_DENIAL = (
    "Claude Code's settings ask a person before this, and none is here. Only edits in your worktree, local git commands"
    " and `liza` are allowed without one, so give those a call of their own. If the task needs more, block it."
)


def decision(event: dict[str, Any], worktree: str) -> dict[str, str]:
    """The guard has let the call pass. What every task needs is allowed, and anything else needs a person."""
    planned = list(actions.of_call(event, event.get("cwd") or worktree))
    if event["tool_name"] == "Bash":
        is_allowed = all(map(_is_part_of_a_commit, planned))
    else:
        targets = [target for action in planned for _, target in action.changed()]
        root = os.path.realpath(worktree)
        is_allowed = bool(targets) and all(actions.is_within(path, root) or guard.is_scratch(path) for path in targets)
    return {"behavior": "allow"} if is_allowed else {"behavior": "deny", "message": _DENIAL}


def _is_part_of_a_commit(action: actions.Action) -> bool:
    match destructive.without_git_options(action.words):
        case ["git", verb, *_]:
            return verb in _LOCAL_GIT
        case [program, *_]:
            return program in _AROUND_A_COMMIT
    return True  # Only assignments or redirections.
