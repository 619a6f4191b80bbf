"""Which paths and variables a confined command gets, whatever the back end."""

import os
import re
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from liza.execution.sandboxes.base import Access, Policy
from liza.git.repo import Repo
from liza.model.config import Config

_CREDENTIALS = (
    ".ssh .gnupg .kube .netrc .git-credentials .config/git/credentials .docker/config.json .config/hub .pypirc"
    " .cargo/credentials.toml .terraform.d/credentials.tfrc.json .password-store .local/share/keyrings"
    " .config/temporalio"
)
_GIT_CREDENTIAL_SOCKETS = ".cache/git/credential"
_CREDENTIAL_PATHS = ("TEMPORAL_TLS_CLIENT_KEY_PATH", "TEMPORAL_CONFIG_FILE", "GH_CONFIG_DIR", "GLAB_CONFIG_DIR")
_FORGE_TOKENS = {
    ".config/gh": ("GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"),
    ".config/glab-cli": ("GITLAB_TOKEN", "GL_TOKEN", "GITLAB_ACCESS_TOKEN"),
}
_AWS_LOGINS = ("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_ANTHROPIC_AWS")
# An account's folder, its variables, and the variables with which a provider is told to log in through it.
_ACCOUNTS = (
    (".aws", r"AWS_(ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN)", _AWS_LOGINS),
    (".config/gcloud", "GOOGLE_APPLICATION_CREDENTIALS", ("CLAUDE_CODE_USE_VERTEX", "GOOGLE_GENAI_USE_VERTEXAI")),
    (".azure", "(AZURE|ARM)_CLIENT_SECRET", ("CLAUDE_CODE_USE_FOUNDRY",)),
    *((folder, "|".join(names), ()) for folder, names in _FORGE_TOKENS.items()),
)
_NAMES_IN_TMP = (r"(?<![\w.])/tmp/[^/:\s'\"]+", r"(?<![\w.])/tmp/[^/:'\"\n]{1,200}(?=/)")  # Up to a space, or not.


def build(
    repo: Repo,
    config: Config,
    *,
    writable: Iterable[Path],
    protected: Iterable[Path] = (),
    caches: Iterable[Path] = (),
    argv: Iterable[str] = (),
    env: Mapping[str, str] = os.environ,
) -> Policy:
    """`argv` and `env` are the command's. The paths that they name stay readable where /tmp is hidden."""
    home = Path.home()
    granted = granted_paths(repo, config)
    hidden = [repo.root / Path(path).expanduser() for path in (".liza", *config.hidden_paths)]
    opened = {*granted, *writable}
    ours = [repo.root, repo.git_dir, home / ".liza"]
    protected = list(protected)
    closed_accounts = _closed_accounts(home, granted, env)
    runtime = _runtime_folders(home)
    search_path = _search_path(env.get("PATH", os.defpath), runtime)
    layers: list[tuple[Access, Iterable[Path]]] = [
        ("write", [*user_caches(home), *caches]),
        ("read", ours),
        ("none", [*_credentials(home), *closed_accounts, *runtime]),
        ("read", [Path(entry) for entry in search_path if _is_inside(entry, runtime)]),
        ("write", opened),
        ("read", protected),
        ("none", hidden),
    ]
    access: dict[Path, Access] = {}
    for kind, paths in layers:
        # Most of these do not exist, and resolving is slow. A checkout is made only after its policy.
        access |= {_real(path): kind for path in paths if os.path.exists(path) or path in opened}
    expendable = {_real(path) for path in (*protected, home / _GIT_CREDENTIAL_SOCKETS) if path not in hidden}
    withheld = re.compile("|".join(closed_accounts.values()))
    variables: dict[str, str | None] = dict.fromkeys(filter(withheld.fullmatch, os.environ))
    variables["PATH"] = os.pathsep.join(search_path)
    return Policy(
        access=access,
        expendable=frozenset(expendable),
        needed_in_tmp=needed_in_tmp(ours, [*argv, *env.values(), *search_path]),
        variables=variables,
    )


def granted_paths(repo: Repo, config: Config) -> list[Path]:
    return [repo.root / Path(path).expanduser() for path in config.sandbox_writable]


def forge_tokens(config: Config) -> list[str]:
    """The variables that are withheld even where there is no sandbox, unless the user has opened that account."""
    granted = [Path(path).expanduser() for path in config.sandbox_writable]
    return [name for folder, names in _FORGE_TOKENS.items() if Path.home() / folder not in granted for name in names]


def needed_in_tmp(paths: Iterable[Path] = (), texts: Iterable[str] = ()) -> frozenset[Path]:
    """The entries of /tmp that hold Liza, its Python or these paths, or that these texts name."""
    wanted = set(paths)
    for text in texts:
        if "/tmp/" in text:
            wanted |= {Path(name) for pattern in _NAMES_IN_TMP for name in re.findall(pattern, text)}
    return _liza_in_tmp() | _entries_of_tmp(wanted)


@cache
def _liza_in_tmp() -> frozenset[Path]:
    return _entries_of_tmp({Path(__file__), Path(sys.prefix), Path(sys.executable), Path(sys.base_prefix)})


def _entries_of_tmp(paths: set[Path]) -> frozenset[Path]:
    wanted = paths | {_real(path) for path in paths}
    entries = {Path(*path.parts[:3]) for path in wanted if str(path).startswith("/tmp/") and ".." not in path.parts}
    return frozenset(_real(entry) for entry in entries if os.path.exists(entry))


def _real(path: Path) -> Path:
    """Like `resolve`, which takes twice as long. Every confined command needs it for some thirty paths."""
    real = os.path.realpath(path)
    return path if real == str(path) else Path(real)


def _closed_accounts(home: Path, granted: list[Path], env: Mapping[str, str]) -> dict[Path, str]:
    """The folder of each, with the pattern of its variables."""
    closed = {}
    for folder, variables, logins in _ACCOUNTS:
        provider_needs_it = any(env.get(name, "").lower() in ("1", "true", "yes", "on") for name in logins)
        if home / folder not in granted and not provider_needs_it:
            closed[home / folder] = variables
    return closed


def user_caches(home: Path) -> list[Path]:
    """A tool cannot make this folder from inside."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or home / ".cache")
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return [folder, home / ".cache"]


def _credentials(home: Path) -> list[Path]:
    paths = list(_credentials_at_home(home))
    paths += [Path(os.environ[name]) for name in _CREDENTIAL_PATHS if os.environ.get(name)]
    if os.environ.get("XDG_CONFIG_HOME"):
        paths += [Path(os.environ["XDG_CONFIG_HOME"], name) for name in ("temporalio", "gh", "glab-cli")]
    agent = os.environ.get("SSH_AUTH_SOCK", "")
    if agent and not agent.startswith(("/tmp/", "/run/user/")):
        paths.append(Path(agent))
    return paths


@cache
def _credentials_at_home(home: Path) -> tuple[Path, ...]:
    return tuple(home / name for name in (*_CREDENTIALS.split(), _GIT_CREDENTIAL_SOCKETS))


def _runtime_folders(home: Path) -> list[Path]:
    """They have the sockets of the keyring and of key agents."""
    folders = [Path(f"/run/user/{os.getuid()}")]
    named = Path(os.environ.get("XDG_RUNTIME_DIR", ""))
    is_used_for_more = home.is_relative_to(named) or named == Path("/tmp")  # As some containers have it.
    if named.is_absolute() and not is_used_for_more:
        folders.append(named)
    return folders


def _search_path(path: str, runtime: list[Path]) -> list[str]:
    """fnm reaches Node through a link in the runtime folder, which is hidden. What it leads to is not."""
    return [os.path.realpath(entry) if _is_inside(entry, runtime) else entry for entry in path.split(os.pathsep)]


def _is_inside(path: str, folders: list[Path]) -> bool:
    return any(path.startswith(f"{folder}/") for folder in folders)
