"""What a turn keeps of the user's own set-up of Claude Code, and what it overrides."""

import json
import os
import re
from pathlib import Path
from typing import Any

from liza.agents.providers import own_settings
from liza.agents.providers.base import Launch
from liza.agents.providers.own_settings import Extensions
from liza.hooks import declaration
from liza.hooks.clis import CLIS
from liza.model.config import ALL_SERVERS, Config
from liza.util.tables import table

_MANAGED_FOLDERS = (Path("/etc/claude-code"), Path("/Library/Application Support/ClaudeCode"))
_CLOUD_VARIABLE = re.compile("CLAUDE_CODE_USE_(BEDROCK|VERTEX|FOUNDRY|ANTHROPIC_AWS)")
_PAIRING_LAUNCHER = "/.claude/hooks/liza"
_PLUGINS_VARIABLE = "CLAUDE_CODE_PLUGIN_CACHE_DIR"
_PLUGIN_LISTS = ("known_marketplaces.json", "installed_plugins.json")


def turn_options(launch: Launch, *, attended: bool) -> list[str]:
    hooks = declaration.claude_turn_hooks(launch.cwd, attended=attended)
    settings: dict[str, object] = {"disableAllHooks": False, "sandbox": _own_sandbox(launch)}
    options = _mcp_options(launch)
    if launch.config.user_hooks:
        settings["hooks"] = hooks
    else:
        # `disableAllHooks` would take our guard too, and `--setting-sources` the user's login, skills and CLAUDE.md.
        # So only plugins may have hooks, and ours is the only plugin.
        settings["enabledPlugins"] = dict.fromkeys(_plugins(launch.cwd), False)
        options += ["--managed-settings", json.dumps({"strictPluginOnlyCustomization": ["hooks"]})]
        options += ["--plugin-dir", _write_plugin(launch, hooks)]
    return [*options, "--settings", json.dumps(settings)]  # Last, since `--mcp-config` takes any word that follows.


def turn_variables(launch: Launch) -> dict[str, str]:
    """A plugin's hook runs only if a folder can be made for it, and the usual place is read-only in the sandbox."""
    if launch.config.user_hooks:
        return {}
    # The lists lead back to the usual place, so that an administrator's plugins still load. Claude Code's own means,
    # CLAUDE_CODE_PLUGIN_SEED_DIR, takes effect only after it has loaded the hooks.
    usual = Path(os.environ.get(_PLUGINS_VARIABLE) or CLIS["claude"].folder / "plugins").expanduser()
    for name in _PLUGIN_LISTS:
        entries = own_settings.read(usual / name)
        if entries:
            launch.file(f"plugin-data/{name}", json.dumps(entries))
    return {
        _PLUGINS_VARIABLE: str(launch.scratch / "plugin-data"),
        "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",  # It would go with the turn's folder.
    }


def allowed_mcp_tools(launch: Launch) -> list[str]:
    return [f"mcp__{re.sub(r'[^A-Za-z0-9_-]', '_', name)}" for name in _chosen_servers(launch)]


def left_out(project: Path, config: Config) -> Extensions:
    servers = tuple(own_settings.servers_left_out(_servers(project), config))
    if config.user_hooks:
        return Extensions(servers)
    return Extensions(
        servers, any(map(_has_own_hooks, _settings(project))), tuple(_plugins(project)), "user_hooks true"
    )


def cloud_variables() -> dict[str, str]:
    """Not from a project's settings: a repository must not open the user's cloud account."""
    files = [CLIS["claude"].folder / "settings.json"]
    for folder in _MANAGED_FOLDERS:
        files += [folder / "managed-settings.json", *sorted(folder.glob("managed-settings.d/*.json"))]
    found: dict[str, str] = {}
    for file in files:
        env = table(own_settings.read(file), "env")
        found |= {name: str(value) for name, value in env.items() if _CLOUD_VARIABLE.fullmatch(name)}
    return found


def _own_sandbox(launch: Launch) -> dict[str, object]:
    """If the user has turned it on, it blocks the turn's socket."""
    if launch.sandboxed:
        return {"enabled": False}
    # On Linux it cannot allow a single socket.
    writable = [str(folder) for folder in launch.writable]
    return {"network": {"allowAllUnixSockets": True}, "filesystem": {"allowWrite": writable}}


def _mcp_options(launch: Launch) -> list[str]:
    options = [] if ALL_SERVERS in launch.config.mcp_servers else ["--strict-mcp-config"]
    chosen = _chosen_servers(launch)
    if chosen:  # By file, since a server's definition may hold a token.
        options += ["--mcp-config", launch.file("mcp.json", json.dumps({"mcpServers": chosen}))]
    return options


def _chosen_servers(launch: Launch) -> dict[str, Any]:
    if not launch.config.mcp_servers:
        return {}
    servers = _servers(launch.project or launch.cwd)
    unwanted = own_settings.servers_left_out(servers, launch.config)
    return {name: server for name, server in servers.items() if name not in unwanted}


def _servers(project: Path) -> dict[str, Any]:
    """The user's own definition of a name comes before the repository's."""
    state = own_settings.read(Path(os.environ.get(CLIS["claude"].variable) or Path.home(), ".claude.json"))
    committed = table(own_settings.read(project / ".mcp.json"), "mcpServers")
    return committed | table(state, "mcpServers") | table(state, "projects", str(project), "mcpServers")


def _settings(folder: Path) -> list[dict[str, Any]]:
    files = [CLIS["claude"].folder / "settings.json"]
    files += [folder / ".claude/settings.json", folder / ".claude/settings.local.json"]
    return [own_settings.read(file) for file in files]


def _plugins(folder: Path) -> list[str]:
    enabled: dict[str, Any] = {}
    for settings in _settings(folder):
        enabled |= table(settings, "enabledPlugins")
    return [name for name, is_on in enabled.items() if is_on]


def _has_own_hooks(settings: dict[str, Any]) -> bool:
    """Those of pairing do nothing in a turn, so nobody misses them."""
    events = [groups for groups in table(settings, "hooks").values() if isinstance(groups, list)]
    return any(_PAIRING_LAUNCHER not in json.dumps(group) for groups in events for group in groups)


def _write_plugin(launch: Launch, hooks: dict[str, list[declaration.Group]]) -> str:
    launch.file("plugin/.claude-plugin/plugin.json", json.dumps({"name": "liza-turn"}))
    launch.file("plugin/hooks/hooks.json", json.dumps({"hooks": hooks}))
    return str(launch.scratch / "plugin")
