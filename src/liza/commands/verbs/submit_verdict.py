import click
from msgspec.structs import replace

from liza.commands import scan_verdicts, verdicts
from liza.commands.call import Call, Reply, task_reply
from liza.commands.verb import TEXT, Section, agent_option, verb
from liza.model import lifecycle, review
from liza.model.task import IN_REVIEW
from liza.model.turn import Turn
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
@verdicts.repro_option
@click.option(
    "--reservation",
    multiple=True,
    type=TEXT,
    help="With an approval: what falls short and is not worth another round. It becomes a known issue.",
)
@scan_verdicts.options
@agent_option
def command(
    call: Call,
    task_id: str,
    verdict: str,
    remark: str,
    reason: str,
    review_commit: str | None,
    agent_id: str | None,
    repro: tuple[str, ...],
    reservation: tuple[str, ...],
    add_finding: tuple[str, ...],
    drop_finding: tuple[str, ...],
    regrade: tuple[str, ...],
    **points: tuple[str, ...],
) -> Reply:
    """Give your binding verdict on the commit that you were given."""
    parsed = verdicts.parse(verdict == "APPROVED", reason or remark, **points)
    parsed = verdicts.with_repros(parsed, repro, call.added_files)
    if reservation and not parsed.approves:
        raise click.UsageError("--reservation goes with APPROVED. With REJECTED, make it an --objection")
    parsed = replace(parsed, reservations=reservation)
    amendments = scan_verdicts.parse(add_finding, drop_finding, regrade)
    turn = call.turn_on(task_id, agent_id)
    if review_commit and not (turn.commit or "").startswith(review_commit):
        raise Refusal(
            f"You were given {turn.commit}, not {review_commit}.", remedy="review the commit that you were given."
        )
    if parsed.repros:
        parsed = _confirmed(call, turn, task_id, parsed)
    if amendments:
        task = call.workspace.board.task(task_id)
        lifecycle.require_claim(task, turn, IN_REVIEW, "given a verdict")
        amendments = scan_verdicts.confirmed(call, task, amendments, approves=parsed.approves)
    task = work.judge(call.workspace, turn, task_id, parsed, amendments)
    return task_reply(call, task, f"Your verdict on {task_id} is recorded. End your turn.", commit=turn.commit)


def _confirmed(call: Call, turn: Turn, task_id: str, verdict: review.Verdict) -> review.Verdict:
    from liza.gates.spec import CheckSpec  # Most verdicts need no gates.

    board = call.workspace.board
    task = board.task(task_id)
    lifecycle.require_claim(task, turn, IN_REVIEW, "given a verdict")
    review.reject(task.objections, verdict, turn.agent)  # What is wrong with its form is said before anything runs.
    assert task.submission
    spec = CheckSpec.for_repros(task.submission.base, task.submission.commit, board.config, verdict.repros)
    return review.confirmed(verdict, call.run_gates(spec))
