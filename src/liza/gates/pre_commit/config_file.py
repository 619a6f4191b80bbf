"""Reading a pre-commit config, and writing one that holds only some of its hooks."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from liza.util.record import Record
from liza.util.text import one_line

CONFIG_FILE = ".pre-commit-config.yaml"
_ABOUT_THE_BRANCH = "no-commit-to-branch"  # It judges where a commit is made, and says nothing of a change.


class InvalidConfig(Exception):
    pass


class Hook(Record, frozen=True):
    number: int  # Its place in the config. Two hooks can have one id.
    id: str
    entry: dict[str, Any]  # Its own keys in the config.
    repository: dict[str, Any]  # Those of its repository, without the hooks.
    shared: dict[str, Any]  # Those at the top, without the repositories.

    @property
    def takes_file_names(self) -> bool | None:
        """None where only the hook's own repository knows."""
        if "pass_filenames" in self.entry:
            return bool(self.entry["pass_filenames"])
        return True if self.repository.get("repo") == "local" else None

    def always_run(self) -> "Hook":
        return replace(self, entry=self.entry | {"always_run": True})


class _Config(Record, frozen=True):
    repos: list[dict[str, Any]]


def read_hooks(text: str) -> list[Hook]:
    """Only the outline is checked here. Pre-commit checks the rest."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    parser = YAML(typ="safe", pure=True)
    parser.version = (1, 1)  # As pre-commit reads it: `yes` is true.
    parser.allow_duplicate_keys = True
    hooks: list[Hook] = []
    try:
        config = msgspec.to_builtins(parser.load(text), str_keys=True)
        for repository in msgspec.convert(config, _Config).repos:
            for entry in msgspec.convert(repository["hooks"], list[dict[str, Any]]):
                hook = Hook(
                    number=len(hooks),
                    id=str(entry["id"]),
                    # With fail_fast, an old failure of one hook would hide a new failure of the next.
                    entry=_without(entry, "fail_fast"),
                    repository=_without(repository, "hooks"),
                    shared=_without(config, "repos", "fail_fast", "ci"),
                )
                hooks.append(hook)
    except KeyError as error:
        raise InvalidConfig(f"the key {error} is missing") from None
    except (YAMLError, ValueError, TypeError, RecursionError, msgspec.ValidationError) as error:
        raise InvalidConfig(one_line(str(error), 300)) from None
    return [hook for hook in hooks if hook.id != _ABOUT_THE_BRANCH]


def config_text(hooks: Sequence[Hook]) -> str:
    """Pre-commit fetches every repository of a config before it runs any hook, so skipping a hook is not enough."""
    repositories = [hook.repository | {"hooks": [hook.entry]} for hook in hooks]
    return msgspec.json.encode(hooks[0].shared | {"repos": repositories}).decode()


def _without(mapping: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in mapping.items() if key not in keys}
