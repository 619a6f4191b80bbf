"""What a person can do with one plan that waits for them: have it made again, or let it go on alone."""

import time
from collections.abc import Sequence

from msgspec.structs import replace

from liza.board import events
from liza.model import graph
from liza.model.goal import Progress, Sprint, Trigger
from liza.model.task import LIVE, Task
from liza.operations.goal import plan_edits
from liza.operations.task import tasks, transitions
from liza.operations.workspace import Workspace
from liza.util.refusal import Refusal


def choose(workspace: Workspace, task_id: str | None) -> Task:
    """The plan that `replan` means."""
    plans = {plan.id: plan for plan in plan_edits.waiting(workspace)}
    if task_id in plans:
        return plans[task_id]
    liza = workspace.paths.liza
    if task_id is None and plans:
        fitting = list(plan_edits.edited(workspace) or plans)
        if len(fitting) > 1:
            raise Refusal(f"Several plans fit: {', '.join(fitting)}.", remedy=f"name one: {liza} replan {fitting[0]}")
        return plans[fitting[0]]
    problem = "No plan waits."
    if task_id:
        children = workspace.board.children(task_id)
        if children:
            raise Refusal(
                f"Tasks have already been made from {task_id}, such as {children[0].id}.",
                remedy=f"change those with `{liza} supersede-task` or `{liza} cancel-task`.",
                code="illegal_transition",
            )
        problem = f"{workspace.board.task(task_id).id} is not a plan that waits for approval."
    remedy = f"name one of: {', '.join(plans)}." if plans else f"replan once a plan has merged; see `{liza} status`."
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
                tasks.replace_dependency(board, by, dependent, plan.id, [fresh.id], f"{plan.id} is planned again")
    return fresh


_INHERITED = (
    *("role_pair", "done_when", "scope", "spec_ref", "epic_ref", "arch_ref", "plan_ref"),
    *("validation", "complexity", "priority", "depends_on", "parent_tasks", "title", "criteria", "covers"),
)


def proceed(workspace: Workspace, task_id: str, name: str, by: str) -> list[Task]:
    """Make the next tasks from one plan, without waiting for the others."""
    board = workspace.board
    edits = plan_edits.edited(workspace)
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
                    remedy=f"first `{workspace.paths.liza} proceed {other.id} {name}`.",
                    code="illegal_transition",
                )
        plan_edits.require_unedited({source.id: edits[source.id] for source in own_group if source.id in edits})
        return transitions.fire(workspace, (step, own_group), by)


def _not_due(workspace: Workspace, task: Task, name: str) -> Refusal:
    own = [step.name for step in workspace.pipeline.following(task)]
    if name not in own:
        message = f"{name} does not start from {task.role_pair}."
        remedy = f"use {' or '.join(own) or 'another task'}."
    elif name in task.transitions_executed:
        message = f"{name} has already made the tasks of {task.id}."
        remedy = f"`{workspace.paths.liza} get tasks` lists them."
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
