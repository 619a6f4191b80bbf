"""What would remove a repository, or switch off the checks that a person relies on."""

import os
import re

from liza.hooks import user_lists
from liza.hooks.actions import Action, is_within

_HOOK_FILES = (
    *(".claude/hooks/liza", ".claude/settings.json", ".claude/settings.local.json"),
    *(".codex/hooks/liza", ".codex/hooks.json", ".codex/config.toml"),
)
_HARMLESS_IN_GIT = re.compile(r"\.lock$|/info/exclude$|MSG$")
_SKIPS_GIT_HOOKS = re.compile(r"(HUSKY|LEFTHOOK)=(0|false)$|SKIP=.")
_INIT_SWITCHES_OFF = {"--no-stop-check", "--no-approval-gate"}


def harm_to_repository(path: str, target: str, root: str, *, removed: bool) -> str | None:
    git_dir = os.path.join(root, ".git")
    if is_within(target, git_dir) and not _HARMLESS_IN_GIT.search(target):
        return f"{path} is git's own data, with the project's history and hooks. Use a git command."
    if not removed:
        return None
    folder = target.removesuffix("/*") or "/"
    if is_within(os.path.realpath(os.path.expanduser("~")), folder):
        return f"Removing {path} deletes the home folder's files."
    if is_within(root, folder):
        return f"Removing {path} deletes the whole project. Remove what you mean by name."
    return None


def harm_to_hooks(path: str, target: str, root: str, *, removed: bool) -> str | None:
    places = [os.path.join(folder, name) for folder in (root, os.path.expanduser("~")) for name in _HOOK_FILES]
    places.append(os.path.expanduser(user_lists.FILE))
    for place in {*places, *map(os.path.realpath, places)}:
        if target == place or (removed and is_within(place, target)):
            return f"{path} has Liza's hooks or their settings, so changing it can switch this guard off."
    return None


def switches_checks_off(action: Action) -> str | None:
    name, *args = action.words or [""]
    shown = f"`{' '.join([*action.variables, *action.words]):.80}`"
    if name == "liza":
        sets_lists = "set" in args and any(re.match(r"(config\.)?guard[_-]", word.lower()) for word in args)
        if "uninstall" in args or sets_lists or _INIT_SWITCHES_OFF.intersection(args):
            return f"{shown} changes Liza's own hooks."
    runs_git_hooks = name == "git" and {"commit", "push", "merge"}.intersection(args)
    if runs_git_hooks and any(map(_SKIPS_GIT_HOOKS.match, action.variables)):
        return f"{shown} skips the project's git hooks. Fix what they report instead."
    if name in ("pre-commit", "lefthook", "husky") and args[:1] == ["uninstall"]:
        return f"{shown} removes the project's git hooks."
    return None
