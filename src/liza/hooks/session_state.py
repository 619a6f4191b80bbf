"""What the optional hooks remember of one pairing session, from one call to the next."""

import json
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

# Launchers name these.
STOP_CHECK = "stop-check"
APPROVAL_GATE = "approval-gate"

_KEPT_SECONDS = 30 * 24 * 3600


class State:
    def __init__(self) -> None:
        self.approved = False  # The human's last word was a yes.
        self.base = ""  # A commit of the files as the session found them.
        self.head_at_stop = ""
        self.files_at_stop = ""  # A digest.
        self.failing = False  # The last check did not pass.
        self.code_at_prompt = ""  # A digest. Empty once the reply to that prompt has ended.
        self.times_sent_back = 0
        self.explanations: dict[str, str] = {}


def folder(root: str) -> str:
    """Among git's own data, where no commit can bring a file and the guard watches writes."""
    git_dir = os.path.join(root, ".git")
    if os.path.isfile(git_dir):
        with open(git_dir, encoding="utf-8") as pointer:
            git_dir = os.path.join(root, pointer.read().removeprefix("gitdir:").strip())
    return os.path.join(git_dir, "liza-sessions")


def load(root: str, event: dict[str, Any]) -> State:
    state = State()
    with suppress(FileNotFoundError, ValueError), open(_path(root, event), encoding="utf-8") as file:
        vars(state).update(json.load(file))
    return state


@contextmanager
def updating(root: str, event: dict[str, Any]) -> Iterator[State]:
    """It is saved after a failure too, so that an approval never outlasts the message that ended it."""
    state, path = load(root, event), _path(root, event)
    if not os.path.exists(path):
        with suppress(FileExistsError):
            os.mkdir(folder(root))
        _remove_old(folder(root))
    try:
        yield state
    finally:
        draft = f"{path}.{os.getpid()}"
        with open(draft, "w", encoding="utf-8") as file:
            json.dump(vars(state), file)
        os.replace(draft, path)


def _path(root: str, event: dict[str, Any]) -> str:
    name = re.sub(r"[^\w-]", "_", event.get("session_id") or "")[:100]
    return os.path.join(folder(root), f"{name}.json")


def _remove_old(sessions: str) -> None:
    for entry in os.scandir(sessions):
        with suppress(FileNotFoundError):
            if entry.stat().st_mtime < time.time() - _KEPT_SECONDS:
                os.unlink(entry.path)
