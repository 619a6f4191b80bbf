"""What a turn keeps of the user's own set-up of Codex, and what it overrides."""

from pathlib import Path
from typing import Any

from liza.agents.providers import own_settings
from liza.agents.providers.base import Launch
from liza.agents.providers.own_settings import Extensions
from liza.hooks import declaration
from liza.hooks.clis import CLIS
from liza.model.config import ALL_SERVERS, Config
from liza.util.tables import table


def turn_options(launch: Launch) -> list[str]:
    config = launch.config
    options = declaration.codex_turn_options(launch.cwd, [] if config.user_hooks else _trusted_hooks())
    if not config.user_hooks:
        options += ["-c", "notify=[]"]
    if ALL_SERVERS not in config.mcp_servers:  # Plugins and ChatGPT's apps bring servers of their own.
        options += ["-c", "features.apps=false", "-c", "features.plugins=false"]
    switched_off = _servers_switched_off(launch)
    if switched_off:  # As one table, since a dotted key would split a name that has a dot.
        options += ["-c", f"mcp_servers={declaration.toml(switched_off)}"]
    return options


def left_out(config: Config) -> Extensions:
    servers = own_settings.servers_left_out(_enabled(_merged("mcp_servers")), config)
    plugins = [] if ALL_SERVERS in config.mcp_servers else _enabled(_merged("plugins"))
    # A project's hooks, as those of pairing are, would not reach a turn's checkout anyway.
    personal = [key for key in _trusted_hooks() if key.startswith(str(CLIS["codex"].folder))]
    has_hooks = bool(personal) or any(layer.get("notify") for layer in _layers())
    return Extensions(tuple(servers), has_hooks and not config.user_hooks, tuple(plugins), f"mcp_servers {ALL_SERVERS}")


def has_own_provider() -> bool:
    return any(layer.get("model_provider", "openai") != "openai" for layer in _layers())


def _servers_switched_off(launch: Launch) -> dict[str, object]:
    """Codex has no option for all at once."""
    personal = _merged("mcp_servers")
    committed = table(own_settings.read(launch.cwd / ".codex/config.toml"), "mcp_servers")
    switched_off: dict[str, object] = {}
    for name in own_settings.servers_left_out(personal | committed, launch.config):
        entry: dict[str, object] = {"enabled": False}
        if name not in personal:  # Codex reads that file only if it trusts the folder, and rejects half an entry.
            entry |= {"url": "http://localhost"} if "url" in table(committed, name) else {"command": "true"}
        switched_off[name] = entry
    return switched_off


def _trusted_hooks() -> list[str]:
    """Wherever a hook is declared, Codex runs it only if it has a key here, or is an administrator's."""
    return list(_merged("hooks", "state"))


def _enabled(entries: dict[str, Any]) -> list[str]:
    return [name for name in entries if table(entries, name).get("enabled", True)]


def _merged(*keys: str) -> dict[str, Any]:
    return {name: value for layer in _layers() for name, value in table(layer, *keys).items()}


def _layers() -> list[dict[str, Any]]:
    return [own_settings.read(folder / "config.toml") for folder in (Path("/etc/codex"), CLIS["codex"].folder)]
