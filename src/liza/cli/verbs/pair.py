import time
from typing import Any

import click

from liza.checkouts.checkout import SetupFailed
from liza.cli import pair_run
from liza.commands.call import Call, Reply
from liza.commands.verb import TEXT, Section, verb
from liza.git import command as git
from liza.model.turn import HUMAN
from liza.pairing import commands, entries, guidance, landing, moves, rounds, worktree
from liza.pairing.blackboard import locate, now
from liza.pairing.commands import Participant, on_file, text_options
from liza.pairing.increment import DOER, TERMINAL, Increment
from liza.util.refusal import Refusal


@click.group("pair")
def command() -> None:
    """Take one increment through a doer and its reviewers, with no pipeline.

    `liza pair run "GOAL"` does it all from this terminal. The other commands are for agents in sessions of your own,
    where --as is taken on trust, and for your decisions.
    """


command.section = Section.PAIR  # type: ignore[attr-defined]


@verb("create", Section.PAIR)
@click.argument("file")
@click.option("--goal", type=TEXT, required=True, help="What the increment must achieve.")
@pair_run.increment_options
def create(call: Call, file: str, goal: str, **options: Any) -> Reply:
    """Start an increment on your HEAD: its file, and its worktree in .worktrees/."""
    git.require_git()
    path, config = locate(file, call.cwd), pair_run.first_settings(call, options)
    increment = rounds.propose(call.root, path, goal, config, **options)
    blackboard = rounds.create(path, increment)
    news = f"Created {file} on {increment.base_sha:.8}, with the worktree .worktrees/{increment.name}."
    try:
        blackboard.checkouts.prepare_worktree(worktree.checkout(blackboard, increment), increment.base_sha)
    except SetupFailed as failure:
        news += f"\nwarning: {failure.message}\nFix that, or set post_worktree_cmd under `config` in the header."
    participant = Participant(call, str(path), DOER)
    return participant.reply(
        increment, f"{news}\nA reviewer joins with: {participant.guide(increment).command('join', '--as reviewer-1')}"
    )


@on_file("join", as_="reviewer-ID", required=True)
def join(participant: Participant) -> Reply:
    """Register as a reviewer. From then on no stage opens without your approval."""
    participant.require_no_other_run()
    with participant.blackboard.editing() as page:
        known = participant.name in page.increment.required_reviewers
        page.increment = moves.with_agent(
            moves.join(page.increment, participant.name), participant.name, last_seen=now()
        )
        if not known:
            page.add(f"{participant.name} joined")
    return participant.reply(page.increment)


@on_file("leave", as_="reviewer-ID", required=True)
def leave(participant: Participant) -> Reply:
    """Withdraw a reviewer whose session is gone. That is the human's decision."""
    participant.require_known()
    if participant.name in (DOER, HUMAN):
        raise Refusal("Only a reviewer can leave.", remedy="to give the increment up, use `liza pair stop`.")
    participant.require_no_other_run()
    with participant.blackboard.editing() as page:
        page.increment = moves.leave(page.increment, participant.name)
        page.add(f"{participant.name} left")
    participant.name = HUMAN
    return participant.reply(page.increment)


@on_file("wait", as_="doer or reviewer-ID", required=True)
@click.option("--timeout", type=click.FloatRange(min=0), metavar="SECONDS", help="Then exit with 1.  [default: never]")
def wait(participant: Participant, timeout: float | None) -> Reply:
    """Block until it is your move, or the increment has ended or is blocked."""
    deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
    for changed in participant.blackboard.changes():
        if changed and (increment := _take_move(participant)):
            return participant.reply(increment)
        if time.monotonic() >= deadline:
            break
        time.sleep(0.1)
    increment = participant.blackboard.read().increment
    again = participant.guide(increment).command("wait", f"--as {participant.name} --timeout {timeout:g}")
    raise Refusal(
        f"It is not yet your move: {increment.name} is at {increment.phase}."
        f" {participant.guide(increment).step(participant.name).instruction}",
        remedy=again,
        code="timeout",
        details={"phase": increment.phase},
    )


def _take_move(participant: Participant) -> Increment | None:
    with participant.blackboard.editing() as page:
        worktree.verify(participant.blackboard, page)
        increment = page.increment
        if participant.name in increment.awaited:
            page.increment = moves.with_agent(increment, participant.name, reviewing=increment.round)
    moving = guidance.agents_to_wake(increment)
    if guidance.question(increment):
        moving = [*moving, HUMAN]
    participant.require_known()  # It may have been withdrawn meanwhile.
    return page.increment if participant.name in moving or increment.phase in TERMINAL else None


@on_file("approve", as_=None)
@text_options("Your answer, if the increment is blocked.")
def approve(participant: Participant, text: str | None) -> Reply:
    """As the human, pass the gate at which the increment stands: to start, code, commit, merge or clean up."""
    revision = participant.blackboard.read().increment.revision
    return _with_news(participant, landing.approve(participant.blackboard, text or ""), revision)


@on_file("finish", as_="doer, under yolo.  [default: human]")
def finish(participant: Participant) -> Reply:
    """Commit approved code to pair/NAME, check its merge and clean up. Your own branch is not moved."""
    if participant.name not in (DOER, HUMAN):
        raise participant.forbidden(
            f"Only the doer or the human finishes an increment, and you are {participant.name}."
        )
    participant.require_no_other_run()
    revision = participant.blackboard.read().increment.revision
    return _with_news(participant, landing.finish(participant.blackboard, participant.name), revision)


@on_file("stop", as_=None)
@text_options("Why.")
def stop(participant: Participant, text: str | None) -> Reply:
    """Give the increment up. What is in its worktree is saved under refs/liza/salvage/."""
    revision = participant.blackboard.read().increment.revision
    return _with_news(participant, landing.stop(participant.blackboard, text or ""), revision)


def _with_news(participant: Participant, increment: Increment, revision: int) -> Reply:
    return participant.reply(increment, entries.for_terminal(participant.blackboard.read().since(revision)))


for each in (pair_run.run, create, join, leave, wait, approve, finish, stop, *commands.EVERYWHERE):
    command.add_command(each)
