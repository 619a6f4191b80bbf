"""Briefing a turn: its prompt, with what does not change first so that providers can cache it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial

import jinja2

from liza import assets
from liza.agents.spec import TurnSpec
from liza.board import events
from liza.checkouts.role_hooks import RoleHooks
from liza.execution.masking import Mask
from liza.landing.commit_messages import CommitMessages
from liza.model import evidence, review, scans
from liza.model.anomaly import Discovery
from liza.model.config import RoleSettings
from liza.model.task import Stage, Task
from liza.model.turn import Turn
from liza.operations.agent import orchestration
from liza.operations.health import known_issues
from liza.operations.workspace import Workspace
from liza.reports import known_issues as known_issues_report
from liza.reports import requirements, review_evidence, scan_evidence
from liza.supervisor import contract, repro_files
from liza.supervisor.setup_ahead import needs_setup
from liza.util import files
from liza.util.text import fenced, one_line

MAX_BYTES = 24_000  # With the contract. Only what must never be cut can take a prompt past this.
_SHARES = (2, 1, 0.5, 0.2, 0)  # Of each part's own limit, tried in turn.
_RELATED = 200
_LESSONS = "LESSONS.md"


class _CompiledTemplates(jinja2.FileSystemBytecodeCache):
    def dump_bytecode(self, bucket: jinja2.bccache.Bucket) -> None:
        with suppress(OSError):  # Each process then compiles them anew.
            super().dump_bytecode(bucket)


@cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(assets.path("prompts")),
        bytecode_cache=_CompiledTemplates(str(assets.compiled())),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.filters["one_line"] = one_line
    environment.filters["as_checks"] = review_evidence.checks
    environment.filters["fenced"] = fenced
    return environment


class _Overflow:
    """Cuts long text in the prompt, and keeps the whole of it in a file that the prompt names."""

    def __init__(self, share: float) -> None:
        self._share = share
        self.files: dict[str, str] = {}

    def __call__(self, text: str, name: str, limit: int) -> str:
        data, limit = text.strip().encode(), max(100, int(limit * self._share))
        if len(data) <= limit:
            return text.strip()
        self.files[f"{name}.md"] = text
        start = _with_fence_closed(data[:limit].decode(errors="ignore"))
        return f"{start}\n[Cut here. Read all of it in $LIZA_FILES/{name}.md]"


def _with_fence_closed(text: str) -> str:
    """A cut inside a block of code would make code of the rest of the prompt."""
    opened = ""
    for fence in re.findall(r"^`{3,}", text, re.MULTILINE):
        if not opened:
            opened = fence
        elif len(fence) >= len(opened):
            opened = ""
    return f"{text}\n{opened}" if opened else text


def build_turn_spec(workspace: Workspace, turn: Turn, *, log: bool = True) -> TurnSpec:
    board, pipeline = workspace.board, workspace.pipeline
    config, goal, role = board.config, board.goal, pipeline.role(turn.role)
    task = board.task(turn.task) if turn.task else None
    system = contract.for_turn(workspace.root, turn.type)
    has_hooks = bool(role.hooks.before or role.hooks.after)  # They may run the project's tools.
    is_set_up = has_hooks or bool(task and needs_setup(pipeline.pair(task.role_pair)))
    rows = requirements.table(board)
    context = {
        "turn": turn,
        "role": role,
        "guidance": role.instructions or _guidance(turn.role),
        "goal": goal,
        "pipeline": pipeline,
        "branch": config.integration_branch,
        "commands": workspace.checkouts.commands(config, goal.tip),
        "is_set_up": is_set_up,
        "quick_test": config.quick_test_cmd,
        "checks": config.checks,
        "tries_faults": config.proof != "off",
        "protected": config.protected,
        "requirements": rows,
        "requirements_table": requirements.as_markdown(rows),
        "lessons": _lessons(workspace, goal.tip),
        **(_about_task(workspace, task) if task else _about_goal(workspace, turn)),
    }
    for fit in map(_Overflow, _SHARES):
        prompt = templates().get_template(f"{turn.type}.md").render(context, fit=fit)
        if len(f"{system}\n\n{prompt}".encode()) <= MAX_BYTES:
            break
    attachments = fit.files | repro_files.as_attachments(task.objections if task else ())
    mask = Mask(workspace.root)
    spec = TurnSpec(
        id=turn.id,
        agent=turn.agent,
        role=turn.role,
        task=turn.task,
        tip=goal.tip,
        commit=None if turn.type == "doer" else turn.commit,
        catch_up=bool(task and task.catch_up),
        needs_setup=is_set_up,
        cli=turn.provider,
        model=turn.model,
        session=turn.session,
        contract=system,
        project_notes=contract.project_notes(workspace.root),
        prompt=mask.keeping_names(prompt),
        attachments={name: mask.keeping_names(text) for name, text in attachments.items()},
        before=RoleHooks.of(turn, role.hooks.before),
        after=RoleHooks.of(turn, () if task else role.hooks.after),
        timeout=config.roles.get(turn.role, RoleSettings()).timeout or role.timeouts.execution,
        config=config,
        liza=workspace.paths.liza,
        log=log,
    )
    if log:
        files.replace(workspace.state / "agent-prompts" / f"{turn.id}.md", f"{spec.contract}\n\n{spec.prompt}")
    return spec


def _guidance(role: str) -> str:
    path = assets.path("prompts", "roles", f"{role}.md")
    return path.read_text(encoding="utf-8").strip() if path.exists() else ""


def _lessons(workspace: Workspace, tip: str) -> str:
    """From the integration branch, so that only reviewed lessons reach a prompt."""
    return (_LESSONS in workspace.checkouts.files(tip) and workspace.repo.read(tip, _LESSONS)) or ""


def _about_task(workspace: Workspace, task: Task) -> dict[str, object]:
    board, pipeline = workspace.board, workspace.pipeline
    parents = [board.task(name) for name in task.parent_tasks[:_RELATED]]
    siblings = board.children(task.parent_tasks[0]) if task.parent_tasks else []
    earlier = (task.id, *task.supersedes, *task.depends_on, *task.parent_tasks)
    cited = {reference.partition("#")[0] for reference in task.references}
    pair, is_scan = pipeline.pair(task.role_pair), pipeline.is_scan(task.role_pair)
    feeds = [step for step in pipeline.leaving(task.role_pair) if step.cardinality == "per-subtask"]
    issues = known_issues.listed(board) if is_scan else known_issues.concerning(board, task)
    return {
        "task": task,
        "pair": pair,
        "feeds": feeds,
        "is_scan": is_scan,
        "needs_a_fix": scans.needs_a_fix,
        "commands_of_findings": [command for entry in task.output if is_scan for command in entry.validation],
        "fixes_a_finding": any(pipeline.is_scan(parent.role_pair) for parent in parents),
        "is_first_plan": bool(feeds) and not (pair.starts_when or pair.writes_code or task.parent_tasks),
        "may_skip_planning": bool(pipeline.straight_to_coders(task.role_pair)),
        "skips_planning": pipeline.skips_planning(task),
        "known_issues": _as_list(issues),
        "suite_result": cache(partial(scan_evidence.suite_result, board)),
        "earlier_scans": cache(partial(scan_evidence.earlier_scans, board, pipeline, task)),
        "decisions_of_other_tasks": cache(partial(scan_evidence.decisions, board)),
        "commit_style": CommitMessages(workspace).advice,
        "inputs": [path for parent in parents for path in parent.evidence.changed if path not in cited],
        "siblings": [other for other in siblings if other.id != task.id][:_RELATED],
        "predecessors": [board.task(name) for name in list(dict.fromkeys(earlier))[:_RELATED]],
        "change": cache(partial(_change, workspace, task)),
        "proofs": review_evidence.proofs(task.evidence),
        "repro_details": review_evidence.repro_details,
        "since_review": partial(_since_review, workspace, task),
        "grounds": partial(_rejection_reason, workspace, task),
        "objections": review.open_objections(task.objections),
        "refusal": evidence.describe(evidence.blocking(task.evidence.findings)),
    }


def _as_list(issues: Sequence[Discovery]) -> str:
    return "\n".join(f"- {known_issues_report.describe(found)}" for found in issues)


def _rejection_reason(workspace: Workspace, task: Task) -> str:
    """What the last rejection said besides its objections."""
    rejections = [event for event in workspace.board.history(task.id) if event.is_a(events.Rejected)]
    if not rejections:
        return ""
    last = rejections[-1].read(events.Rejected)
    raised = "; ".join(task.objections[number - 1].text for number in last.objections)
    return "" if last.reason == raised else last.reason


def _change(workspace: Workspace, task: Task) -> str:
    """After a rejection the prompt has what changed since, so the whole diff is left out."""
    assert task.base_commit and task.review_commit
    return review_evidence.change(
        workspace.repo, task.base_commit, task.review_commit, with_diff=not task.rejected_commit
    )


def _since_review(workspace: Workspace, task: Task) -> str:
    """The diff from the rejected commit, without the files that only a merge of the integration branch changed."""
    repo, before, now = workspace.repo, task.rejected_commit, task.review_commit
    if not (before and now and repo.resolve(before)):
        return ""
    own = {*task.evidence.changed, *repo.changed(repo.merge_base(before, task.base_commit or now) or before, before)}
    paths = [f":(literal){path}" for path in own] if len(own) <= _RELATED else []
    return repo.diff(before, now, "--", *paths)


def _about_goal(workspace: Workspace, turn: Turn) -> dict[str, object]:
    causes = orchestration.causes(workspace)
    return {
        "causes": [causes[key] for key in turn.causes if key in causes and key != orchestration.PLAN],
        "known_issues": _as_list(known_issues.listed(workspace.board)),
        "planning": orchestration.PLAN in turn.causes,
        "blocked": bool(workspace.board.any_task([Stage.BLOCKED])),
    }
