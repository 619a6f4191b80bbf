"""Starting a goal. Everything is checked before anything is written."""

import os
import shutil
import time
from pathlib import Path

from liza.board import events
from liza.board.board import Board
from liza.checkouts.manager import CheckoutManager
from liza.git import keeping
from liza.git.command import GitError
from liza.git.repo import Repo
from liza.model import pipeline_file
from liza.model.config import Config
from liza.model.goal import Goal, Progress, Spent, Sprint
from liza.model.task import Task
from liza.model.turn import HUMAN
from liza.operations import spare_board
from liza.operations.goal import requirements
from liza.operations.task import tasks
from liza.operations.workspace import BOARD, PIPELINE, STATE, STORED_PIPELINE, FrozenPipeline, Workspace, has_goal
from liza.util import files
from liza.util.record import Record
from liza.util.refusal import Refusal
from liza.util.text import one_line, plural

_OF_ONE_GOAL = (
    *("state.yaml", "log.yaml", "alerts.log", "sprint_summary.md", "circuit_breaker_report.md", PIPELINE),
    *(
        "pull_request.md",
        "report.html",
        "agent-outputs",
        "agent-prompts",
        "revisions",
        "evidence",
        BOARD,
        f"{BOARD}-wal",
        f"{BOARD}-shm",
    ),
)


class Proposal(Record, frozen=True):
    goal: Goal
    config: Config
    pipeline: FrozenPipeline
    branch_was: str | None
    base_note: str


def propose(
    repo: Repo, description: str, *, spec: Path | None, entry_point: str | None, pipeline: Path | None, config: Config
) -> Proposal:
    if not description.strip():
        raise Refusal("The goal is empty.", remedy='say what to build: liza run "GOAL"')
    _require_no_unfinished_goal(repo.root)
    frozen = _read_pipeline(pipeline)
    _require_own_pipeline_kept(repo, frozen)
    if entry_point:
        frozen.pipeline.entry_pair(entry_point)
    branch_was, base, note = _base(repo, config.integration_branch)
    goal = Goal(
        id=f"goal-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}",
        description=description.encode(errors="replace").decode().strip(),
        spec_ref=_committed_spec(repo, spec, base, config.integration_branch) if spec else "",
        entry_point=entry_point,
        base_commit=base,
        tip=base,
        created=time.time(),
    )
    return Proposal(goal, config, frozen, branch_was, note)


def begin(repo: Repo, proposal: Proposal) -> Workspace:
    goal, config, state = proposal.goal, proposal.config, repo.root / STATE
    repo.exclude(f"/{STATE}/", "/.worktrees/")
    with files.locked(state / "init.lock"):
        _require_no_unfinished_goal(repo.root)
        remove_all_worktrees(repo, config, goal.tip)
        if proposal.branch_was != goal.tip:
            repo.move_branch(config.integration_branch, goal.tip, old=proposal.branch_was)
        keeping.keep_tip(repo.git, goal.tip)
        if has_goal(repo.root):
            _archive(repo.root)
        # Built under another name, so that a kill leaves a whole board or none.
        for stale in state.glob("new.db*"):
            stale.unlink()
        board = Board(state / "new.db", create=True)
        _fill(board, proposal)
        requirements.record(board, repo)
        board.close()
        (state / PIPELINE).write_bytes(proposal.pipeline.source)
        (state / "new.db").rename(state / BOARD)
        (repo.root / ".worktrees").mkdir(exist_ok=True)  # `has_goal` knows `git clean` by its absence.
    return Workspace(repo.root)


def _fill(board: Board, proposal: Proposal) -> None:
    goal, pipeline = proposal.goal, proposal.pipeline.pipeline
    with board.transaction():
        for value in (goal, proposal.config, Sprint(1, goal.created), Spent()):
            board.set(value)
        STORED_PIPELINE.put(board, proposal.pipeline)
        board.log(events.GoalStarted(description=goal.description), HUMAN)
        if goal.entry_point and pipeline.pair(pair := pipeline.entry_pair(goal.entry_point)).writes_code:
            done = f"The goal is met{goal.spec_ref and f' as {goal.spec_ref} describes it'}, and tests show it."
            task = Task(
                id=f"{pipeline.slug(pair)}-1",
                role_pair=pair,
                description=goal.description,
                done_when=done,
                spec_ref=goal.spec_ref,
                created=goal.created,
            )
            tasks.insert(board, [task], HUMAN)


def _require_no_unfinished_goal(root: Path) -> None:
    if not has_goal(root):
        return
    earlier = Workspace(root)
    goal, busy = earlier.board.goal, earlier.is_supervised()
    earlier.board.close()
    if busy or goal.status is not Progress.COMPLETED:
        raise Refusal(
            f"This repository has a goal in progress: {one_line(goal.description)}",
            remedy="continue it with `liza run`, or give it up: `liza stop`, `liza cleanup`. Its work is kept.",
            code="illegal_transition",
        )


def _read_pipeline(path: Path | None) -> FrozenPipeline:
    try:
        source = path.read_bytes() if path else pipeline_file.built_in()
    except OSError as error:
        raise Refusal(
            f"The pipeline file {path} cannot be read: {error.strerror}.",
            remedy="correct --config, or leave it out for the built-in pipeline.",
            code="pipeline_config",
        ) from None
    return FrozenPipeline(source, pipeline_file.load(source, str(path or PIPELINE)))


def _require_own_pipeline_kept(repo: Repo, frozen: FrozenPipeline) -> None:
    """An earlier goal's copy is archived. One that the user wrote or committed there is not ours to replace."""
    name = f"{STATE}/{PIPELINE}"
    differs = (repo.root / name).is_file() and (repo.root / name).read_bytes() != frozen.source
    if differs and (not has_goal(repo.root) or repo.read("HEAD", name) is not None):
        raise Refusal(
            f"The goal's pipeline is kept in {name}, where you have another.",
            remedy=f"use yours with --config {name}, or move it away.",
            code="pipeline_config",
        )


def _require_possible_branch(repo: Repo, branch: str) -> None:
    remedy = "give another with --branch."
    if repo.git.run("check-ref-format", "--branch", branch, ok=(0, 1, 128)).returncode:
        raise Refusal(f"'{branch}' cannot be the name of a branch.", remedy=remedy)
    yours = (ref.removeprefix("refs/heads/") for ref in repo.refs(f"refs/heads/{branch.partition('/')[0]}"))
    if clash := next((name for name in yours if name.startswith(f"{branch}/") or branch.startswith(f"{name}/")), None):
        raise Refusal(f"Git cannot have a branch {branch} beside your {clash}.", remedy=remedy)
    if branch == "task":
        raise Refusal("Git cannot have a branch task beside the agents' task/ID.", remedy=remedy)
    if branch == "liza":
        raise Refusal("Git cannot have a branch liza beside liza/review, which shows you plans.", remedy=remedy)


def _base(repo: Repo, branch: str) -> tuple[str | None, str, str]:
    """The branch's present tip, the commit to build on, and how that relates to HEAD."""
    _require_possible_branch(repo, branch)
    head, tip = repo.head(), repo.branch_tip(branch)
    if tip is None or repo.contains(head, tip):
        if tip not in (None, head) and (folder := repo.checked_out_at(branch)):
            raise Refusal(
                f"{branch} is behind HEAD and is checked out in {folder}, so it cannot be moved.",
                remedy="switch that checkout to another branch, or name a new one with --branch.",
            )
        return tip, head, "your HEAD"
    ahead, behind = repo.count(f"{head}..{tip}"), repo.count(f"{tip}..{head}")
    lacks = f" and lacks {plural(behind, 'commit')} of yours" if behind else ""
    note = f"{branch}, which has {plural(ahead, 'commit')} that HEAD lacks{lacks}"
    return tip, tip, f"{note}; to start from HEAD, use --branch NEW_NAME"


def _committed_spec(repo: Repo, spec: Path, base: str, branch: str) -> str:
    located = spec.resolve()
    if not located.is_relative_to(repo.root):
        raise Refusal(f"The spec {spec} is outside the repository.", remedy="copy it in and commit it.")
    name = located.relative_to(repo.root).as_posix()
    in_base, in_head = repo.files(base).get(name), repo.files("HEAD").get(name)
    if not in_base and not located.is_file():
        raise Refusal(
            f"The spec {name} {'is a folder' if located.is_dir() else 'does not exist'}.",
            remedy="write and commit it, or name another with --spec.",
            code="not_found",
        )
    if located.is_file() and repo.git("hash-object", "--", name) not in (in_base, in_head):
        raise Refusal(
            f"The spec {name} {'has changes that are' if in_head else 'is'} not committed, so agents would not see it.",
            remedy=f"git add '{name}' && git commit -m 'Add the spec'",
        )
    at_fork = repo.files(repo.merge_base("HEAD", base) or base).get(name) if in_head != in_base else None
    if not in_base or in_head not in (in_base, at_fork):
        raise Refusal(
            f"Your version of the spec {name} is not committed on {branch}, which has commits that HEAD lacks and so"
            " is the base.",
            remedy=f"merge {branch} into your branch first, or start from HEAD with --branch NEW_NAME.",
        )
    return name


def remove_all_worktrees(repo: Repo, config: Config, tip: str | None) -> list[str]:
    """Save and remove every task's work. Ids repeat from goal to goal, and a new task must not adopt an old one's."""
    checkouts = CheckoutManager(repo)
    saved = (ref.rpartition("/")[2] for ref in repo.refs("refs/liza/tasks"))
    refs = []
    for name in sorted({*checkouts.worktrees(), *saved}):
        try:
            refs.append(checkouts.remove_worktree(name, config, merged=tip))
        except GitError:
            if (checkouts.links / name).exists() or not (path := checkouts.worktree_path(name)).exists():
                raise
            # An earlier project at this path left it, and took its commits along. Only the files can be kept.
            path.rename(path.with_name(f"{name}~orphan-{time.time():.0f}"))
    keeping.release_goal(repo.git)
    spare_board.forget(repo.root)
    return list(filter(None, refs))


def _archive(root: Path) -> None:
    earlier = Workspace(root)
    folder = earlier.state / "archive" / earlier.board.goal.id
    earlier.board.close()
    move_away(earlier.state, folder, "archive/sprint-*.yaml")


def move_away(state: Path, folder: Path, *also: str) -> None:
    spare_board.forget(state.parent)
    folder.mkdir(parents=True, exist_ok=True)
    for pattern in (*also, *_OF_ONE_GOAL):
        for path in list(state.glob(pattern)):
            if path not in folder.parents:
                shutil.move(path, folder / path.name)
