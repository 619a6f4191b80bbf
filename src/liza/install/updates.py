"""Asking the git source of this copy whether it has something newer. Nothing here runs unless the user opted in."""

import json
import os
import re
import subprocess
import time
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

import msgspec

from liza.git import command as git
from liza.hooks import documents
from liza.util import files
from liza.util.record import Record
from liza.util.refusal import Refusal

if TYPE_CHECKING:
    from importlib.metadata import Distribution

_DAY = 86_400
_TIMEOUT = 5
_RELEASE = re.compile(r"refs/tags/v?\d+(\.\d+)+")


class Preferences(msgspec.Struct):
    check_update: bool = False
    channel: str = "stable"


class Source(Record, frozen=True):
    url: str
    commit: str
    folder: str | None = None  # The clone, for an install from one.


def _distribution() -> "Distribution":
    from importlib import metadata  # Slow, and every command at a terminal loads this module.

    return metadata.distribution("liza")


def version() -> str:
    return _distribution().version


def source() -> Source | None:
    """From the record that pip, pipx and uv keep of a direct install."""
    origin = json.loads(_distribution().read_text("direct_url.json") or "{}")
    commit = origin.get("vcs_info", {}).get("commit_id")
    if commit:
        return Source(origin["url"], commit)
    folder = Path(unquote(urlsplit(origin.get("url", "")).path))
    if "dir_info" not in origin or not (folder / ".git").exists():
        return None
    clone = git.Git(folder)
    remote = clone.run("config", "remote.origin.url", ok=(0, 1, 128)).stdout.strip()
    head = clone.run("rev-parse", "HEAD", ok=(0, 128)).stdout.strip()
    return Source(remote or str(folder), head, str(folder))


def preferences() -> Preferences:
    try:
        return msgspec.json.decode(documents.read(documents.home() / "update.json"), type=Preferences)
    except (msgspec.DecodeError, OSError):
        return Preferences()  # Without a readable yes, the network is not used.


def save(check: bool | None, channel: str | None) -> Preferences:
    old = preferences()
    new = Preferences(old.check_update if check is None else check, channel or old.channel)
    files.replace(documents.home() / "update.json", json.dumps(msgspec.to_builtins(new), indent=2) + "\n")
    return new


def describe(saved: Preferences, *, check: bool) -> str:
    """The preferences in words. With `check`, the source is asked too."""
    text = f"Update checks are {'on' if saved.check_update else 'off'}, for the {saved.channel} channel."
    if not check:
        return text
    try:
        return f"{text}\n{newer(source(), saved.channel) or 'This copy is current.'}"
    except Refusal as refusal:
        return f"{text}\n{refusal}"


def daily_notice() -> str | None:
    wanted = preferences()
    stamp = documents.home() / "update-checked"
    was_checked_today = stamp.exists() and time.time() - stamp.stat().st_mtime < _DAY
    if not wanted.check_update or was_checked_today:
        return None
    try:
        stamp.touch()
        return newer(source(), wanted.channel)
    except (Refusal, OSError):
        return None  # Being offline is no reason to disturb another command.


def newer(origin: Source | None, channel: str) -> str | None:
    """What is available and how to get it; None if this copy is current."""
    if origin is None:
        raise Refusal("This copy was not installed from git.", remedy="upgrade it with the tool that installed it.")
    refs = _remote_refs(origin.url)
    channel = os.environ.get("LIZA_UPDATE_CHANNEL") or channel
    if channel == "main":
        ref = "main"
        tip = refs.get("refs/heads/main") or refs.get("HEAD", origin.commit)
        if tip == origin.commit or _clone_contains(origin, tip):
            return None
        news = f"Liza's main branch has moved to {tip:.8}."
    else:
        tags = [name.removeprefix("refs/tags/") for name in refs if _RELEASE.fullmatch(name)]
        ref = max(tags, key=_version_numbers, default="0")
        if _version_numbers(ref) <= _version_numbers(version()):
            return None
        news = f"Liza {ref} is out, and this is {version()}."
    url = origin.url if "://" in origin.url else f"file://{origin.url}"
    how = f"update {origin.folder} and install from it again" if origin.folder else f"reinstall from git+{url}@{ref}"
    return f"{news}\n  next: {how}, then `liza setup`."


def _clone_contains(origin: Source, commit: str) -> bool:
    if not origin.folder:
        return False
    clone = git.Git(Path(origin.folder))
    return clone.run("merge-base", "--is-ancestor", commit, "HEAD", ok=(0, 1, 128)).returncode == 0


def _remote_refs(url: str) -> dict[str, str]:
    try:
        listed = subprocess.run(
            ["git", "ls-remote", "--", url, "HEAD", "refs/heads/main", "refs/tags/*"],
            env=git.environment() | {"GIT_TERMINAL_PROMPT": "0"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=_TIMEOUT,
            start_new_session=True,
            check=True,
        )
    except (subprocess.SubprocessError, OSError):
        raise Refusal("Liza's git source did not answer.", remedy="try again when you can reach it.") from None
    return {name: commit for commit, name in map(str.split, listed.stdout.splitlines())}


def _version_numbers(name: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", name)[:3]]
