import click

from liza.commands import verdicts
from liza.commands.call import Call, Reply, task_reply
from liza.commands.verb import Section, agent_option, verb
from liza.operations.task import work
from liza.util.refusal import Refusal


@verb("submit-verdict", Section.AGENTS)
@click.argument("task_id")
@click.argument(
    "verdict", type=click.Choice(["APPROVED", "REJECTED"], case_sensitive=False), metavar="APPROVED|REJECTED"
)
@click.argument("remark", default="", metavar="[REASON]")
@click.option(
    "--reason", default="", help="Your grounds. Without --objection, a rejection's reason is its one objection."
)
@click.option("--review-commit", help="The commit that you believe you reviewed.")
@verdicts.options
@agent_option
def command(
    call: Call,
    task_id: str,
    verdict: str,
    remark: str,
    reason: str,
    review_commit: str | None,
    agent_id: str | None,
    **points: tuple[str, ...],
) -> Reply:
    """Give your binding verdict on the commit that you were given."""
    parsed = verdicts.parse(verdict == "APPROVED", reason or remark, **points)
    turn = call.turn_on(task_id, agent_id)
    if review_commit and not (turn.commit or "").startswith(review_commit):
        raise Refusal(
            f"You were given {turn.commit}, not {review_commit}.", remedy="review the commit that you were given."
        )
    task = work.judge(call.workspace, turn, task_id, parsed)
    return task_reply(call, task, f"Your verdict on {task_id} is recorded. End your turn.", commit=turn.commit)
