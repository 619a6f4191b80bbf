"""Noticing that a person has edited a plan that waits for them, and taking the edit in."""

import time
from collections.abc import Collection, Sequence

from liza.board import events
from liza.model.task import DELIVERED, Task
from liza.operations.goal import review_folder
from liza.operations.workspace import Workspace
from liza.util.refusal import Refusal

Edits = dict[str, dict[str, str]]  # By plan: each edited document, and where it was edited.


def waiting(workspace: Workspace) -> list[Task]:
    """Merged tasks from which a person's word will make the next ones."""
    manual = {step.name for step in workspace.pipeline.transitions if step.trigger == "manual"}
    return [task for task in workspace.board.with_transitions_due() if manual & set(task.transitions_due)]


def documents(workspace: Workspace, plan: Task) -> list[str]:
    """What it or the plan that it redoes wrote, and what its output cites beyond the documents that it was given."""
    written = list(plan.evidence.changed)
    for task_id in plan.supersedes:
        redone = workspace.board.task(task_id)
        if redone.stage in DELIVERED:
            written += documents(workspace, redone)
    cited = _paths([reference for entry in plan.output for reference in entry.references])
    given = _paths(plan.references)
    return list(dict.fromkeys([*written, *sorted(cited - given)]))


def _documents_and_inputs(workspace: Workspace, plan: Task) -> set[str]:
    return {*documents(workspace, plan), *_paths(plan.references)}


def _paths(references: Sequence[str]) -> set[str]:
    return {reference.partition("#")[0] for reference in references if reference}


def edited(workspace: Workspace) -> Edits:
    """Of the waiting plans that a person has changed since their approval. It runs git: ask before a transaction."""
    plans = waiting(workspace)
    documents_of = {plan.id: documents(workspace, plan) for plan in plans}
    all_documents = {path for paths in documents_of.values() for path in paths}
    if not all_documents:
        return {}
    repo = workspace.repo
    branch = workspace.board.config.integration_branch
    tip = repo.branch_tip(branch) or workspace.board.goal.tip
    last_edit = _times_of_human_edits(workspace, tip)
    elsewhere = dict.fromkeys(on_own_branch(workspace, all_documents), "HEAD")
    elsewhere |= dict.fromkeys(review_folder.edited(workspace), review_folder.folder(workspace))
    found = {}
    for plan in plans:
        paths = documents_of[plan.id]
        # Agents may share a document too, so a difference counts only where a person's commit came after the plan.
        on_branch = {path for path in paths if last_edit.get(path, 0) > plan.since}
        if on_branch:
            on_branch &= set(repo.changed(plan.merge_commit or tip, tip))
        places = dict.fromkeys(on_branch, branch) | elsewhere
        edits = {path: places[path] for path in paths if path in places}
        if edits:
            found[plan.id] = edits
    return found


def _times_of_human_edits(workspace: Workspace, tip: str) -> dict[str, float]:
    """When a person last changed each path on the integration branch. A move that is not recorded yet is now."""
    board = workspace.board
    times: dict[str, float] = {}
    for event in board.events(events.HumanCommit):
        move = event.read(events.HumanCommit)
        times |= dict.fromkeys(workspace.repo.changed(move.previous, move.commit), event.time)
    return times | dict.fromkeys(workspace.repo.changed(board.goal.tip, tip), time.time())


def on_own_branch(workspace: Workspace, paths: Collection[str]) -> dict[str, str]:
    """Those of these documents that the person's own branch has changed, each with the id of its content."""
    repo = workspace.repo
    tip = workspace.board.goal.tip
    head = repo.resolve("HEAD")
    if not head or head == repo.branch_tip(workspace.board.config.integration_branch):
        return {}
    fork = repo.merge_base(head, tip) or head
    changed = set(repo.changed(fork, head)) & set(paths)
    if not changed:
        return {}
    theirs = repo.files(head)
    ours = repo.files(tip)
    found = {}
    for path in changed:
        blob = theirs.get(path)
        if blob is None or blob == ours.get(path):
            continue
        # A version that the branch has had is no new edit, even after a planner has revised it.
        was_on_branch = repo.git("log", "-1", f"--find-object={blob}", f"{fork}..{tip}", "--")
        if not was_on_branch:
            found[path] = blob
    return found


def require_unedited(edits: Edits) -> None:
    if edits:
        lines = [f"  {plan}: {path}, in {place}" for plan, places in edits.items() for path, place in places.items()]
        raise Refusal(
            "A plan differs from the version that was approved, so its tasks would not match it:\n" + "\n".join(lines),
            remedy=lambda liza: (
                f"`{liza} replan {next(iter(edits))}` has it planned again from your edit. Or undo the edit."
            ),
            code="illegal_transition",
            details={"edited": edits},
        )


def require_committed(workspace: Workspace, plan: Task) -> None:
    """An edit that is loose in the person's own checkout would be missed."""
    repo, tip = workspace.repo, workspace.board.goal.tip
    for path in sorted(_documents_and_inputs(workspace, plan)):
        if (repo.root / path).is_file() and not (repo.root / path).is_symlink():
            known = (repo.files(commit).get(path) for commit in ("HEAD", tip))
            if repo.git("hash-object", "--", path) not in known:
                raise Refusal(
                    f"Your edit of {path} is not committed, so the planner would not see it.",
                    remedy=f"git add '{path}' && git commit -m 'Amend the plan', then replan again.",
                )


def amended(workspace: Workspace, plan: Task, tip: str) -> str:
    """The tip with the person's edits on it: all those in the review folder, and this plan's from their branch."""
    commit = _with_review_folder(workspace, plan, tip)
    return _with_own_branch(workspace, plan, tip, commit)


def _with_review_folder(workspace: Workspace, plan: Task, tip: str) -> str:
    repo = workspace.repo
    edits = review_folder.snapshot(workspace, tip)
    if not edits:
        return tip
    merge = repo.merge(tip, edits, f"Merge the edits to the plan of {plan.id}\n")
    if merge.commit is None:
        folder = review_folder.folder(workspace)
        raise Refusal(
            f"Your edits in {folder} conflict with the branch in: {', '.join(merge.conflicts)}",
            remedy=f"they are kept as commit {edits:.12}. Make them again in {folder}, and replan.",
        )
    if repo.tree(merge.commit) == repo.tree(tip):
        return tip
    if repo.contains(edits, tip):
        return edits
    return merge.commit


def _with_own_branch(workspace: Workspace, plan: Task, tip: str, commit: str) -> str:
    repo = workspace.repo
    own = on_own_branch(workspace, _documents_and_inputs(workspace, plan))
    if not own:
        return commit
    content = repo.files(commit)
    edited_twice = [path for path in repo.changed(tip, commit) if path in own and own[path] != content.get(path)]
    if edited_twice:
        raise Refusal(
            f"{', '.join(edited_twice)} has one edit in {review_folder.folder(workspace)} and another on your branch.",
            remedy="make the two the same, or undo one, and replan again.",
        )
    tree = repo.tree_with(commit, own, source="HEAD")
    if tree == repo.tree(commit):
        return commit
    parents = [commit]
    fork = repo.merge_base("HEAD", tip) or tip
    # If their branch has nothing else, this is a merge of it, and saying so spares them a conflict later.
    if set(repo.changed(fork, "HEAD")) == own.keys():
        parents.append("HEAD")
    return repo.commit(tree, parents, f"Amend the plan of {plan.id} by hand\n")
