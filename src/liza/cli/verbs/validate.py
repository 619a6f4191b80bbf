import click

from liza.cli import end_summary
from liza.commands.call import Call, Reply
from liza.commands.verb import Section, verb
from liza.operations.agent import seats
from liza.operations.goal import branch
from liza.operations.health import missing_objects
from liza.reports import consistency
from liza.util.refusal import Refusal
from liza.util.text import plural


@verb("validate", Section.WATCH)
@click.argument("state_file", required=False)
@click.option(
    "--repair",
    is_flag=True,
    help="First free the claims of dead processes, finish an interrupted merge and refetch pruned commits.",
)
@click.option("--skip-spec-check", is_flag=True, help="Do not look for the documents that tasks cite.")
@click.option("--skip-process-checks", is_flag=True, help="Do not look for agents' processes.")
def command(
    call: Call, state_file: str | None, repair: bool, skip_spec_check: bool, skip_process_checks: bool
) -> Reply:
    """Check the board against itself, git and the running processes."""
    workspace = call.workspace
    if state_file and (call.cwd / state_file).resolve() != (workspace.state / "state.yaml").resolve():
        raise Refusal(f"{state_file} is not this project's state.yaml.", remedy="for another project, use -C FOLDER.")
    if repair:
        branch.reconcile(workspace)
        seats.release_dead(workspace)
        missing_objects.repair(workspace)
    found = consistency.problems(workspace, specs=not skip_spec_check, processes=not skip_process_checks)
    if found:
        *others, last = found
        lines = [f"INVALID: {plural(len(found), 'problem')}.", *map(end_summary.describe_need, others), last.message]
        raise Refusal("\n".join(lines), remedy=last.remedy, details={"problems": found})
    return Reply({"valid": True}, "VALID")
