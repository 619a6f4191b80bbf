"""Finding the contract, the skills and a project's own instructions."""

import os
from pathlib import Path

from liza import assets
from liza.util.text import decode

CORE = "CORE.md"
PAIRING = "PAIRING_MODE.md"
MULTI_AGENT = "MULTI_AGENT_MODE.md"
TOOLS = "AGENT_TOOLS.md"
LETTER = "COLLABORATION_CONTINUITY.md"
GUARDRAILS = "GUARDRAILS.md"
PROJECT_NOTES = ("AGENTS.md", "CLAUDE.md")


def home() -> Path:
    return Path.home() / ".liza"


def contract(name: str) -> Path:
    """The user's copy, which they may have edited, or ours where `liza setup` has not run."""
    installed = home() / name
    return installed if installed.is_file() else assets.path("contracts", name)


def skills() -> Path:
    installed = home() / "skills"
    return installed if installed.is_dir() else assets.path("skills")


def is_our_link(path: Path) -> bool:
    """Also a dangling one, or one that was committed on another machine."""
    return path.is_symlink() and os.readlink(path).endswith((f".liza/{CORE}", f"liza/assets/contracts/{CORE}"))


def is_users_own(path: Path) -> bool:
    return path.is_file() and not is_our_link(path) and path.resolve() != contract(CORE).resolve()


def read(path: Path) -> str:
    """The text of a file as any editor saved it; nothing if there is no such file."""
    try:
        data = path.read_bytes()
    except (FileNotFoundError, IsADirectoryError):
        return ""
    return decode(data, errors="replace").replace("\r\n", "\n").replace("\0", "").strip()
