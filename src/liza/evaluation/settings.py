"""The settings under which past commits are made again or reviewed."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from liza.git.repo import Repo
from liza.model.config import Config

_MOST_TURNS = 20  # For Liza on one case, unless the user sets `max_turns`.
# These would bring in another CLI or model, today's hidden tests, or a notice for each case.
_NOT_IN_FORCE = (
    *("default_cli", "default_doer_cli", "default_reviewer_cli", "fallback_clis", "roles", "model_routing"),
    *("acceptance", "notify_cmd", "integration_branch"),
)


def for_past_commits(repo: Repo, config: Config) -> Config:
    """The user's settings, with absolute paths, since the work is done in other repositories."""

    def absolute(paths: Sequence[str]) -> tuple[str, ...]:
        return tuple(str(repo.root / Path(path).expanduser()) for path in paths)

    defaults = Config()
    return replace(
        config,
        sandbox_hidden=absolute(config.hidden_paths),
        sandbox_writable=absolute(config.sandbox_writable),
        max_turns=_MOST_TURNS if config.max_turns == defaults.max_turns else config.max_turns,
        **{key: getattr(defaults, key) for key in _NOT_IN_FORCE},
    )
