import os
from pathlib import Path
from typing import get_args

import click
from msgspec.structs import replace

from liza.commands import task_lists
from liza.commands.call import Call, Reply, task_reply
from liza.commands.verb import TEXT, Section, split_commas, verb
from liza.model.config import Complexity
from liza.operations.task import tasks
from liza.util import documents


@verb("add-task", Section.STEER, operation="add-tasks")
@click.option("--id", help="The new task's id: letters, digits, - and _.")
@click.option("--desc", type=TEXT, help="What to do.")
@click.option("--done", type=TEXT, help="The standard that the reviewer will apply.")
@click.option("--title", type=TEXT, help="A few words for lists and commits.  [default: the first line of --desc]")
@click.option(
    "--criterion", "criteria", type=TEXT, multiple=True, help="One behaviour for which the doer must name a test."
)
@click.option("--covers", multiple=True, metavar="R1,R2", help="The requirements that it owns.")
@click.option("--scope", help="What it may touch.")
@click.option("--spec", metavar="FILE", help="A committed document.  [default: the goal's]")
@click.option(
    "--role-pair", metavar="PAIR", help="Who does and reviews it.  [default: the pipeline's default-pair, coding-pair]"
)
@click.option("--depends", multiple=True, metavar="A,B", help="Tasks that must merge first.")
@click.option("--priority", type=int, help="Lower goes first.  [default: 1]")
@click.option("--validation", multiple=True, metavar="CMD", help="A command that must pass at submission.")
@click.option("--complexity", type=click.Choice(get_args(Complexity)), help="Picks the model, if model_routing is set.")
@click.option("--file", metavar="FILE", help="The same fields as YAML or JSON.")
def command(
    call: Call, file: str | None, depends: tuple[str, ...], covers: tuple[str, ...], **options: object
) -> Reply:
    """Add one task to the goal."""
    options |= {"depends": split_commas(depends), "covers": split_commas(covers)}
    given = {key: value for key, value in options.items() if value not in (None, ())}
    if file:
        from_file = task_lists.read(call, file, tasks.NewTask)
        given = {key: getattr(from_file, key) for key in from_file.__struct_fields__} | given
    elif missing := [f"--{key}" for key in ("id", "desc", "done") if key not in given]:
        raise click.UsageError(f"Missing option {', '.join(missing)}.", click.get_current_context())
    new = documents.convert(given, tasks.NewTask, "the task")
    task_lists.require_unmasked(call, new.validation)
    [task] = tasks.add(call.workspace, call.caller, [replace(new, spec=_from_the_root(call, new.spec))])
    return task_reply(call, task, f"Added {task.id}.")


def _from_the_root(call: Call, reference: str) -> str:
    """A path as the shell completes it, if it is one, as the repository names it."""
    name, mark, heading = reference.partition("#")
    path = (call.cwd / name).parent.resolve() / Path(name).name
    ours = name and path.is_relative_to(call.root) and os.path.isfile(path)
    return f"{path.relative_to(call.root)}{mark}{heading}" if ours else reference
