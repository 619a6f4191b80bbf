"""Finding a provider by the name that a user gave."""

import shlex
import shutil
from functools import cache
from pathlib import Path

from liza import assets
from liza.agents.providers.acp import Acp
from liza.agents.providers.base import Provider
from liza.agents.providers.claude import Claude
from liza.agents.providers.codex import Codex
from liza.agents.providers.copilot import Copilot
from liza.agents.providers.cursor import Cursor
from liza.agents.providers.described import Described, Entry
from liza.agents.providers.gemini import Gemini
from liza.agents.providers.kimi import Kimi
from liza.agents.providers.opencode import OpenCode
from liza.agents.providers.pi import Pi
from liza.agents.providers.program import Program
from liza.agents.providers.qwen import Qwen
from liza.agents.providers.vibe import Vibe
from liza.util import documents
from liza.util.documents import InvalidValue
from liza.util.refusal import Refusal, unknown

_ADAPTERS: dict[str, Provider] = {each.name: each for each in (Claude(), Codex(), OpenCode(), Qwen(), Gemini())}
# A user's own entry may have one of these names, and then replaces ours.
_REPLACEABLE: dict[str, Provider] = {each.name: each for each in (Cursor(), Kimi(), Vibe(), Copilot(), Pi())}
_ALIASES = {"mistral": "vibe"}


def known() -> dict[str, Provider]:
    return (
        _ADAPTERS
        | _REPLACEABLE
        | _described(assets.path("providers.yaml"), "documentation only")
        | _described(Path.home() / ".liza" / "providers.yaml", "not verified: your own entry")
    )


@cache  # Read once, so that a slip in editing the file cannot stop a run.
def _described(path: Path, verified: str) -> dict[str, Provider]:
    tree = documents.load(path.read_bytes(), str(path)) if path.exists() else None
    entries = documents.convert({} if tree is None else tree, dict[str, Entry], str(path))
    for name in entries:
        if name in _ADAPTERS or not name.replace("-", "_").replace(".", "_").isidentifier():
            problem = f"choose a name of letters, digits and dashes, other than {', '.join(_ADAPTERS)}."
            raise documents.error_with_line(tree, InvalidValue((name,), problem), str(path))
    return {name: Described(name, entry, _ADAPTERS.get(entry.output), verified) for name, entry in entries.items()}


def provider(name: str) -> Provider:
    if name in _ADAPTERS:
        return _ADAPTERS[name]
    if name.startswith("exec:"):
        return Program(name)
    named = known()
    if name.startswith("acp:"):
        return Acp(name, named.values())
    if found := named.get(name) or named.get(_ALIASES.get(name, "")):
        return found
    raise unknown("CLI", name, named, remedy=f"use {', '.join(named)}, 'acp:COMMAND' or 'exec:PROGRAM ARG...'.")


def installed(name: str) -> Provider:
    found = provider(name)
    found.require_installed()
    return found


def first_installed() -> str:
    """An experimental CLI is used only when it is named."""
    for name, candidate in known().items():
        if shutil.which(candidate.executable) and not candidate.experimental:
            return name
    raise Refusal(
        "No coding agent is installed.",
        remedy=f"install Claude Code (`{Claude.install_command}`) or Codex (`{Codex.install_command}`) and log in."
        " `liza providers` lists the others, and `liza demo` runs without one.",
        code="provider",
    )


def with_absolute_path(name: str, folder: Path) -> str:
    """Make a program's relative path absolute, since turns run in other folders."""
    found = provider(name)
    if isinstance(found, Program) and "/" in found.executable and not found.executable.startswith("/"):
        return f"{name.partition(':')[0]}:{shlex.join([str(folder / found.executable), *found.argv[1:]])}"
    return name
