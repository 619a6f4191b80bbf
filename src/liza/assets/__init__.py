"""Contracts, skills, prompts, the default pipeline and the example project."""

from pathlib import Path


def path(*parts: str) -> Path:
    return Path(__file__).parent.joinpath(*parts)


def compiled(*parts: str) -> Path:
    """A place for what is slow to derive from the installed files. Like Python's own cache, it may be read-only."""
    return path("__pycache__", *parts)
