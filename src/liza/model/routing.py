"""Which CLI and model take a turn."""

from collections.abc import Collection
from typing import get_args

from liza.model.config import Complexity, Config, RoleSettings, Route
from liza.model.pipeline import Pipeline
from liza.model.task import Task
from liza.util.refusal import Refusal

LEVELS: tuple[Complexity, ...] = get_args(Complexity)


def first_choice(pipeline: Pipeline, config: Config, role: str, task: Task | None = None) -> Route:
    kind = pipeline.roles[role].type
    own = config.roles.get(role, RoleSettings())
    cli = own.cli or (config.default_reviewer_cli if kind == "reviewer" else config.default_doer_cli)
    usual = Route(cli or config.default_cli, own.model)
    routed = _by_complexity(config, task) if task and kind == "doer" else None
    if routed is None:
        return usual
    if routed.cli in (None, usual.cli):
        return Route(usual.cli, routed.model or usual.model)
    return Route(routed.cli or usual.cli, routed.model)


def _by_complexity(config: Config, task: Task) -> Route | None:
    """The table's entry for the planner's estimate, one level up for each run of rejections."""
    estimate = LEVELS.index(task.complexity or "medium")
    level = min(estimate + task.review_cycles_total // config.escalate_after_rejections, len(LEVELS) - 1)
    return config.model_routing.get(LEVELS[level])


def choose(
    pipeline: Pipeline, config: Config, role: str, task: Task | None, down: Collection[str], pinned: Route | None = None
) -> Route | None:
    """The route for this turn, or None while no provider that may take it is up."""
    first = first_choice(pipeline, config, role, task)
    if pinned and pinned.cli not in (None, first.cli):
        first = pinned
    elif pinned and pinned.model:
        first = Route(first.cli, pinned.model)
    routes = [first, *map(Route, config.fallback_clis)]
    if task and pipeline.roles[role].type == "reviewer":
        pair = pipeline.role_pairs[task.role_pair]
        diversity = pair.review_policy.provider_diversity
        if diversity and not (pinned and pinned.cli):
            # The doer may have fallen back to the reviewers' own provider.
            others = (config.default_cli, first_choice(pipeline, config, pair.doer).cli)
            spare = map(Route, others if first.cli == task.doer_provider else ())
            routes = sorted([*routes, *spare], key=lambda route: route.cli == task.doer_provider)
        if diversity == "required":
            routes = [route for route in routes if route.cli != task.doer_provider]
    return next((route for route in routes if route.cli and route.cli not in down), None)


def require_diversity(pipeline: Pipeline, config: Config) -> None:
    for name, pair in pipeline.role_pairs.items():
        doer = first_choice(pipeline, config, pair.doer).cli
        reviewers = {first_choice(pipeline, config, pair.reviewer).cli, config.default_cli, *config.fallback_clis}
        if pair.review_policy.provider_diversity == "required" and not reviewers - {doer, None}:
            raise Refusal(
                f"{name} requires a reviewer on another provider than its doer, and only {doer} is configured.",
                remedy="name a second one with --default-reviewer-cli, or make provider-diversity `preferred`.",
            )


def clis_in_use(pipeline: Pipeline, config: Config) -> list[str]:
    routes = [*(first_choice(pipeline, config, role) for role in pipeline.roles), *config.model_routing.values()]
    return list(dict.fromkeys([*(route.cli for route in routes if route.cli), *config.fallback_clis]))
