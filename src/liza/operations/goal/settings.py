"""Changing settings."""

from typing import Any

from msgspec.structs import replace

from liza.board import events, records
from liza.board.board import Board
from liza.model import config as configuration
from liza.model.config import Config
from liza.model.goal import Need
from liza.model.pipeline import Pipeline
from liza.util import documents
from liza.views import shapes


def change(board: Board, by: str, /, **changes: object) -> None:
    with board.transaction():
        records.REFUSED_EDIT.delete(board)
        config = board.config
        for key, value in changes.items():
            if value != getattr(config, key):
                board.log(events.ConfigChanged(key=key, value=value), by)
            records.HELD_SETTINGS.delete(board, key)
        board.set(configuration.checked(replace(config, **changes)))


def require_valid(key: str, config: Config, pipeline: Pipeline) -> None:
    """Check what the type of a setting cannot."""
    configuration.require_settable(key)
    configuration.checked(config)
    if key == "roles":
        for role in config.roles:
            pipeline.role(role)
    if "cli" in key or key in ("roles", "model_routing"):
        require_known_clis(config)


def require_known_clis(config: Config) -> None:
    from liza.agents.providers import catalog

    routes = [*config.roles.values(), *config.model_routing.values()]
    named = {config.default_cli, config.default_doer_cli, config.default_reviewer_cli, *config.fallback_clis}
    for name in filter(None, named | {route.cli for route in routes}):
        catalog.provider(name)


def hold(board: Board, changes: dict[str, Any]) -> str:
    """Keep changes that an agent could have made until a human confirms them."""
    for key, value in changes.items():
        records.HELD_SETTINGS.put(board, key, value)
    need = held(board)
    assert need
    board.alert(f"held:{board.last_event()}", "SETTINGS HELD", f"{need.message} Next: {need.remedy}", urgent=True)
    return f"{need.message}\n  next: {need.remedy}"


def held(board: Board) -> Need | None:
    waiting = records.HELD_SETTINGS.all(board)
    if not waiting:
        return None
    listed = ", ".join(f"{key} = {value!r}" for key, value in waiting.items())
    message = f"state.yaml was edited while an agent with no sandbox could write it, so this is not in force: {listed}."
    liza = board.paths.liza
    return Need(
        "held-settings", message, f"{liza} resume to confirm it, or `{liza} config set` with the value you want"
    )


def confirm(board: Board, by: str) -> list[str]:
    with board.transaction():
        waiting = records.HELD_SETTINGS.all(board)
        config = documents.convert(shapes.to_builtins(board.config) | waiting, Config, "the held settings")
        change(board, by, **{key: getattr(config, key) for key in waiting})
    return list(waiting)
