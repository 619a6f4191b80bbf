from pathlib import Path

import click

from liza.commands import formats
from liza.commands.call import Call, Reply
from liza.commands.verb import Section, verb
from liza.git.repo import Repo
from liza.model import config
from liza.model.config import PROJECT_FILE
from liza.operations.goal import settings, settings_edits, settings_files
from liza.util.refusal import Refusal, unknown


@click.group("config")
def command() -> None:
    """Read or change a setting."""


command.section = Section.STEER  # type: ignore[attr-defined]


@verb("get", Section.STEER)
@click.argument("key")
@click.option("--source", is_flag=True, help="Also say where the value comes from.")
def get(call: Call, key: str, source: bool) -> Reply:
    """Print one setting: the goal's, or with no goal the one that the settings files give."""
    key = ".".join(config.steps_of(key))
    root = _root_if_any(call)
    if root and call.has_goal():
        value = config.lookup(call.workspace.board.config, key)
        origin = _source_in_goal(call, key, value) if source else ""
    else:
        value, origin = _from_files(root, key)
    if not source:
        return Reply(value, formats.as_value(value))
    return Reply({"key": key, "value": value, "source": origin}, f"{formats.as_value(value)}\n  from {origin}")


def _root_if_any(call: Call) -> Path | None:
    try:
        return call.root
    except Refusal:
        return None


def _source_in_goal(call: Call, key: str, value: object) -> str:
    """A goal keeps only values, so a file counts as the source while it gives the same one."""
    workspace = call.workspace
    resolved = settings_files.resolve(workspace.repo, workspace.board.goal.base_commit, {})
    return resolved.source_of(key) if config.lookup(resolved.config, key) == value else "the goal"


def _from_files(root: Path | None, key: str) -> tuple[object, str]:
    """The project's file as it is on disk, so that `config set --project` can be read back."""
    on_disk = settings_files.saved(root / PROJECT_FILE) if root else b""
    resolved = settings_files.combine(on_disk, {})
    warnings = resolved.notices_about(key)
    if root and PROJECT_FILE in resolved.places_of(key) and not _is_committed(Repo(root), on_disk):
        warnings.append(f"{PROJECT_FILE} has changes that take effect once they are committed.")
    for warning in warnings:
        click.echo(f"warning: {warning}", err=True)
    return config.lookup(resolved.config, key), resolved.source_of(key)


def _is_committed(repo: Repo, on_disk: bytes) -> bool:
    head = repo.resolve("HEAD")
    return head is not None and not settings_files.differs(settings_files.committed(repo, head), on_disk)


@verb("set", Section.STEER)
@click.argument("key")
@click.argument("value")
@click.option("--project", is_flag=True, help="In liza.toml, for everyone's new goals here.")
@click.option("--global", "personal", is_flag=True, help="In ~/.liza/config.toml, for your new goals anywhere.")
def set_(call: Call, key: str, value: str, project: bool, personal: bool) -> Reply:
    """Change one setting of the goal, or of a settings file; `null` restores its default."""
    if project and personal:
        raise click.UsageError("Give --project or --global, not both.", click.get_current_context())
    key = ".".join(config.steps_of(key))
    if value.startswith(("exec:", "acp:")):
        from liza.cli import goal_options

        value = goal_options.with_absolute_program(call, key, value)
    if project or personal:
        return _set_in_file(call, key, value, project=project)
    if not call.has_goal():
        remedy = "add --project or --global to keep the setting in a file, or start a goal."
        raise Refusal(f"There is no goal in {call.root}.", remedy=remedy, code="not_found")
    workspace, top = call.workspace, key.partition(".")[0]
    with workspace.board.transaction():
        changed = config.updated(workspace.board.config, key, value)
        if changed != workspace.board.config:
            settings.require_valid(top, changed, workspace.pipeline)
        settings.change(workspace.board, call.caller.name, **{top: getattr(changed, top)})
    stored = config.lookup(changed, key)
    return Reply({"key": key, "value": stored}, formats.as_yaml({key: stored}))


def _set_in_file(call: Call, key: str, text: str, *, project: bool) -> Reply:
    if project:
        file, stored = PROJECT_FILE, settings_edits.set_project(call.root, key, text)
        effect = f"Saved in {file}. Once it is committed, new goals and checks use it."
        ignored = settings_files.combine(settings_files.saved(call.root / file), {}).notices_about(key)
        if ignored:
            effect = f"Saved in {file}, but with your own settings it has no effect. {ignored[0]}"
    else:
        file, stored = settings_files.PERSONAL_FILE, settings_edits.set_personal(key, text)
        effect = f"Saved in {file}. New goals and checks use it."
    return Reply({"key": key, "value": stored, "file": file}, f"{formats.as_yaml({key: stored}).rstrip()}\n{effect}")


@verb("preset", Section.STEER)
@click.argument("name")
def preset(call: Call, name: str) -> Reply:
    """Tune several limits at once: short-tasks, long-tasks, network-filesystems or fast-feedback."""
    typed = name.strip().lower().replace("_", "-").replace(" ", "-")
    matches = [known for known in config.PRESETS if known.startswith(typed)]
    if len(matches) != 1:
        raise unknown("preset", name, config.PRESETS)
    values = config.PRESETS[matches[0]]
    settings.change(call.workspace.board, call.caller.name, **values)
    return Reply(values, formats.as_yaml(values))


command.add_command(preset)
command.add_command(get)
command.add_command(set_)
