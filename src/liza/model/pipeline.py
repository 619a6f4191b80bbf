"""The pipeline file as data. Only that file knows the names of roles, pairs and their states."""

from typing import Literal

from msgspec import Struct, field

from liza.model.config import Config, Count, Seconds
from liza.model.task import Stage, Task
from liza.model.turn import RoleType
from liza.util.refusal import Refusal, unknown

Diversity = Literal["preferred", "required"]


class Part(Struct, frozen=True, omit_defaults=True, rename="kebab"):
    pass


class Timeouts(Part, frozen=True):
    execution: Seconds = 7200
    poll_interval: Seconds | None = None
    max_wait: Seconds | None = None


class Hooks(Part, frozen=True):
    before: tuple[str, ...] = ()
    after: tuple[str, ...] = ()


class Role(Part, frozen=True):
    type: RoleType
    display_name: str = ""
    description: str = ""
    instructions: str = ""  # What good work looks like; built-in roles have theirs in `assets/prompts/roles`.
    max_instances: Count | None = None
    timeouts: Timeouts = Timeouts()
    allowed_operations: tuple[str, ...] = ()
    context_sections: tuple[str, ...] = ()  # The original's prompt blocks; read and not used.
    skills: tuple[str, ...] = ()
    mandatory_docs: tuple[str, ...] = ()
    hooks: Hooks = Hooks()


class Quorum(Part, frozen=True):
    quorum: Count = 1
    provider_diversity: Diversity | None = None


class ReviewPolicy(Quorum, frozen=True):
    significant_change: Quorum | None = None  # The original's overrides by impact; read and not used.
    architecture_impact: Quorum | None = None


class States(Part, frozen=True):
    initial: str
    executing: str
    submitted: str
    reviewing: str
    approved: str
    rejected: str
    partially_approved: str | None = None
    reviewing_2: str | None = None
    clean: str | None = None


class Pair(Part, frozen=True):
    doer: str
    reviewer: str
    states: States
    task_slug: str = ""
    task_type: str = ""
    writes_code: bool | None = None
    starts_when: Literal["work-merged", "sprint-ends"] | None = None  # Code then makes its tasks, not a transition.
    enabled_by: str | None = None  # A setting that must be on for it to start.
    task_description: str = ""  # These two word the tasks that code makes.
    task_done_when: str = ""
    decomposition_root: bool = False
    decomposition_output_ref: Literal["spec_ref", "epic_ref", "arch_ref", "plan_ref"] | None = None
    review_policy: ReviewPolicy = ReviewPolicy()

    @property
    def may_find_nothing(self) -> bool:
        """Its tasks can end with no output."""
        return bool(self.starts_when or self.states.clean)


class Transition(Part, frozen=True):
    name: str
    from_: str = field(name="from")
    to: str
    trigger: Literal["manual", "auto"]
    cardinality: Literal["per-subtask", "one-to-one", "many-to-one"]
    task_slug: str = ""
    when: Literal["scope-decomposition", "coding-allocation"] | None = None

    @property
    def source(self) -> str:
        return self.from_.split(".")[-2]

    @property
    def target(self) -> str:
        return self.to.split(".")[-2]

    @property
    def slug(self) -> str:
        return self.task_slug or self.name


class SubPipeline(Part, frozen=True):
    steps: tuple[str, ...]
    display_name: str = ""
    transitions: tuple[Transition, ...] = ()


class Pipeline(Part, frozen=True):
    roles: dict[str, Role]
    role_pairs: dict[str, Pair]
    sub_pipelines: dict[str, SubPipeline]
    entry_points: dict[str, str]
    pipeline_transitions: tuple[Transition, ...] = ()
    default_pair: str = ""
    small_spec: int = 0  # With at most this many requirements, one planner is enough.

    def role(self, name: str) -> Role:
        if name not in self.roles:
            raise unknown("role", name, self.roles)
        return self.roles[name]

    def pair(self, name: str) -> Pair:
        if name not in self.role_pairs:
            raise unknown("role pair", name, self.role_pairs)
        return self.role_pairs[name]

    def role_of(self, agent: str) -> str:
        role, _, number = agent.rpartition("-")
        if role not in self.roles or not number.isdigit():
            raise Refusal(
                f"'{agent}' is not an agent id.", remedy=f"use ROLE-NUMBER, with one of: {', '.join(self.roles)}."
            )
        return role

    @property
    def orchestrator(self) -> str:
        return next(name for name, role in self.roles.items() if role.type == "orchestrator")

    @property
    def transitions(self) -> list[Transition]:
        inner = [transition for phase in self.sub_pipelines.values() for transition in phase.transitions]
        return [*inner, *self.pipeline_transitions]

    def transition(self, name: str) -> Transition:
        named = {transition.name: transition for transition in self.transitions}
        if name not in named:
            raise unknown("transition", name, named)
        return named[name]

    def leaving(self, pair: str) -> list[Transition]:
        """The transitions that usually fire for this pair's tasks."""
        return [step for step in self.transitions if step.source == pair and step.when != "coding-allocation"]

    def straight_to_coders(self, pair: str) -> list[Transition]:
        """Those that fire instead for a plan that needs no more planning."""
        return [step for step in self.transitions if step.source == pair and step.when == "coding-allocation"]

    def is_scan(self, pair: str) -> bool:
        """Code starts its tasks, and their output is a list of findings."""
        lists_tasks = any(step.cardinality == "per-subtask" for step in self.leaving(pair))
        return lists_tasks and bool(self.pair(pair).starts_when)

    def skips_planning(self, task: Task) -> bool:
        is_asked_for = bool(task.output) and all(entry.coding_allocation for entry in task.output)
        return is_asked_for and bool(self.straight_to_coders(task.role_pair))

    def following(self, task: Task) -> list[Transition]:
        """The transitions that fire for this task."""
        if self.skips_planning(task):
            return self.straight_to_coders(task.role_pair)
        return self.leaving(task.role_pair)

    def status(self, task: Task) -> str:
        return self.state_name(task.role_pair, task.stage)

    def state_name(self, pair: str, stage: Stage) -> str:
        shown = Stage.EXECUTING if stage is Stage.CHECKING else stage
        return getattr(self.role_pairs[pair].states, shown.replace("-", "_"), None) or shown.value

    def slug(self, pair: str) -> str:
        return self.role_pairs[pair].task_slug or pair.removesuffix("-pair")

    def phase(self, pair: str) -> str:
        """The display name of the first sub-pipeline that has this pair."""
        return next((part.display_name or name for name, part in self.sub_pipelines.items() if pair in part.steps), "")

    def entry_pair(self, entry_point: str) -> str:
        if entry_point not in self.entry_points:
            raise unknown("entry point", entry_point, self.entry_points)
        return self.entry_points[entry_point].split(".")[-1]

    def is_small(self, requirements: int) -> bool:
        """A spec in which none were found may be of any size."""
        return 0 < requirements <= self.small_spec

    def least_turns(self, pair: str, seen: frozenset[str] = frozenset()) -> int:
        """From one task of this pair to merged code, with nothing rejected."""
        own = 1 + self.pair(pair).review_policy.quorum
        later = {step.target for step in self.transitions if step.source == pair} - seen - {pair}
        if self.pair(pair).writes_code or self.pair(pair).may_find_nothing or not later:
            return own
        return own + min(self.least_turns(target, seen | {pair}) for target in later)

    def master_of(self, pair: str) -> str | None:
        """The decomposition root that fans out into this pair."""
        sources = (step.source for step in self.transitions if step.target == pair and step.trigger == "auto")
        return next((name for name in sources if self.role_pairs[name].decomposition_root), None)

    def entry_point_of(self, pair: str) -> str | None:
        for name in self.entry_points:
            if pair in (self.entry_pair(name), self.master_of(self.entry_pair(name))):
                return name
        return None

    def started_by(self, moment: str, config: Config) -> list[str]:
        return [
            name
            for name, pair in self.role_pairs.items()
            if pair.starts_when == moment and (pair.enabled_by is None or getattr(config, pair.enabled_by))
        ]

    def seats(self, role: str, config: Config) -> int:
        if self.roles[role].type == "orchestrator":
            return 1
        return self.roles[role].max_instances or config.max_instances
