import click

from liza.commands.call import Call, Reply, task_reply
from liza.commands.verb import TEXT, Section, agent_option, split_commas, verb
from liza.model.task import Checkpoint
from liza.operations.task import work


@verb("write-checkpoint", Section.AGENTS)
@click.argument("task_id")
@click.option("--intent", required=True, type=TEXT, help="What you will change, and why that meets the task.")
@click.option("--validation-plan", required=True, type=TEXT, help="What you will run to show that it works.")
@click.option("--files-to-modify", multiple=True, metavar="A,B", help="The files that you expect to change.")
@click.option("--tdd-not-required", default="", metavar="WHY", help="Why no test can fail before this change.")
@click.option("--assumptions", default="", help="What you take for true and have not checked.")
@click.option("--risks", default="", help="What could go wrong.")
@click.option("--spec-verdict", default="", metavar="WHY", help="For the first plan: why the spec is ready.")
@click.option("--root-cause", default="", help="For a bug: where it arises, and how you know.")
@agent_option
def command(call: Call, task_id: str, agent_id: str | None, files_to_modify: tuple[str, ...], **words: str) -> Reply:
    """State your plan before you change anything."""
    checkpoint = Checkpoint(files_to_modify=split_commas(files_to_modify), **words)
    task = work.write_checkpoint(call.workspace, call.turn_on(task_id, agent_id), task_id, checkpoint)
    return task_reply(call, task, f"The checkpoint for {task_id} is recorded.")
