"""Loading a pipeline file and checking that its parts fit together."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import astuple, replace

from liza import assets
from liza.model import graph
from liza.model.config import KEYS, Config
from liza.model.pipeline import Pair, Pipeline, Transition
from liza.model.task import Stage
from liza.util import documents
from liza.util.documents import InvalidValue, Place
from liza.util.refusal import suggestion

_IMPLICIT = ("task_type", "writes_code", "starts_when", "enabled_by", "task_description", "task_done_when")


_Problem = tuple[Place, str]


class _File(Struct):
    pipeline: Pipeline


def built_in() -> bytes:
    return assets.path("pipeline.yaml").read_bytes()


def load(data: bytes, source: str) -> Pipeline:
    tree = documents.load(data, source)
    pipeline = documents.convert(tree, _File, source).pipeline
    if data != built_in():
        defaults = documents.read(built_in(), _File, "the built-in pipeline").pipeline
        pipeline = _with_defaults(pipeline, defaults)
    for place, problem in _problems(pipeline):
        raise documents.error_with_line(tree, InvalidValue(("pipeline", *place), problem), source)
    for path in sorted(assets.path("optional-pairs").glob("*.yaml")):
        pipeline = _with_optional_pair(pipeline, path)
    return pipeline


def _with_optional_pair(pipeline: Pipeline, path: Path) -> Pipeline:
    """Add a pair that waits for a setting, which can then be turned at any time. The pipeline's own names win."""
    coding = next((name for name, pair in pipeline.role_pairs.items() if pair.writes_code), pipeline.default_pair)
    text = path.read_text(encoding="utf-8").replace("$coding_pair", coding)
    extra = documents.read(text.encode(), Pipeline, path.name)
    merged = replace(
        pipeline,
        roles=pipeline.roles | extra.roles | pipeline.roles,
        role_pairs=pipeline.role_pairs | extra.role_pairs,
        sub_pipelines=pipeline.sub_pipelines | extra.sub_pipelines,
    )
    has_the_pair = extra.role_pairs.keys() & pipeline.role_pairs
    has_the_phase = extra.sub_pipelines.keys() & pipeline.sub_pipelines
    if has_the_pair or has_the_phase or any(_problems(merged)):
        return pipeline
    return merged


def _with_defaults(pipeline: Pipeline, defaults: Pipeline) -> Pipeline:
    """Fill what the original's format leaves implicit from the built-in parts of the same name."""
    pairs = dict(pipeline.role_pairs)
    for name in pairs.keys() & defaults.role_pairs.keys():
        unset = [key for key in _IMPLICIT if getattr(pairs[name], key) in (None, "")]
        pairs[name] = replace(pairs[name], **{key: getattr(defaults.role_pairs[name], key) for key in unset})
    coders = {pair.doer for pair in defaults.role_pairs.values() if pair.writes_code}
    for name, own in pairs.items():  # Or renaming a pair would take its code past the gates for code.
        if own.writes_code is None and own.doer in coders:
            pairs[name] = replace(own, writes_code=True)
    coding_pairs = [name for name, pair in pairs.items() if pair.writes_code]
    entry_points = dict(pipeline.entry_points)
    for name, target in defaults.entry_points.items():
        if defaults.entry_pair(name) in coding_pairs and _has_step(pipeline, target):
            entry_points.setdefault(name, target)
    candidates = [name for name in (defaults.default_pair, *coding_pairs, *pairs) if name in pairs]
    default_pair = pipeline.default_pair or next(iter(candidates), "")
    return replace(pipeline, role_pairs=pairs, entry_points=entry_points, default_pair=default_pair)


def _has_step(pipeline: Pipeline, target: str) -> bool:
    phase, _, pair = target.partition(".")
    return phase in pipeline.sub_pipelines and pair in pipeline.sub_pipelines[phase].steps


def _problems(pipeline: Pipeline) -> Iterator[_Problem]:
    orchestrators = [role for role in pipeline.roles.values() if role.type == "orchestrator"]
    if len(orchestrators) != 1:
        yield ("roles",), "exactly one role must have the type orchestrator."
    taken = {stage.value for stage in Stage if stage.value.isupper()}
    for name, pair in pipeline.role_pairs.items():
        for key, problem in _pair_problems(pipeline, pair, taken):
            yield ("role-pairs", name, key), problem
    for name, phase in pipeline.sub_pipelines.items():
        for index, step in enumerate(phase.steps):
            if step not in pipeline.role_pairs:
                yield ("sub-pipelines", name, "steps", index), _no_such("role pair", step, pipeline.role_pairs)
    yield from _words_unfit_for_ids(pipeline)
    yield from _transition_problems(pipeline)
    yield from _fan_out_problems(pipeline)
    circle = _endless_circle(pipeline)
    if circle:
        problem = f"{' -> '.join(circle)} would make tasks for ever. Give one of these pairs the state clean."
        yield ("role-pairs", circle[0]), problem
    for name, target in pipeline.entry_points.items():
        if not _has_step(pipeline, target):
            yield ("entry-points", name), f"'{target}' must be SUB-PIPELINE.PAIR, with a pair from its steps."
    if pipeline.default_pair not in pipeline.role_pairs:
        yield ("default-pair",), _no_such("role pair", pipeline.default_pair, pipeline.role_pairs)


def _transitions(pipeline: Pipeline) -> Iterator[tuple[Place, Transition, str]]:
    """Each with its place in the file, and the prefix that makes its `from` and `to` into whole names."""
    for name, phase in pipeline.sub_pipelines.items():
        for index, transition in enumerate(phase.transitions):
            yield ("sub-pipelines", name, "transitions", index), transition, f"{name}."
    for index, transition in enumerate(pipeline.pipeline_transitions):
        yield ("pipeline-transitions", index), transition, ""


def _words_unfit_for_ids(pipeline: Pipeline) -> Iterator[_Problem]:
    words: list[tuple[Place, str]] = [(("roles", name), name) for name in pipeline.roles]
    words += [(("role-pairs", name), pipeline.slug(name)) for name in pipeline.role_pairs]
    words += [(place, transition.slug) for place, transition, _ in _transitions(pipeline)]
    for place, word in words:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}", word):
            yield place, f"'{word}' becomes part of an id, so it takes up to 40 letters, digits, '-' and '_'."


def _transition_problems(pipeline: Pipeline) -> Iterator[_Problem]:
    names: set[str] = set()
    for place, transition, prefix in _transitions(pipeline):
        if transition.name in names:
            yield (*place, "name"), f"another transition is already named '{transition.name}'."
        names.add(transition.name)
        for key, end, stage in (("from", transition.from_, "approved"), ("to", transition.to, "initial")):
            step, _, named_stage = end.rpartition(".")
            if named_stage != stage or not _has_step(pipeline, prefix + step):
                form = f"PAIR.{stage}" if prefix else f"SUB-PIPELINE.PAIR.{stage}"
                yield (*place, key), f"'{end}' must be {form}, with a pair from that sub-pipeline's steps."


def _fan_out_problems(pipeline: Pipeline) -> Iterator[_Problem]:
    for name, pair in pipeline.role_pairs.items():
        fan_outs = [step for step in pipeline.leaving(name) if step.cardinality == "per-subtask"]
        if fan_outs and "set-task-output" not in pipeline.roles[pair.doer].allowed_operations:
            yield ("role-pairs", name, "doer"), _never_finishes(pair.doer, "set-task-output")
        automatic = [step for step in fan_outs if step.trigger == "auto"]
        if pair.decomposition_root and len(automatic) != 1:
            yield ("role-pairs", name), "a decomposition root needs exactly one auto, per-subtask transition."


def _endless_circle(pipeline: Pipeline) -> list[str]:
    """Transitions that lead back to their start, through no pair whose task may make none."""
    certain = (name for name, pair in pipeline.role_pairs.items() if not pair.may_find_nothing)
    return graph.cycle({name: [step.target for step in pipeline.leaving(name)] for name in certain})


def _pair_problems(pipeline: Pipeline, pair: Pair, taken: set[str]) -> Iterator[tuple[str, str]]:
    sides = (
        ("doer", pair.doer, ("write-checkpoint", "submit-for-review")),
        ("reviewer", pair.reviewer, ("submit-verdict",)),
    )
    for side, name, needed in sides:
        if name not in pipeline.roles:
            yield side, _no_such("role", name, pipeline.roles)
        elif pipeline.roles[name].type != side:
            yield side, f"'{name}' is of the type {pipeline.roles[name].type}, not {side}."
        else:
            for operation in needed:
                if operation not in pipeline.roles[name].allowed_operations:
                    yield side, _never_finishes(name, operation)
    for state in filter(None, astuple(pair.states)):
        if state in taken:
            yield "states", f"the state name {state} is already in use."
        taken.add(state)
    if pair.review_policy.quorum > 1 and not (pair.states.partially_approved and pair.states.reviewing_2):
        yield "states", "a quorum above 1 needs the states partially-approved and reviewing-2."
    switches = [key for key in KEYS if isinstance(getattr(Config(), key), bool)]
    if pair.enabled_by and pair.enabled_by not in switches:
        yield "enabled-by", f"this must be one of: {', '.join(switches)}."


def _never_finishes(role: str, operation: str) -> str:
    return f"'{role}' could never finish a turn: add {operation} to its allowed-operations."


def _no_such(kind: str, name: str, known: Iterable[str]) -> str:
    return f"there is no {kind} '{name}'.{suggestion(name, known)}"
