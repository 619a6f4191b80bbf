"""Judging one tool call. It stops a careless agent; the sandbox is what stops a determined one."""

import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from liza.hooks import actions, destructive, safeguards, secret_files, user_lists
from liza.hooks.actions import Action, is_within

_NOT_APPROVED = (
    "the human has not approved a change yet (P1). Write your request, end your reply, and wait."
    " Tell them that a message which begins with `P` approves it."
)


class Objection(NamedTuple):
    reason: str
    final: bool = False  # Otherwise a human who is there may allow the call.

    def as_denial(self, *, in_turn: bool) -> str:
        if self.final:
            return self.reason
        denial = f"{self.reason} Do not look for another spelling: if it must be done, a human does it."
        return denial if in_turn else f"{denial} They can also add it to guard_allow in {user_lists.FILE}."


def judge(
    event: dict[str, Any], *, worktree: str | None = None, root: str | None = None, unapproved: bool = False
) -> Objection | None:
    """A `worktree` is given in a pipeline turn. With `unapproved`, no file of the project may change."""
    cwd = event.get("cwd") or os.getcwd()
    root = os.path.realpath(worktree or root or _top_folder(cwd))
    try:
        lists = user_lists.load()
    except user_lists.Unreadable as error:
        return Objection(f"{error}. Ask the human to correct it.", final=True)
    reasons: list[str] = []
    for action in actions.of_call(event, cwd):
        prohibition = next(_prohibitions(action, root, lists.deny, in_turn=bool(worktree)), None)
        if prohibition:
            return Objection(prohibition, final=True)
        if unapproved and _edits_project(action, root):
            return Objection(_NOT_APPROVED, final=True)
        if worktree:
            reasons += _reasons_to_ask(action, root, (), in_turn=True)
        elif not user_lists.matching_command(lists.allow, destructive.without_git_options(action.words)):
            reasons += _reasons_to_ask(action, root, lists.allow, in_turn=False)
    # One yes lets the whole line run, so the human is told of every part.
    return Objection(" ".join(list(dict.fromkeys(reasons))[:5])) if reasons else None


def _prohibitions(action: Action, root: str, denied: tuple[str, ...], *, in_turn: bool) -> Iterator[str]:
    forms = (action.words, destructive.without_git_options(action.words))
    patterns = [user_lists.matching_command(denied, words) for words in forms]
    for path in (*action.reads, *action.writes, *action.removes) if denied else ():
        patterns += [user_lists.matching_file(denied, found) for found in (action.locate(path), action.resolve(path))]
    for pattern in filter(None, patterns):
        yield f"the human has forbidden `{pattern}`, in guard_deny. Do not look for another way; tell them."
    for path in action.writes:
        if action.resolve(path).endswith("/CORE.md") and os.path.islink(action.locate(path)):
            yield f"{path} is a link to the contract that all projects share. This one's rules go in GUARDRAILS.md."
    for path, target in action.changed() if in_turn else ():
        is_unknown_or_device = "$" in target or path.startswith("/dev/")
        if not (is_unknown_or_device or is_within(target, root) or is_scratch(target)):
            yield f"{path} is outside your worktree. Edit only under {root}; scratch files go in /tmp."


def _reasons_to_ask(action: Action, root: str, allowed: tuple[str, ...], *, in_turn: bool) -> Iterator[str]:
    def is_secret(path: str) -> bool:
        is_allowed = user_lists.matching_file(allowed, action.resolve(path))
        return secret_files.is_secret(path, action, root) and not is_allowed

    found = [destructive.why_harmful(action.words, action.cwd, in_turn=in_turn)]
    for path in filter(is_secret, action.reads):
        found.append(
            f"{path} holds secrets, and whatever is read is sent to the model's provider (T0.5)."
            " An example file, or the code that loads it, has the names."
        )
    for path in filter(is_secret, destructive.staged(action.words)):
        found.append(f"{path} holds secrets, and a commit would keep them for good.")
    # In a turn, the gates judge what is committed, whatever hooks ran; and hook settings may be the task itself.
    if not in_turn:
        found.append(safeguards.switches_checks_off(action))
    for path, target in action.changed():
        if user_lists.matching_file(allowed, target):
            continue
        removed = path in action.removes
        harm = safeguards.harm_to_repository(path, target, root, removed=removed)
        if not harm and not in_turn:
            harm = safeguards.harm_to_hooks(path, target, root, removed=removed)
        found.append(harm)
    return filter(None, found)


def _edits_project(action: Action, root: str) -> bool:
    applies_patch = action.words[:1] == ["patch"] or destructive.edits_files(action.words, action.cwd)
    if applies_patch and is_within(action.resolve("."), root):
        return True
    return any(is_within(target, root) and "$" not in path for path, target in action.changed())


def _top_folder(cwd: str) -> str:
    return next((folder for folder in _folders(cwd) if os.path.exists(os.path.join(folder, ".git"))), cwd)


def is_scratch(path: str) -> bool:
    """In a temporary folder, and not in a home that happens to be there, or another project of Liza's."""
    temporary = {os.path.realpath(folder) for folder in ("/tmp", os.environ.get("TMPDIR") or "/tmp")}
    for folder in _folders(path):
        if folder in temporary:
            return True
        if folder == os.path.realpath(os.path.expanduser("~")) or os.path.isdir(os.path.join(folder, ".liza")):
            return False
    return False


def _folders(path: str) -> Iterator[str]:
    yield path
    while path != os.path.dirname(path):
        path = os.path.dirname(path)
        yield path
