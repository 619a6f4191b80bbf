"""Judging one tool call. It stops a careless agent; the sandbox is what stops a determined one."""

import glob
import os
import re
from collections.abc import Iterator
from typing import Any

from liza.hooks import destructive, shell

_SECRET = re.compile(
    r"(^|/)(\.env([.*][^/]*)?|[^/]+\.(env|key|p12|pfx)|[^/]*(key|priv)[^/]*\.pem|id_(rsa|dsa|ecdsa|ed25519)|\.ssh/[^/]+"
    r"|\.netrc|\.pgpass|\.pypirc|\.git-credentials|\.?credentials\.json|\.aws/credentials|\.kube/config"
    r"|\.docker/config\.json|(\.codex|opencode)/auth\.json|oauth_creds\.json|gh/hosts\.yml)$"
)
_PUBLIC = re.compile(
    r"[./](example|sample|template|dist|defaults|d\.ts)(\.env)?$|\.pub$|\bpub(lic)?[_.-]?(key)?\.(pem|key)$"
    r"|\.ssh/(config|known_hosts)$"
)
_PRINTS = re.compile(r"cat|tac|nl|head|tail|less|more|bat|cut|sort|uniq|diff|strings|xxd|od|hexdump|base64")
_SEARCHES = re.compile(r"[ef]?grep|rg|ag|sed|g?awk|jq|yq")  # Some operands are patterns, such as `process.env`.
_PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.MULTILINE)
_UNKNOWN = "/$"  # A folder that only the shell knows.
_EDITORS = ("Write", "Edit", "MultiEdit", "NotebookEdit")


def reason_to_deny(event: dict[str, Any], worktree: str | None) -> str | None:
    """Why the call must not run. A `worktree` is given in a pipeline turn."""
    tool, given, cwd = event["tool_name"], event["tool_input"], event.get("cwd") or os.getcwd()
    named = [given[key] for key in ("file_path", "notebook_path", "path", "glob") if given.get(key)]
    if tool == "Bash":
        return _of_shell(given["command"], cwd, worktree)
    if tool == "apply_patch":
        return _of_writes(_PATCHED.findall(given["command"]), cwd, worktree)
    return _of_writes(named, cwd, worktree) if tool in _EDITORS else _of_reads(named, cwd)


def _of_shell(line: str, cwd: str, worktree: str | None) -> str | None:
    folders = [cwd]  # The current one of the shell, and of each subshell within it.
    for command in shell.commands(line):
        folders = (folders + folders[-1:] * command.depth)[: command.depth + 1]
        cwd = folders[-1]
        name, *args = command.words or [""]
        if name == "git" and (harm := destructive.why_destructive(args, in_turn=bool(worktree))):
            return f"{harm} Do not look for another spelling: if it must be done, a human does it."
        if name == "cd" and args:
            folders[-1] = _resolved(_UNKNOWN if args == ["-"] else args[-1], cwd)
        written = [*command.writes, *_changed(name, args, cwd)]
        written += _PATCHED.findall(command.input) if name == "apply_patch" else []
        if reason := _of_reads([*command.reads, *_shown(name, args, cwd)], cwd) or _of_writes(written, cwd, worktree):
            return reason
    return None


def _shown(name: str, args: list[str], cwd: str) -> list[str]:
    """The files whose content a command would print or copy."""
    operands = _operands(args)
    if _SEARCHES.fullmatch(name):
        return _existing(operands[1:], cwd)
    if name in ("cp", "scp"):
        return operands[:-1]
    if name == "git" and operands[:1] in (["show"], ["diff"], ["blame"]):
        return [word.rpartition(":")[2] for word in operands if not word.startswith(":!")]
    return operands + _existing(operands, cwd) if _PRINTS.fullmatch(name) else []


def _changed(name: str, args: list[str], cwd: str) -> list[str]:
    """The files that a command would write or remove."""
    operands = _operands(args)
    if name == "sed" and any(re.match(r"-[a-zA-Z]*i|--in-place", word) for word in args):
        return _existing(operands, cwd)
    if name in ("rm", "mv"):  # These act on a link itself, wherever it leads.
        return [word for word in operands if not os.path.islink(os.path.join(cwd, word))]
    return {"tee": operands, "touch": operands, "cp": operands[-1:]}.get(name, [])


def _operands(args: list[str]) -> list[str]:
    pairs = zip(["", *args], args, strict=False)
    return [word for before, word in pairs if before != "--exclude" and not word.startswith("-")]


def _existing(words: list[str], cwd: str) -> list[str]:
    return [path for word in words for path in glob.glob(os.path.expandvars(os.path.expanduser(word)), root_dir=cwd)]


def _of_reads(paths: list[str], cwd: str) -> str | None:
    for path in paths:
        spellings = (path, _resolved(path, cwd))
        if any(_SECRET.search(name) and not _PUBLIC.search(name) for name in spellings):
            if os.path.isdir(spellings[1]):  # Such as a virtual environment named `.env`.
                continue
            return (
                f"{path} holds secrets, and whatever you read is sent to the model's provider (T0.5)."
                " Use an example file or the code that loads it to learn the names, or ask the human."
            )
    return None


def _of_writes(paths: list[str], cwd: str, worktree: str | None) -> str | None:
    for path in paths:
        target = _resolved(path, cwd)
        if target.endswith("/CORE.md") and os.path.islink(os.path.join(cwd, os.path.expanduser(path))):
            return f"{path} is a link to the contract that all projects share. This one's rules go in GUARDRAILS.md."
        if worktree is None or "$" in target or path.startswith("/dev/"):
            continue
        if os.path.realpath(worktree) not in _folders(target) and not _is_scratch(target):
            return f"{path} is outside your worktree. Edit only under {worktree}; scratch files go in /tmp."
    return None


def _is_scratch(path: str) -> bool:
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
    while path != (path := os.path.dirname(path)):
        yield path


def _resolved(path: str, cwd: str) -> str:
    expanded = os.path.expandvars(os.path.expanduser(re.sub(r"^\$\{?PWD\b\}?", ".", path)))
    return os.path.realpath(os.path.join(cwd, expanded))
