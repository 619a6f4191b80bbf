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
    elsewhere |= dict.fromkeys(reading_copy.edited(workspace), reading_copy.folder(workspace))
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
    commit = _with_reading_copy(workspace, plan, tip)
    return _with_own_branch(workspace, plan, tip, commit)


def _with_reading_copy(workspace: Workspace, plan: Task, tip: str) -> str:
    repo = workspace.repo
    edits = reading_copy.snapshot(workspace, tip)
    if not edits:
        return tip
    merge = repo.merge(tip, edits, f"Merge the edits to the plan of {plan.id}\n")
    if merge.commit is None:
        folder = reading_copy.folder(workspace)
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
            f"{', '.join(edited_twice)} has one edit in {reading_copy.folder(workspace)} and another on your branch.",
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


def choose(workspace: Workspace, task_id: str | None) -> Task:
    """The plan that `replan` means."""
    plans = {plan.id: plan for plan in waiting(workspace)}
    if task_id in plans:
        return plans[task_id]
    if task_id is None and plans:
        fitting = list(edited(workspace) or plans)
        if len(fitting) > 1:
            raise Refusal(f"Several plans fit: {', '.join(fitting)}.", remedy=f"name one: liza replan {fitting[0]}")
        return plans[fitting[0]]
    problem = "No plan waits."
    if task_id:
        children = workspace.board.children(task_id)
        if children:
            raise Refusal(
                f"Tasks have already been made from {task_id}, such as {children[0].id}.",
                remedy="change those with `liza supersede-task` or `liza cancel-task`.",
                code="illegal_transition",
            )
        problem = f"{workspace.board.task(task_id).id} is not a plan that waits for approval."
    remedy = f"name one of: {', '.join(plans)}." if plans else "replan once a plan has merged; see `liza status`."
    raise Refusal(problem, remedy=remedy, code="illegal_transition")


def replan(workspace: Workspace, task_id: str, by: str, reason: str, edits: Sequence[str]) -> Task:
    """Void a plan's output, and put a task in its place that starts from the documents as they now are."""
    board = workspace.board
    with board.transaction():
        plan = choose(workspace, task_id)
        sprint = board.sprint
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
        description = plan.description
        answers = (*plan.answers, " ".join(notes))
        if reason:
            description += f"\n\n{reason}"
            answers += (f"{by}: {reason}",)
        first_id = plan.id.partition("-replan-")[0]
        fresh = Task(
            id=graph.numbered_id(f"{first_id}-replan", board.is_taken),
            description=description,
            answers=answers,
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
    edits = edited(workspace)
    with board.transaction():
        task = board.task(task_id)
        step = workspace.pipeline.transition(name)
        groups = [sources for ready_step, sources in transitions.ready(workspace) if ready_step == step]
        own_group = next((sources for sources in groups if task in sources), None)
        if own_group is None:
            raise _not_due(workspace, task, name)
        needed = {other for source in own_group for other in source.depends_on}
        others = [source for sources in groups if sources is not own_group for source in sources]
        for other in others:
            if other.id in needed:
                raise Refusal(
                    f"{task_id} builds on {other.id}, whose tasks do not exist yet.",
                    remedy=f"first `liza proceed {other.id} {name}`.",
                    code="illegal_transition",
                )
        require_unedited({source.id: edits[source.id] for source in own_group if source.id in edits})
        return transitions.fire(workspace, (step, own_group), by)


def _not_due(workspace: Workspace, task: Task, name: str) -> Refusal:
    own = [step.name for step in workspace.pipeline.following(task)]
    if name not in own:
        message = f"{name} does not start from {task.role_pair}."
        remedy = f"use {' or '.join(own) or 'another task'}."
    elif name in task.transitions_executed:
        message = f"{name} has already made the tasks of {task.id}."
        remedy = "`liza get tasks` lists them."
    elif task.superseded_by:
        message = f"{task.id} was replaced."
        remedy = f"use {', '.join(task.superseded_by)} once it has merged."
    elif name in task.transitions_due:
        message = f"{name} takes {task.id} together with its siblings."
        remedy = "wait until all of them have merged."
    else:
        message = f"{task.id} is {workspace.pipeline.status(task)}."
        remedy = "proceed only from a merged plan."
    return Refusal(message, remedy=remedy, code="illegal_transition")
