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
from liza.pairing.commands import Seat, on_file, text_options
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
    seat = Seat(call, str(path), DOER)
    return seat.reply(
        increment, f"{news}\nA reviewer joins with: {seat.guide(increment).command('join', '--as reviewer-1')}"
    )


@on_file("join", as_="reviewer-ID", required=True)
def join(seat: Seat) -> Reply:
    """Register as a reviewer. From then on no stage opens without your approval."""
    seat.require_own_voice()
    with seat.blackboard.editing() as page:
        known = seat.name in page.increment.required_reviewers
        page.increment = moves.with_agent(moves.join(page.increment, seat.name), seat.name, last_seen=now())
        if not known:
            page.add(f"{seat.name} joined")
    return seat.reply(page.increment)


@on_file("leave", as_="reviewer-ID", required=True)
def leave(seat: Seat) -> Reply:
    """Withdraw a reviewer whose session is gone. That is the human's decision."""
    seat.require_known()
    if seat.name in (DOER, HUMAN):
        raise Refusal("Only a reviewer can leave.", remedy="to give the increment up, use `liza pair stop`.")
    seat.require_own_voice()
    with seat.blackboard.editing() as page:
        page.increment = moves.leave(page.increment, seat.name)
        page.add(f"{seat.name} left")
    seat.name = HUMAN
    return seat.reply(page.increment)


@on_file("wait", as_="doer or reviewer-ID", required=True)
@click.option("--timeout", type=click.FloatRange(min=0), metavar="SECONDS", help="Then exit with 1.  [default: never]")
def wait(seat: Seat, timeout: float | None) -> Reply:
    """Block until it is your move, or the increment has ended or is blocked."""
    deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
    for changed in seat.blackboard.changes():
        if changed and (increment := _take_move(seat)):
            return seat.reply(increment)
        if time.monotonic() >= deadline:
            break
        time.sleep(0.1)
    increment = seat.blackboard.read().increment
    again = seat.guide(increment).command("wait", f"--as {seat.name} --timeout {timeout:g}")
    raise Refusal(
        f"It is not yet your move: {increment.name} is at {increment.phase}."
        f" {seat.guide(increment).step(seat.name).instruction}",
        remedy=again,
        code="timeout",
        details={"phase": increment.phase},
    )


def _take_move(seat: Seat) -> Increment | None:
    with seat.blackboard.editing() as page:
        worktree.verify(seat.blackboard, page)
        increment = page.increment
        if seat.name in increment.awaited:
            page.increment = moves.with_agent(increment, seat.name, reviewing=increment.round)
    moving = [*guidance.movers(increment), *[HUMAN] * bool(guidance.question(increment))]
    seat.require_known()  # It may have been withdrawn meanwhile.
    return page.increment if seat.name in moving or increment.phase in TERMINAL else None


@on_file("approve", as_=None)
@text_options("Your answer, if the increment is blocked.")
def approve(seat: Seat, text: str | None) -> Reply:
    """As the human, pass the gate at which the increment stands: to start, code, commit, merge or clean up."""
    revision = seat.blackboard.read().increment.revision
    return _with_news(seat, landing.approve(seat.blackboard, text or ""), revision)


@on_file("finish", as_="doer, under yolo.  [default: human]")
def finish(seat: Seat) -> Reply:
    """Commit approved code to pair/NAME, check its merge and clean up. Your own branch is not moved."""
    if seat.name not in (DOER, HUMAN):
        raise seat.forbidden(f"Only the doer or the human finishes an increment, and you are {seat.name}.")
    seat.require_own_voice()
    revision = seat.blackboard.read().increment.revision
    return _with_news(seat, landing.finish(seat.blackboard, seat.name), revision)


@on_file("stop", as_=None)
@text_options("Why.")
def stop(seat: Seat, text: str | None) -> Reply:
    """Give the increment up. What is in its worktree is saved under refs/liza/salvage/."""
    revision = seat.blackboard.read().increment.revision
    return _with_news(seat, landing.stop(seat.blackboard, text or ""), revision)


def _with_news(seat: Seat, increment: Increment, revision: int) -> Reply:
    return seat.reply(increment, entries.for_terminal(seat.blackboard.read().since(revision)))


for each in (pair_run.run, create, join, leave, wait, approve, finish, stop, *commands.EVERYWHERE):
    command.add_command(each)
