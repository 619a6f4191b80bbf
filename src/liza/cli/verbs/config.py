import click

from liza.agents.providers import catalog
from liza.commands import formats
from liza.commands.call import Call, Reply
from liza.commands.verb import Section, verb
from liza.model import config
from liza.operations.goal import settings
from liza.util.refusal import unknown


@click.group("config")
def command() -> None:
    """Read or change a setting."""


command.section = Section.STEER  # type: ignore[attr-defined]


@verb("get", Section.STEER)
@click.argument("key")
def get(call: Call, key: str) -> Reply:
    """Print one setting."""
    value = config.lookup(call.workspace.board.config, key)
    return Reply(value, formats.as_value(value))


@verb("set", Section.STEER)
@click.argument("key")
@click.argument("value")
def set_(call: Call, key: str, value: str) -> Reply:
    """Change one setting; `null` restores its default."""
    workspace, (top, *inner) = call.workspace, config.steps_of(key)
    if key.endswith("cli") and value.startswith(("exec:", "acp:")):
        value = catalog.with_absolute_path(value, call.cwd)
    with workspace.board.transaction():
        changed = config.updated(workspace.board.config, key, value)
        if changed != workspace.board.config:
            settings.require_valid(top, changed, workspace.pipeline)
        settings.change(workspace.board, call.caller.name, **{top: getattr(changed, top)})
    key, stored = ".".join([top, *inner]), config.lookup(changed, key)
    return Reply({"key": key, "value": stored}, formats.as_yaml({key: stored}))


@verb("preset", Section.STEER)
@click.argument("name")
def preset(call: Call, name: str) -> Reply:
    """Tune several limits at once: short-tasks, long-tasks, network-filesystems or fast-feedback."""
    typed = name.strip().lower().replace("_", "-").replace(" ", "-")
    if len(matches := [known for known in config.PRESETS if known.startswith(typed)]) != 1:
        raise unknown("preset", name, config.PRESETS)
    values = config.PRESETS[matches[0]]
    settings.change(call.workspace.board, call.caller.name, **values)
    return Reply(values, formats.as_yaml(values))


command.add_command(preset)
command.add_command(get)
command.add_command(set_)
