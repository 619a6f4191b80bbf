"""Plans that wait for a person: noticing that one was edited, and having it made again."""

import time
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from liza.board import events
from liza.model import graph
from liza.model.goal import Progress, Sprint, Trigger
from liza.model.task import DELIVERED, LIVE, Task
from liza.operations.goal import reading_copy
from liza.operations.task import tasks, transitions
from liza.operations.workspace import Workspace
from liza.util.refusal import Refusal


def waiting(workspace: Workspace) -> list[Task]:
    """Merged tasks from which a person's word will make the next ones."""
    manual = {step.name for step in workspace.pipeline.transitions if step.trigger == "manual"}
    return [task for task in workspace.board.with_transitions_due() if manual & set(task.transitions_due)]


def documents(workspace: Workspace, plan: Task) -> list[str]:
    """What it or the plan that it redoes wrote, and what its output cites beyond the documents that it was given."""
    redone = (task for task in map(workspace.board.task, plan.supersedes) if task.stage in DELIVERED)
    written = [*plan.evidence.changed, *(path for task in redone for path in documents(workspace, task))]
    cited = (ref for entry in plan.output for ref in entry.references)
    return list(dict.fromkeys([*written, *sorted(_paths(list(cited)) - _paths(plan.references))]))


def _documents_and_inputs(workspace: Workspace, plan: Task) -> set[str]:
    return {*documents(workspace, plan), *_paths(plan.references)}


def _paths(references: Sequence[str]) -> set[str]:
    return {reference.partition("#")[0] for reference in references if reference}


def edited(workspace: Workspace) -> dict[str, dict[str, str]]:
    """For each waiting plan that a person has changed since its approval: each document, and where."""
    if not (plans := [(plan, paths) for plan in waiting(workspace) if (paths := documents(workspace, plan))]):
        return {}
    board, repo = workspace.board, workspace.repo
    name, known = board.config.integration_branch, board.goal.tip
    tip = repo.branch_tip(name) or known
    # Agents may share a document too, so a difference counts only where a person's commit came after the plan.
    commits = [(event.time, event.read(events.HumanCommit)) for event in board.events(events.HumanCommit)]
    moves = [(when, commit.previous, commit.commit) for when, commit in commits]
    touched = {path: when for when, old, new in [*moves, (time.time(), known, tip)] for path in repo.changed(old, new)}
    elsewhere = dict.fromkeys(on_own_branch(workspace, {path for _, paths in plans for path in paths}), "HEAD")
    elsewhere |= dict.fromkeys(reading_copy.edited(workspace), reading_copy.folder(workspace))
    found = {}
    for plan, paths in plans:
        suspects = {path for path in paths if touched.get(path, 0) > plan.since}
        differing = suspects and suspects & set(repo.changed(plan.merge_commit or tip, tip))
        places = dict.fromkeys(differing, name) | elsewhere
        if edits := {path: places[path] for path in paths if path in places}:
            found[plan.id] = edits
    return found


def on_own_branch(workspace: Workspace, paths: Collection[str]) -> dict[str, str]:
    """Those of these documents that the person's own branch has changed, each with the id of its content."""
    board, repo = workspace.board, workspace.repo
    tip, head = board.goal.tip, repo.resolve("HEAD")
    if not head or head == repo.branch_tip(board.config.integration_branch):
        return {}
    fork = repo.merge_base(head, tip) or head
    if not (changed := set(repo.changed(fork, head)) & set(paths)):
        return {}
    theirs, ours = repo.files(head), repo.files(tip)
    new = {path: theirs[path] for path in changed if path in theirs and theirs[path] != ours.get(path)}
    # A version that the branch has had is old news, even after a planner has revised it.
    return {
        path: blob
        for path, blob in new.items()
        if not repo.git("log", "-1", f"--find-object={blob}", f"{fork}..{tip}", "--")
    }


def require_unedited(workspace: Workspace, only: Collection[str] = ()) -> None:
    edits = {plan: places for plan, places in edited(workspace).items() if not only or plan in only}
    if edits:
        lines = [f"  {plan}: {path}, in {place}" for plan, places in edits.items() for path, place in places.items()]
        raise Refusal(
            "A plan differs from the version that was approved, so its tasks would not match it:\n" + "\n".join(lines),
            remedy=f"`liza replan {next(iter(edits))}` has it planned again from your edit. Or undo the edit.",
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
    """The tip with the person's edits on it: all those in the reading copy, and this plan's from their branch."""
    repo, commit = workspace.repo, tip
    if edits := reading_copy.snapshot(workspace, tip):
        merge = repo.merge(tip, edits, f"Merge the edits to the plan of {plan.id}\n")
        if merge.commit is None:
            folder = reading_copy.folder(workspace)
            raise Refusal(
                f"Your edits in {folder} conflict with the branch in: {', '.join(merge.conflicts)}",
                remedy=f"they are kept as commit {edits:.12}. Make them again in {folder}, and replan.",
            )
        if repo.tree(merge.commit) != repo.tree(tip):
            commit = edits if repo.contains(edits, tip) else merge.commit
    if own := on_own_branch(workspace, _documents_and_inputs(workspace, plan)):
        if twice := [
            path for path in repo.changed(tip, commit) if own.get(path) not in (None, repo.files(commit).get(path))
        ]:
            raise Refusal(
                f"{', '.join(twice)} has one edit in {reading_copy.folder(workspace)} and another on your branch.",
                remedy="make the two the same, or undo one, and replan again.",
            )
        if (tree := repo.tree_with(commit, own, source="HEAD")) != repo.tree(commit):
            # If their branch has nothing else, this is a merge of it, and saying so spares them a conflict later.
            whole = set(repo.changed(repo.merge_base("HEAD", tip) or tip, "HEAD")) == own.keys()
            commit = repo.commit(tree, [commit, *["HEAD"] * whole], f"Amend the plan of {plan.id} by hand\n")
    return commit


def choose(workspace: Workspace, task_id: str | None) -> Task:
    """The plan that `replan` means."""
    plans = {plan.id: plan for plan in waiting(workspace)}
    if task_id is None and len(fitting := list(edited(workspace) or plans)) == 1:
        return plans[fitting[0]]
    if task_id is None and plans:
        raise Refusal(f"Several plans fit: {', '.join(fitting)}.", remedy=f"name one: liza replan {fitting[0]}")
    if task_id in plans:
        return plans[task_id]
    if task_id and (children := workspace.board.children(task_id)):
        raise Refusal(
            f"Tasks have already been made from {task_id}, such as {children[0].id}.",
            remedy="change those with `liza supersede-task` or `liza cancel-task`.",
            code="illegal_transition",
        )
    raise Refusal(
        f"{workspace.board.task(task_id).id} is not a plan that waits for approval." if task_id else "No plan waits.",
        remedy=f"name one of: {', '.join(plans)}." if plans else "replan once a plan has merged; see `liza status`.",
        code="illegal_transition",
    )


def replan(workspace: Workspace, task_id: str, by: str, reason: str, edits: Sequence[str]) -> Task:
    """Void a plan's output, and put a task in its place that starts from the documents as they now are."""
    board = workspace.board
    with board.transaction():
        plan, sprint = choose(workspace, task_id), board.sprint
        if sprint.status is not Progress.IN_PROGRESS and sprint.trigger is not Trigger.CIRCUIT_BREAKER:
            board.set(Sprint(sprint.number, sprint.started))
            board.log(events.SprintResumed(sprint=sprint.number), by)
        notes = [f"A human sent back the plan of {plan.id}. Revise it; `liza get tasks {plan.id}` has its old output."]
        decisions = plan.decisions
        if edits:
            decisions += (f"The human's edit of {', '.join(edits)} stands.",)
            notes.append(
                f"They edited {', '.join(edits)} (`git diff {plan.merge_commit:.12} {board.goal.tip:.12}`)."
                " Their edit is a decision: keep it, and make the output match it."
            )
        fresh = Task(
            id=graph.numbered_id(f"{plan.id.partition('-replan-')[0]}-replan", board.is_taken),
            description="\n\n".join(filter(None, [plan.description, reason])),
            answers=(*plan.answers, " ".join(notes), *filter(None, [reason and f"{by}: {reason}"])),
            decisions=decisions,
            supersedes=(plan.id,),
            created=time.time(),
            **{field: getattr(plan, field) for field in _INHERITED},
        )
        [fresh] = tasks.insert(board, [fresh], by)
        voided = replace(plan, output=(), transitions_due=(), superseded_by=(fresh.id,), rescope_reason=reason)
        board.save(voided, events.Replanned(reason=reason, superseded_by=[fresh.id], voided_output=plan.output), by)
        for dependent in board.dependents(plan.id):
            if dependent.stage in LIVE or dependent.transitions_due:
                tasks.rewire(board, by, dependent, plan.id, [fresh.id], f"{plan.id} is planned again")
    return fresh


_INHERITED = (
    *("role_pair", "done_when", "scope", "spec_ref", "epic_ref", "arch_ref", "plan_ref"),
    *("validation", "complexity", "priority", "depends_on", "parent_tasks", "title", "criteria", "covers"),
)


def proceed(workspace: Workspace, task_id: str, name: str, by: str) -> list[Task]:
    """Make the next tasks from one plan, without waiting for the others."""
    board = workspace.board
    with board.transaction():
        task, step = board.task(task_id), workspace.pipeline.transition(name)
        dues = list(transitions.ready(workspace))
        due = next((due for due in dues if due[0] == step and task in due[1]), None)
        if due is None:
            raise _not_due(workspace, task, name)
        needed = {other for source in due[1] for other in source.depends_on}
        earlier = (source for other in dues if other is not due and other[0] == step for source in other[1])
        if first := next((source.id for source in earlier if source.id in needed), None):
            raise Refusal(
                f"{task_id} builds on {first}, whose tasks do not exist yet.",
                remedy=f"first `liza proceed {first} {name}`.",
                code="illegal_transition",
            )
        require_unedited(workspace, only=[source.id for source in due[1]])
        return transitions.fire(workspace, due, by)


def _not_due(workspace: Workspace, task: Task, name: str) -> Refusal:
    own = [step.name for step in workspace.pipeline.following(task)]
    if name not in own:
        message, remedy = f"{name} does not start from {task.role_pair}.", f"use {' or '.join(own) or 'another task'}."
    elif name in task.transitions_executed:
        message, remedy = f"{name} has already made the tasks of {task.id}.", "`liza get tasks` lists them."
    elif task.superseded_by:
        message, remedy = f"{task.id} was replaced.", f"use {', '.join(task.superseded_by)} once it has merged."
    elif name in task.transitions_due:
        message, remedy = f"{name} takes {task.id} together with its siblings.", "wait until all of them have merged."
    else:
        message, remedy = f"{task.id} is {workspace.pipeline.status(task)}.", "proceed only from a merged plan."
    return Refusal(message, remedy=remedy, code="illegal_transition")
