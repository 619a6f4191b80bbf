"""Starting a goal. Everything is checked before anything is written."""

import os
import time
from pathlib import Path

from liza.board import events
from liza.board.board import Board
from liza.checkouts.manager import CheckoutManager
from liza.git.command import GitError
from liza.git.goal_paths import LINKS, STATE, GoalPaths
from liza.git.repo import Repo
from liza.model import pipeline_file
from liza.model.config import Config
from liza.model.goal import Goal, Progress, Spent, Sprint
from liza.model.pipeline import Pipeline
from liza.model.task import Task
from liza.model.turn import HUMAN
from liza.operations import board_backup
from liza.operations.goal import archive, base, requirements
from liza.operations.task import tasks
from liza.operations.workspace import PIPELINE, STORED_PIPELINE, FrozenPipeline, Workspace, has_goal
from liza.util import files
from liza.util.record import Record
from liza.util.refusal import Refusal
from liza.util.text import one_line


class Proposal(Record, frozen=True):
    goal: Goal
    config: Config
    pipeline: FrozenPipeline
    branch_was: str | None
    base_note: str


def propose(
    repo: Repo,
    description: str,
    *,
    spec: Path | None,
    entry_point: str | None,
    pipeline: Path | None,
    config: Config,
    base_ref: str | None = None,
) -> Proposal:
    if not description.strip():
        raise Refusal("The goal is empty.", remedy='say what to build: liza run "GOAL"')
    _require_room(repo.paths)
    frozen = _read_pipeline(pipeline)
    _require_own_pipeline_kept(repo, frozen)
    if entry_point:
        frozen.pipeline.entry_pair(entry_point)
    start = base.choose(repo, config.integration_branch, base_ref)
    goal = Goal(
        id=f"goal-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}",
        description=description.encode(errors="replace").decode().strip(),
        spec_ref=_committed_spec(repo, spec, start.commit, base_ref or config.integration_branch) if spec else "",
        entry_point=entry_point,
        base_commit=start.commit,
        tip=start.commit,
        created=time.time(),
        base_branch=start.from_branch,
    )
    return Proposal(goal, config, frozen, start.branch_was, start.note)


def begin(repo: Repo, proposal: Proposal) -> Workspace:
    goal, config, paths = proposal.goal, proposal.config, repo.paths
    state = paths.state
    repo.exclude(f"/{STATE}/", f"/{LINKS}/")
    with files.locked(state / "init.lock"):
        _require_room(paths)
        remove_all_worktrees(repo, config, goal.tip)
        _move_branch_to_base(repo, proposal)
        repo.kept.add(goal.tip)
        repo.kept.release_ancestors(goal.tip)
        if has_goal(repo.root, paths.name):
            archive.archive_unnamed_goal(repo.root)
        # Built under another name, so that a kill leaves a whole board or none.
        for stale in state.glob("new.db*"):
            stale.unlink()
        board = Board(state / "new.db", create=True)
        _fill(board, proposal)
        requirements.record(board, repo)
        board.close()
        (state / PIPELINE).write_bytes(proposal.pipeline.source)
        (state / "new.db").rename(paths.board)
        if not paths.name:
            paths.links.mkdir(exist_ok=True)  # `has_goal` knows `git clean` by its absence.
    return Workspace(repo.root, paths.name)


def _move_branch_to_base(repo: Repo, proposal: Proposal) -> None:
    old, new = proposal.branch_was, proposal.goal.tip
    if old and not repo.contains(new, old):  # It was squashed or rebased, so its commits would be on no branch.
        repo.git("update-ref", f"{repo.paths.salvage_refs}/branch/{old:.12}", old)
    if old != new:
        repo.move_branch(proposal.config.integration_branch, new, old=old)


def _fill(board: Board, proposal: Proposal) -> None:
    goal, pipeline = proposal.goal, proposal.pipeline.pipeline
    with board.transaction():
        for value in (goal, proposal.config, Sprint(1, goal.created), Spent()):
            board.set(value)
        STORED_PIPELINE.put(board, proposal.pipeline)
        board.log(events.GoalStarted(description=goal.description), HUMAN)
        task = _only_task(goal, pipeline)
        if task:
            tasks.insert(board, [task], HUMAN)


def _only_task(goal: Goal, pipeline: Pipeline) -> Task | None:
    """A goal that enters at a pair that writes code is one task, and needs no plan."""
    if not goal.entry_point:
        return None
    pair = pipeline.entry_pair(goal.entry_point)
    if not pipeline.pair(pair).writes_code:
        return None
    as_specified = f" as {goal.spec_ref} describes it" if goal.spec_ref else ""
    return Task(
        id=f"{pipeline.slug(pair)}-1",
        role_pair=pair,
        title=goal.title if goal.single_change else "",
        description=goal.description,
        done_when=f"The goal is met{as_specified}, and tests show it.",
        spec_ref=goal.spec_ref,
        created=goal.created,
    )


def _require_room(paths: GoalPaths) -> None:
    """Only a finished unnamed goal makes way for another."""
    if not has_goal(paths.root, paths.name):
        return
    earlier = Workspace(paths.root, paths.name)
    goal, busy = earlier.board.goal, earlier.is_supervised()
    earlier.board.close()
    if paths.name:
        raise Refusal(
            f"There is already a goal {paths.name}: {one_line(goal.title)}",
            remedy=f"give another --name, continue it with `{paths.liza} run`,"
            f' or add to it with `{paths.liza} followup "TEXT"`.',
            code="illegal_transition",
        )
    if busy or goal.status is not Progress.COMPLETED:
        raise Refusal(
            f"This repository has a goal in progress: {one_line(goal.title)}",
            remedy=f"continue it with `{paths.liza} run`, start the new one beside it with --name NAME,"
            f" or give it up: `{paths.liza} stop`, `{paths.liza} cleanup`. Its work is kept.",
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
    if repo.paths.name:
        return
    name = f"{STATE}/{PIPELINE}"
    differs = (repo.root / name).is_file() and (repo.root / name).read_bytes() != frozen.source
    if differs and (not has_goal(repo.root) or repo.read("HEAD", name) is not None):
        raise Refusal(
            f"The goal's pipeline is kept in {name}, where you have another.",
            remedy=f"use yours with --config {name}, or move it away.",
            code="pipeline_config",
        )


def _committed_spec(repo: Repo, spec: Path, start: str, branch: str) -> str:
    located = spec.resolve()
    if not located.is_relative_to(repo.root):
        raise Refusal(f"The spec {spec} is outside the repository.", remedy="copy it in and commit it.")
    name = located.relative_to(repo.root).as_posix()
    in_base, in_head = repo.files(start).get(name), repo.files("HEAD").get(name)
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
    at_fork = repo.files(repo.merge_base("HEAD", start) or start).get(name) if in_head != in_base else None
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
    saved = (ref.rpartition("/")[2] for ref in repo.refs(f"{repo.paths.refs}/tasks"))
    refs = []
    for name in sorted({*checkouts.worktrees(), *saved}):
        try:
            refs.append(checkouts.remove_worktree(name, config, merged=tip))
        except GitError:
            path = checkouts.worktree_path(name)
            if (checkouts.links / name).exists() or not path.exists():
                raise
            # An earlier project at this path left it, and took its commits along. Only the files can be kept.
            path.rename(path.with_name(f"{name}~orphan-{time.time():.0f}"))
    repo.kept.release()
    board_backup.forget(repo.paths)
    return list(filter(None, refs))
