"""Optional programs that save agents tokens."""

import os
import re
import shutil
import subprocess
import tomllib
from collections.abc import Collection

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


class Tool(Record, frozen=True):
    name: str
    profile: str
    use: str
    packages: dict[str, str] = {}
    probe: str = "--version"

    def installer(self) -> list[str] | None:
        for manager, command in _MANAGERS.items():
            argv = (command if os.geteuid() else command.removeprefix("sudo ")).split()
            package = self.packages.get(manager.replace("pipx", "uv"))
            if package and shutil.which(manager) and shutil.which(argv[0]):
                return [*argv, package]
        return None

    def state(self) -> str:
        if not shutil.which(self.name):
            return "missing"
        try:
            subprocess.run(
                [self.name, self.probe], stdin=subprocess.DEVNULL, capture_output=True, timeout=30, check=True
            )
        except (subprocess.SubprocessError, OSError):
            return "broken"
        return "ok"

    def remedy(self) -> str:
        if command := self.installer():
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
    names = {*(only or [name for name, tool in tools.items() if tool.profile in within]), *include}
    return [tool for name, tool in tools.items() if name in names and name not in exclude]


def configure() -> list[str]:
    """List the tools that really run in `AGENT_TOOLS.md`, and leave the rest of that file alone."""
    working = [tool for tool in catalog() if tool.state() == "ok"]
    listing = "\n".join(f"- `{tool.name}`: {tool.use}" for tool in working) or _NONE
    old = documents.read(documents.contract(documents.TOOLS)) + "\n"
    before, after = re.split(rf"(?m)^{_SECTION} *\n|\Z", old, maxsplit=1)
    names = "|".join(re.escape(tool.name) for tool in catalog())
    listed, heading, rest = re.split(r"(?m)(^#|\Z)", after, maxsplit=1)
    users = re.sub(rf"(?m)^(- `({names})`|{_NONE}|Not yet surveyed).*\n", "", listed)
    parts = (before, _SECTION, listing, users, heading + rest)
    documents.home().mkdir(exist_ok=True)
    text = "\n\n".join(part.strip("\n") for part in parts if part.strip())
    changes.rewrite(documents.home() / documents.TOOLS, f"{text}\n")
    return [tool.name for tool in working]
