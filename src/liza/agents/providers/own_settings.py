"""Reading a CLI's own settings files, to learn what it would start by itself."""

import json
import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from liza.model.config import ALL_SERVERS, Config
from liza.util.record import Record
from liza.util.tables import table


class Extensions(Record, frozen=True):
    """What a user has added to a CLI."""

    mcp_servers: tuple[str, ...] = ()
    has_hooks: bool = False
    plugins: tuple[str, ...] = ()
    setting_for_plugins: str = ""  # A key and the value that loads them.


def read(path: Path) -> dict[str, Any]:
    """JSON or TOML. A file that cannot be read has no settings here: that is for its CLI to report."""
    try:
        text = path.read_text(encoding="utf-8-sig") if path.is_file() else ""
        return table(tomllib.loads(text) if path.suffix == ".toml" else json.loads(_plain_json(text)))
    except (OSError, ValueError, RecursionError):
        return {}


def _plain_json(text: str) -> str:
    """Several CLIs allow comments, and a comma after the last item."""
    for extra in (r"//[^\n]*|/\*.*?\*/", r",(?=\s*[}\]])"):
        text = re.sub(rf'("(?:[^"\\]|\\.)*")|{extra}', lambda found: found[1] or "", text, flags=re.DOTALL)
    return text


def server_names(paths: Iterable[Path], key: str = "mcpServers") -> list[str]:
    """The MCP servers that these files declare under this key, and do not switch off."""
    servers = {name: entry for path in paths for name, entry in table(read(path), key).items()}
    return [name for name, entry in servers.items() if table(entry).get("enabled", True)]


def servers_left_out(names: Iterable[str], config: Config) -> list[str]:
    if ALL_SERVERS in config.mcp_servers:
        return []
    return [name for name in names if name not in config.mcp_servers]
