"""The `liza pair` commands that agents have everywhere: in a person's sessions, and in the turns of a run."""

import functools
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from liza.agents.spec import Request
from liza.checkouts import saved_files
from liza.commands import verdicts
from liza.commands.call import Call, Reply
from liza.commands.verb import TEXT, Section, Verb, assignments, numbered, verb
from liza.execution.masking import Mask
from liza.model.repro import SavedFile
from liza.model.turn import HUMAN
from liza.pairing import entries, moves, rounds, worktree
from liza.pairing.blackboard import Blackboard, locate
from liza.pairing.guidance import Guide
from liza.pairing.increment import DOER, STAGES, Increment, Judgment
from liza.util import documents
from liza.util.refusal import Refusal

_BY_HAND = "See the notes in the file."
_JUDGMENTS: dict[str, Judgment] = {
    "APPROVED": "APPROVED",
    "CHANGES_REQUESTED": "CHANGES_REQUESTED",
    "COMMENT": "COMMENT",
    "REJECTED": "CHANGES_REQUESTED",
}


class TurnCall(Call):
    """A call from a turn of `liza pair run`, which decides the caller and the file."""

    def __init__(self, blackboard: Blackboard, agent: str, request: Request, stop: threading.Event) -> None:
        super().__init__(blackboard.repo.root)
        self.blackboard = blackboard
        self.agent = agent
        self.stop = stop
        self._files = request.files
        self.added_files = request.added

    def read(self, name: str) -> bytes:
        if name not in self._files:
            raise Refusal(f"The file {name} cannot be read.", remedy="check the path, or use --text.")
        return self._files[name]


class Participant:
    """One caller at one increment."""

    def __init__(self, call: Call, file: str, name: str | None) -> None:
        self.call = call
        self.in_turn = isinstance(call, TurnCall)
        self.stop: threading.Event | None = None
        if isinstance(call, TurnCall):
            self.blackboard = call.blackboard
            self.name = call.agent
            self.stop = call.stop
        else:
            self.blackboard = Blackboard(locate(file, call.cwd))
            self.name = moves.identity(name or HUMAN)

    def guide(self, increment: Increment) -> Guide:
        return Guide(self.blackboard, increment, self.call.cwd, in_turn=self.in_turn)

    def reply(self, increment: Increment, news: str = "") -> Reply:
        guide = self.guide(increment)
        if self.in_turn and news:
            text = f"{news} End your turn."
        else:
            text = f"{news}\n{guide.text(self.name)}".strip()
        return Reply(guide.result(self.name), text)

    def require_known(self) -> None:
        increment = self.blackboard.read().increment
        if self.name not in (DOER, HUMAN, *increment.required_reviewers):
            join = self.guide(increment).command("join", f"--as {self.name}")
            raise Refusal(f"{self.name} has not joined {increment.name}.", remedy=join, code="permission_denied")

    def require_no_other_run(self) -> None:
        """During a run, only its turns speak for its agents."""
        if not self.in_turn and self.name != HUMAN:
            # One at a time, or two callers would take each other's look for a run.
            with self.blackboard.lock("file"), self.blackboard.lock("run", wait=False) as free:
                if not free:
                    raise Refusal(
                        f"`liza pair run` is at work on {self.blackboard.name}, so --as is not taken on trust.",
                        remedy="end the run with Ctrl-C before you act for one of its agents.",
                        code="permission_denied",
                    )

    def forbidden(self, problem: str) -> Refusal:
        return Refusal(problem, remedy="", code="permission_denied")

    def with_remedy(self, refusal: Refusal) -> Refusal:
        """A refusal that has no remedy of its own gets the move that is due."""
        remedy = refusal.remedy
        if not remedy:
            guide = self.guide(self.blackboard.read().increment)
            step = guide.step(self.name)
            waits = self.in_turn and step.command == guide.wait_command(self.name)
            remedy = "end your turn." if waits else f"{step.instruction} {step.command or ''}".strip()
        return Refusal(refusal.message, remedy=remedy, code=refusal.code, details=refusal.details)


def on_file(name: str, *, as_: str | None, required: bool = False) -> Callable[[Callable[..., Reply]], Verb]:
    """Make a command of a function that takes a `Participant`. `as_` is the help of `--as`, if it has that option."""

    def declare(function: Callable[..., Reply]) -> Verb:
        @functools.wraps(function)
        def as_participant(call: Call, file: str, caller: str | None = None, **options: Any) -> Reply:
            if required and not caller and not isinstance(call, TurnCall):
                raise click.UsageError("Missing option '--as'.", click.get_current_context())
            participant = Participant(call, file, caller)
            source = options.pop("text_file", None)
            if source:
                options["text"] = TEXT(documents.text(call.read(source), source))
            try:
                return function(participant, **options)
            except Refusal as refusal:
                raise participant.with_remedy(refusal) from None

        identified = click.option("--as", "caller", metavar="ID", help=as_)(as_participant) if as_ else as_participant
        return verb(name, Section.PAIR, operation=None)(click.argument("file")(identified))

    return declare


def text_options(purpose: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    from_file = click.option("--text-file", metavar="FILE", help="Read the text from a file; - is standard input.")
    return lambda function: click.option("--text", type=TEXT, help=purpose)(from_file(function))


@on_file("status", as_="Show this agent's next step.")
def status(participant: Participant) -> Reply:
    """Say where an increment stands, whose move it is, and the command for it."""
    participant.require_known()
    return participant.reply(worktree.refresh(participant.blackboard).increment)


@on_file("submit", as_="doer", required=True)
@click.argument("stage", type=click.Choice(list(STAGES), case_sensitive=False))
@text_options("The analysis or plan, or what you did and ran.")
@click.option("--explain", multiple=True, metavar="KIND=WHY", help="Why a finding of this kind is intended.")
@click.option("--contest", multiple=True, metavar="N=HARM", help="The harm that fixing objection N would do.")
def submit(
    participant: Participant, stage: str, text: str | None, explain: tuple[str, ...], contest: tuple[str, ...]
) -> Reply:
    """Put a stage before the reviewers. A red test or code is the worktree's files, committed or not."""
    explanations = assignments(explain, "--explain", "KIND=WHY")
    contests = numbered(contest, "--contest", "N=HARM")
    participant.require_known()
    if participant.name != DOER:
        raise participant.forbidden(f"Only the doer submits, and you are {participant.name}.")
    participant.require_no_other_run()
    if not text and stage in ("analysis", "plan"):
        text = _by_hand(participant, f"the {stage}")
    increment = rounds.submit(
        participant.blackboard, STAGES[stage], text or "", explanations, contests, participant.stop
    )
    return participant.reply(increment, f"The {increment.round} is recorded.")


@on_file("verdict", as_="reviewer-ID, or human to send work back.", required=True)
@click.argument(
    "judgment", type=click.Choice(list(_JUDGMENTS), case_sensitive=False), metavar="APPROVED|CHANGES_REQUESTED|COMMENT"
)
@text_options("Your grounds. Without --objection, they are the one objection of a request for changes.")
@verdicts.options
@verdicts.repro_option
@click.option("--repro-file", multiple=True, metavar="FILE", help="In your own session: a file that --repro needs.")
def verdict(
    participant: Participant,
    judgment: str,
    text: str | None,
    repro: tuple[str, ...],
    repro_file: tuple[str, ...],
    **points: tuple[str, ...],
) -> Reply:
    """Judge the present round. A COMMENT counts neither way."""
    judged = _JUDGMENTS[judgment]
    parsed = verdicts.parse(judged == "APPROVED", text or "", **points)
    participant.require_known()
    if participant.name == DOER:
        raise participant.forbidden("The doer's verdict on its own work never counts.")
    if participant.name == HUMAN and judged == "APPROVED":
        raise participant.forbidden("The human's approval does not stand in for a reviewer's.")
    participant.require_no_other_run()
    if judged == "COMMENT" and (repro or any(points.values()) or not text):
        raise click.UsageError("A COMMENT takes --text, and nothing else.", click.get_current_context())
    if judged == "CHANGES_REQUESTED" and not (text or parsed.objections or parsed.rulings):
        parsed = replace(parsed, reason=_by_hand(participant, "what is wrong"))
    if repro_file and not repro:
        raise click.UsageError("--repro-file is for a --repro.", click.get_current_context())
    parsed = verdicts.with_repros(parsed, repro, _repro_files(participant, repro_file))
    if parsed.repros:
        parsed = rounds.confirm_repros(participant.blackboard, participant.name, parsed, participant.stop)
    increment = rounds.judge(participant.blackboard, participant.name, judged, parsed)
    return participant.reply(increment, "" if judged == "COMMENT" else "Your verdict is recorded.")


@on_file("block", as_="doer or reviewer-ID.")
@text_options("What stops you, and the question for the human.")
def block(participant: Participant, text: str | None) -> Reply:
    """Halt the increment until the human answers."""
    if not text:
        raise click.UsageError("Missing option '--text'.", click.get_current_context())
    participant.require_known()
    participant.require_no_other_run()
    with participant.blackboard.editing() as page:
        page.increment = moves.block(page.increment, text)
        page.add(f"Blocked by {participant.name}", entries.quoted(text))
    return participant.reply(page.increment, "The block is recorded.")


def _repro_files(participant: Participant, names: tuple[str, ...]) -> tuple[SavedFile, ...]:
    """A turn has a checkout of its own, whose added files are taken. A session has none, and names them."""
    if participant.in_turn:
        return participant.call.added_files
    paths = {}
    for name in names:
        given = Path(name)
        if not (participant.call.cwd / given).is_file():
            raise Refusal(f"The file {name} cannot be read.", remedy="check the path.", code="not_found")
        is_elsewhere = given.is_absolute() or ".." in given.parts
        paths[given.name if is_elsewhere else given.as_posix()] = participant.call.cwd / given
    return saved_files.save(paths, Mask(participant.blackboard.repo.root)) if paths else ()


def _by_hand(participant: Participant, what: str) -> str:
    """Text may be typed into the file instead, but not by a turn."""
    if participant.in_turn:
        raise Refusal(f"You have not said {what}.", remedy="add --text TEXT, or --text-file FILE.")
    return _BY_HAND


EVERYWHERE = (status, submit, verdict, block)
