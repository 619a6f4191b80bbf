"""Giving uv the package indexes that the user set for pip, since uv reads none of pip's settings."""

import os
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

from liza.util.tables import ini_sections

_UV_VARIABLES = ("UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_CONFIG_FILE")
_UV_SETTING = re.compile(r"^\s*(\[\[index\]\]|(extra-)?index(-url)?\s*=)", re.MULTILINE)
_UV_SETTING_IN_PYPROJECT = re.compile(r"^\[\[tool\.uv\.index\]\]|^(extra-)?index-url\s*=", re.MULTILINE)


def copy_from_pip(checkout: Path, env: dict[str, str]) -> None:
    settings = _pip_settings(env)
    if not settings or _uv_has_its_own(checkout, env):
        return
    if settings.get("index-url"):
        env["UV_DEFAULT_INDEX"] = settings["index-url"].strip()
    extra = list(filter(_exists, settings.get("extra-index-url", "").split()))
    if extra:
        env["UV_INDEX"] = " ".join(extra)
        # As pip does. By default uv would take a package only from the first index that has any version of it.
        env.setdefault("UV_INDEX_STRATEGY", "unsafe-best-match")
    if settings.get("trusted-host"):
        env.setdefault("UV_INSECURE_HOST", " ".join(settings["trusted-host"].split()))


def _pip_settings(env: dict[str, str]) -> dict[str, str]:
    """Later places outrank earlier ones, as they do for pip."""
    home = Path.home()
    paths = [f"{folder}/pip/pip.conf" for folder in env.get("XDG_CONFIG_DIRS", "/etc/xdg").split(":")]
    paths += ["/etc/pip.conf", f"{home}/.pip/pip.conf", f"{home}/Library/Application Support/pip/pip.conf"]
    paths += [f"{_config_home(env)}/pip/pip.conf", env.get("PIP_CONFIG_FILE", "")]
    if env.get("PIP_CONFIG_FILE") == os.devnull:
        paths = []
    texts = tuple(_text(Path(path)) for path in paths if os.path.isfile(path))
    variables = {name[4:].lower().replace("_", "-"): env[name] for name in env if name.startswith("PIP_")}
    return _settings_in(texts) | variables


@cache  # Every command in a checkout needs them.
def _settings_in(texts: tuple[str, ...]) -> dict[str, str]:
    files = [ini_sections(text) for text in texts]
    settings: dict[str, str] = {}
    for section in ("global", "install"):
        for file in files:
            settings |= {key.replace("_", "-"): value for key, value in file.get(section, {}).items()}
    return settings


def _uv_has_its_own(checkout: Path, env: dict[str, str]) -> bool:
    # A lock file names its index, and under another one `uv run` would rewrite it.
    is_locked = (checkout / "uv.lock").exists() or any(checkout.glob("*/uv.lock"))
    files = [checkout / "uv.toml", _config_home(env) / "uv/uv.toml", Path("/etc/uv/uv.toml")]
    in_files = any(_UV_SETTING.search(_text(path)) for path in files)
    in_pyproject = bool(_UV_SETTING_IN_PYPROJECT.search(_text(checkout / "pyproject.toml")))
    return is_locked or in_files or in_pyproject or any(map(env.get, _UV_VARIABLES))


def _config_home(env: dict[str, str]) -> Path:
    return Path(env.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def _exists(url: str) -> bool:
    """Pip passes over a local index that is missing, and uv stops at it."""
    return not url.startswith("file://") or os.path.exists(url.removeprefix("file://"))


def _text(path: Path) -> str:
    with suppress(OSError):
        if path.is_file():
            return path.read_text(errors="replace")
    return ""
