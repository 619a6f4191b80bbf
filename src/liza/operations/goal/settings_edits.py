"""Changing one key of a settings file."""

from pathlib import Path

from liza.model import config as configuration
from liza.model import project_trust
from liza.model.config import PROJECT_FILE, Config
from liza.operations.goal import settings, settings_files, settings_toml
from liza.util import files
from liza.util.refusal import Refusal


def set_personal(key: str, text: str) -> object:
    """Returns the value as it was stored."""
    path = settings_files.personal_path()
    value = _typed(key, text)
    with files.locked(path.with_suffix(".lock")):
        _write(path.resolve(), settings_files.PERSONAL_FILE, key, value)  # It may be a link into the user's dotfiles.
    return value


def set_project(root: Path, key: str, text: str) -> object:
    path = root / PROJECT_FILE
    if path.is_symlink():
        raise Refusal(f"{PROJECT_FILE} is a link, which Liza does not follow.", remedy="replace it with a plain file.")
    value = _typed(key, text)
    # Against the most permissive person: what remains would be ignored for everybody.
    permissive = Config(sandbox="off", max_turns=1 << 53, copy_worktree_env_files=True)
    for steps, leaf in settings_toml.leaves(tuple(configuration.steps_of(key)), value):
        objection = project_trust.objection(".".join(steps), leaf, permissive)
        if objection:
            raise Refusal(
                f"{key} would be ignored in {PROJECT_FILE}: a repository may not {objection}.",
                remedy="set it for yourself, with --global.",
            )
    _write(path, PROJECT_FILE, key, value)
    return value


def _typed(key: str, text: str) -> object:
    if key not in ("integration_branch", "guard_allow", "guard_deny"):
        configuration.require_settable(key)
    config = configuration.updated(Config(), key, text)
    settings.require_known_clis(config)
    return None if configuration.means_unset(text) else configuration.lookup(config, key)


def _write(path: Path, source: str, key: str, value: object) -> None:
    before = settings_files.saved(path)
    if value is None and not before:
        return
    text = settings_toml.edited(before, source, configuration.steps_of(key), value)
    settings_toml.read(text.encode(), source)
    try:
        mode = path.stat().st_mode if before else None
        files.replace(path, text)
        if mode:
            path.chmod(mode)
    except OSError as error:
        raise Refusal(f"{source} cannot be written: {error.strerror}.", remedy="make it a writable file.") from None
