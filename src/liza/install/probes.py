"""Asking the CLIs themselves, since both skip a hook silently. None of this reaches a model."""

import json
import os
import subprocess
import threading
from pathlib import Path
from typing import Any

from liza.agents.providers.base import json_line
from liza.hooks import session
from liza.hooks.__main__ import DENY
from liza.install import project, provider_settings
from liza.util.files import scratch_folder

_TIMEOUT = 30


def guard_denies(name: str, root: Path) -> bool:
    line = provider_settings.hooks(name)["PreToolUse"]["hooks"][0]["command"]
    nobody_to_ask = {"permission_mode": "dontAsk"}
    event = json.dumps({"tool_name": "Bash", "tool_input": {"command": "git push --force"}} | nobody_to_ask)
    return _exit_code(["/bin/sh", "-c", line], root, event, CLAUDE_PROJECT_DIR=str(root)) == DENY


def claude_runs_hooks(root: Path) -> bool:
    with scratch_folder() as folder:
        mark = folder / "ran"
        _exit_code(["claude", "--init-only"], root, **{session.PROBE: str(mark)})
        return mark.exists()


def codex_trusts_hooks(root: Path) -> bool:
    listed = _ask_codex("hooks/list", {"cwds": [str(root)]}).get("data", [])
    hooks = [hook for place in listed for hook in place.get("hooks", [])]
    trusted = {hook.get("command") for hook in hooks if hook.get("enabled") and hook.get("trustStatus") == "trusted"}
    ours = provider_settings.hooks("codex", project.choices(root).features)
    return all(group["hooks"][0]["command"] in trusted for group in ours.values())


def _exit_code(argv: list[str], cwd: Path, stdin: str = "", **env: str) -> int | None:
    try:
        done = subprocess.run(
            argv, cwd=cwd, env=os.environ | env, input=stdin.encode(), capture_output=True, timeout=_TIMEOUT
        )
    except (subprocess.TimeoutExpired, OSError):
        return None
    return done.returncode


def _ask_codex(method: str, params: object) -> dict[str, Any]:
    requests = [
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "liza", "version": "1"}}},
        {"method": "initialized"},
        {"id": 2, "method": method, "params": params},
    ]
    pipe = subprocess.PIPE
    with subprocess.Popen(
        ["codex", "app-server"], stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, bufsize=0
    ) as app:
        assert app.stdin and app.stdout
        deadline = threading.Timer(_TIMEOUT, app.terminate)
        deadline.start()
        try:
            app.stdin.write("".join(json.dumps(request) + "\n" for request in requests).encode())
            for line in app.stdout:
                match json_line(line.decode(errors="replace")):
                    case {"id": 2} as reply:
                        return dict(reply.get("result") or {})
        except BrokenPipeError:
            pass  # It would not start, as with settings that it cannot read.
        finally:
            deadline.cancel()
            app.terminate()
    return {}
