"""Optional programs that save agents tokens."""

import os
import re
import shlex
import shutil
import subprocess
import tomllib
from collections.abc import Collection
from enum import StrEnum

import msgspec

from liza import assets
from liza.hooks import documents
from liza.install import changes
from liza.util.record import Record
from liza.util.refusal import unknown

PROFILES = ("lean", "balanced", "full")  # Each includes those before it.
# In order of preference.
_MANAGERS = {
    "brew": "brew install",
    "uv": "uv tool install",
    "pipx": "pipx install",
    "npm": "npm install --global",
    "apt-get": "sudo apt-get install --yes",
    "dnf": "sudo dnf install --assumeyes",
    "cargo": "cargo install --locked",
    "go": "go install",
}
_SECTION = "## Installed here"
_NONE = "None of the optional tools."


class ToolState(StrEnum):
    OK = "ok"
    MISSING = "missing"
    BROKEN = "broken"


class Tool(Record, frozen=True):
    name: str
    profile: str
    use: str
    packages: dict[str, str] = {}
    probe: str = "--version"

    def installer(self) -> list[str] | None:
        """The command of the first package manager here that has it."""
        is_root = os.geteuid() == 0
        for manager, command in _MANAGERS.items():
            argv = shlex.split(command.removeprefix("sudo ") if is_root else command)
            package = self.packages.get("uv" if manager == "pipx" else manager)  # Both install from PyPI.
            if package and shutil.which(manager) and shutil.which(argv[0]):
                return [*argv, package]
        return None

    def state(self) -> ToolState:
        if not shutil.which(self.name):
            return ToolState.MISSING
        try:
            subprocess.run(
                [self.name, self.probe], stdin=subprocess.DEVNULL, capture_output=True, timeout=30, check=True
            )
        except (subprocess.SubprocessError, OSError):
            return ToolState.BROKEN
        return ToolState.OK

    def remedy(self) -> str:
        command = self.installer()
        if command:
            return " ".join(command)
        ways = " or ".join(self.packages)
        return f"install it with {ways}" if ways else "install it by hand, from its own project"


def catalog() -> list[Tool]:
    listed = tomllib.loads(assets.path("toolchain.toml").read_text(encoding="utf-8"))
    return [msgspec.convert({"name": name, **fields}, Tool) for name, fields in listed.items()]


def selected(profile: str, only: Collection[str], include: Collection[str], exclude: Collection[str]) -> list[Tool]:
    tools = {tool.name: tool for tool in catalog()}
    for name in (*only, *include, *exclude):
        if name not in tools:
            raise unknown("tool", name, tools)
    within = PROFILES[: PROFILES.index(profile) + 1]
    in_profile = [name for name, tool in tools.items() if tool.profile in within]
    names = set(only or in_profile).union(include).difference(exclude)
    return [tool for name, tool in tools.items() if name in names]


def configure() -> list[str]:
    """List the tools that really run in `AGENT_TOOLS.md`, and leave the rest of that file alone."""
    working = [tool for tool in catalog() if tool.state() is ToolState.OK]
    listing = "\n".join(f"- `{tool.name}`: {tool.use}" for tool in working) or _NONE
    old = documents.read(documents.contract(documents.TOOLS))
    documents.home().mkdir(exist_ok=True)
    changes.rewrite(documents.home() / documents.TOOLS, _with_listing(old, listing))
    return [tool.name for tool in working]


def _with_listing(text: str, listing: str) -> str:
    """The text with this listing at the top of our section, in place of the lines that we wrote there before."""
    before, rest = re.split(rf"(?m)^{_SECTION} *\n|\Z", f"{text}\n", maxsplit=1)
    section, later_sections = re.split(r"(?m)^(?=#)|\Z", rest, maxsplit=1)
    names = "|".join(re.escape(tool.name) for tool in catalog())
    users_lines = re.sub(rf"(?m)^(- `({names})`|{_NONE}|Not yet surveyed).*\n", "", section)
    parts = (before, _SECTION, listing, users_lines, later_sections)
    return "\n\n".join(part.strip("\n") for part in parts if part.strip()) + "\n"
