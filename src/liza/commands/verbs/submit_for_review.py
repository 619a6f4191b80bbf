import click

from liza.commands.call import Call, Reply, task_reply
from liza.commands.verb import TEXT, Section, agent_option, assignments, numbered, verb
from liza.model import evidence, lifecycle
from liza.model.task import Stage
from liza.operations.task import work
from liza.util.refusal import Refusal
from liza.views import shapes


@verb("submit-for-review", Section.AGENTS)
@click.argument("task_id")
@click.argument("commit", default="HEAD")
@click.option("--explain", multiple=True, metavar="KIND=WHY", help="Why a finding of this kind is intended.")
@click.option("--contest", multiple=True, metavar="N=HARM", help="The harm that fixing objection N would do.")
@click.option(
    "--proves",
    multiple=True,
    metavar="N=TEST",
    help="The test that shows criterion N, such as 1=test_a.py::test_b. In a scan, N is a requirement's id.",
)
@click.option("--caveat", multiple=True, type=TEXT, help="What you know to fall short. It becomes a known issue.")
@agent_option
def command(
    call: Call,
    task_id: str,
    commit: str,
    explain: tuple[str, ...],
    contest: tuple[str, ...],
    proves: tuple[str, ...],
    caveat: tuple[str, ...],
    agent_id: str | None,
) -> Reply:
    """Send your committed work through the gates to a reviewer."""
    explanations = assignments(explain, "--explain", "KIND=WHY")
    contests = numbered(contest, "--contest", "N=HARM")
    tests = [pair for typed in proves for pair in assignments([typed], "--proves", "N=TEST").items()]
    workspace = call.workspace
    turn = call.turn_on(task_id, agent_id)
    task = workspace.board.task(task_id)
    own = task.submission and task.submission.turn == turn.id
    recorded = call.repeated and own and task.stage is not Stage.EXECUTING
    if not recorded:
        lifecycle.require_claim(task, turn, [Stage.EXECUTING], "submitted")
    held = call.work(turn)
    is_its_id = len(commit) >= 4 and held.commit.startswith(commit)
    if commit not in ("HEAD", f"task/{task_id}") and not is_its_id:
        raise Refusal(
            f"You named {commit}, and the worktree is at {held.commit:.8}.",
            remedy="check out the commit that you mean, and submit without naming one.",
        )
    if not recorded:
        task = work.submit(workspace, turn, task_id, held, explanations, contests, tests, caveats=caveat)
    if task.stage is Stage.CHECKING:
        call.await_gates(turn, task)
        task = work.stop_waiting(workspace, turn, task_id)
    findings = [shapes.with_all_fields(finding) for finding in task.evidence.findings]
    if task.stage is Stage.CHECKING:
        text = "It is recorded, and its checks are running. End your turn; a refusal would come back as rework."
        return task_reply(call, task, text, commit=held.commit, pending=True, findings=[])
    blockers = evidence.blocking(task.evidence.findings)
    if blockers:
        raise Refusal(
            f"{task_id} was not passed to a reviewer.\n{evidence.describe(blockers)}",
            remedy="deal with each finding, commit, and submit again.",
            code="gate_refused",
            details={"findings": findings},
        )
    if task.review_commit != held.commit:
        lifecycle.require_claim(task, turn, [Stage.EXECUTING], "submitted")
    text = f"{task_id} passed the gates at {held.commit:.8} and goes to a reviewer."
    if not call.caller.human:
        text += " End your turn."
    return task_reply(call, task, text, commit=held.commit, pending=False, findings=findings)
