"""Settings that last: the person's file, then the project's, then what was typed."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from liza.git import streams
from liza.git.repo import Repo
from liza.model import config as configuration
from liza.model import project_trust
from liza.model.config import PROJECT_FILE, Config
from liza.operations.goal import settings_toml
from liza.util import documents
from liza.util.record import Record
from liza.util.refusal import Refusal, suggestion
from liza.util.text import one_line

PERSONAL_FILE = "~/.liza/config.toml"
COMMAND_LINE = "the command line"


class Resolved(Record, frozen=True):
    config: Config
    notices: dict[str, str] = {}  # Lines to show, by the dotted key that has no effect, or by "" for the whole file.
    sources: dict[str, str] = {}  # Where each dotted key got its value, unless it has its default.

    def places_of(self, key: str) -> list[str]:
        """Of a table such as `roles`, every place that has a part in it."""
        places = [place for name, place in self.sources.items() if _is_within(name, key)]
        return list(dict.fromkeys(places))

    def source_of(self, key: str) -> str:
        return " and ".join(self.places_of(key)) or "the default"

    def notices_about(self, key: str) -> list[str]:
        return [notice for name, notice in self.notices.items() if _is_within(name, key)]

    def with_flags(self, config: Config, keys: Collection[str]) -> "Resolved":
        """With the settings as options of their own, such as --test-cmd, have left them."""
        return replace(self, config=config, sources=self.sources | dict.fromkeys(keys, COMMAND_LINE))

    def for_roles(self, roles: Collection[str], others: Collection[str]) -> "Resolved":
        """Without the files' entries for other roles. Those not among `others` are probably misspelled."""
        kept, notices = {}, dict(self.notices)
        for role, entry in self.config.roles.items():
            key = f"roles.{role}"
            if role in roles or COMMAND_LINE in self.places_of(key):
                kept[role] = entry
            elif role not in others:
                nearest = suggestion(role, roles)
                notices[key] = f"{one_line(key)} in {self.source_of(key)} is ignored: there is no such role.{nearest}"
        return replace(self, config=replace(self.config, roles=kept), notices=notices)

    def summary(self) -> list[str]:
        """A line for each file that has a say, with its keys."""
        lines = []
        for file in (PROJECT_FILE, PERSONAL_FILE):
            keys = dict.fromkeys(key.partition(".")[0] for key, source in self.sources.items() if source == file)
            if keys:
                lines.append(f"From {file}: {', '.join(keys)}")
        return lines

    @property
    def project_commands(self) -> list[str]:
        """The commands that the repository's file chose."""
        commands: list[str] = []
        for key in project_trust.COMMANDS:
            if self.sources.get(key) == PROJECT_FILE:
                value = getattr(self.config, key)
                commands += [value] if isinstance(value, str) else value
        for name, service in self.config.services.items():
            if PROJECT_FILE in self.places_of(f"services.{name}"):
                commands += filter(None, (service.start, service.ready))
                commands += [f"export {variable}={value}" for variable, value in service.env.items()]
        return commands


def _is_within(name: str, key: str) -> bool:
    return name == key or name.startswith(f"{key}.")


def resolve(repo: Repo, commit: str, given: Mapping[str, str]) -> Resolved:
    """The settings for work on top of a commit. `given` has dotted keys, with text as typed on a command line."""
    project = committed(repo, commit)
    try:
        resolved = combine(project, given)
    except Refusal as refusal:
        if refusal.details.get("file") != PROJECT_FILE:
            raise
        remedy = f"correct it and commit it; it is read from the base commit, {commit:.8}."
        raise Refusal(refusal.message, remedy=remedy, details=refusal.details) from None
    if not differs(project, saved(repo.root / PROJECT_FILE)):
        return resolved
    notice = f"Your {PROJECT_FILE} is not in force: settings are read from the base commit, {commit:.8}."
    return replace(resolved, notices=resolved.notices | {"": notice})


def combine(project: bytes, given: Mapping[str, str]) -> Resolved:
    """The person's settings, with what this project file may decide on top, and `given` on top of that."""
    values = settings_toml.read(saved(personal_path()), PERSONAL_FILE)
    sources = {".".join(steps): PERSONAL_FILE for steps in values}
    personal = _config_of(values)
    notices = {}
    for steps, value in settings_toml.read(project, PROJECT_FILE).items():
        key = ".".join(steps)
        objection = project_trust.objection(key, value, personal)
        if objection:
            notices[key] = f"{one_line(key)} in {PROJECT_FILE} is ignored: a repository may not {objection}."
            continue
        if key in project_trust.ONLY_ADDED_TO:
            value = list(dict.fromkeys([*getattr(personal, key), *value]))
        values[steps] = value
        sources[key] = PROJECT_FILE
    config = configuration.with_given(_config_of(values), given)
    sources |= {".".join(configuration.steps_of(key)): COMMAND_LINE for key in given}
    return Resolved(config, notices, sources)


def _config_of(values: settings_toml.Values) -> Config:
    tree: dict[str, Any] = {}
    for (*parents, last), value in values.items():
        table = tree
        for step in parents:
            table = table.setdefault(step, {})
        table[last] = value
    return msgspec.convert(tree, Config)


def personal_path() -> Path:
    return Path.home() / ".liza" / "config.toml"


def saved(path: Path) -> bytes:
    """Nothing where there is no such file."""
    if not path.is_file():
        return b""
    try:
        with path.open("rb") as file:
            return file.read(documents.MAX_BYTES + 1)
    except OSError as error:
        raise Refusal(f"{path} cannot be read: {error.strerror}.", remedy="make it readable, or remove it.") from None


def committed(repo: Repo, commit: str) -> bytes:
    """As bytes, since `Repo.read` would hide that the file is not UTF-8."""
    if not repo.git("ls-tree", commit, "--", PROJECT_FILE):
        return b""
    return streams.blob_start(repo.git, f"{commit}:{PROJECT_FILE}", documents.MAX_BYTES + 1)


def differs(in_commit: bytes, on_disk: bytes) -> bool:
    """Git may have changed the line endings."""
    return bool(on_disk) and in_commit.splitlines() != on_disk.splitlines()
