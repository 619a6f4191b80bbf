"""Declaring commands, and the kinds of argument that they share."""

from collections.abc import Callable, Iterable
from enum import StrEnum
from typing import Any, TypeVar

import click

from liza.commands.call import Call, Reply
from liza.util.refusal import Refusal

MAX_TEXT = 20_000
F = TypeVar("F", bound=Callable[..., Any])


class Section(StrEnum):
    """Where `liza --help` lists a command."""

    RUN = "Run a goal"
    WATCH = "See what is happening"
    STEER = "Steer"
    PAIR = "Pair"
    SET_UP = "Set up"
    AGENTS = "For agents"


class ExtraArguments(click.UsageError):
    """Most often a text that lacks its quotes."""


class Verb(click.Command):
    allow_extra_args = True  # Refused in `parse_args`, with an error that can be told from others.
    section: Section
    operation: str | None  # What a role's `allowed-operations` must list. None opens it to every role.

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        extra = super().parse_args(ctx, args)
        if extra and not ctx.resilient_parsing:
            noun = "argument" if len(extra) == 1 else "arguments"
            raise ExtraArguments(f"Got unexpected extra {noun} ({' '.join(extra)})", ctx)
        return extra

    def invoke(self, ctx: click.Context) -> Any:
        call: Call = ctx.obj
        if call.caller.turn and self.operation:
            role = call.caller.turn.role
            allowed = call.workspace.pipeline.role(role).allowed_operations
            if self.operation not in allowed:
                raise Refusal(
                    f"You are {call.caller.name}, and a {role} may not use {self.name}.",
                    remedy=f"your operations are: {', '.join(allowed)}.",
                    code="permission_denied",
                )
        return super().invoke(ctx)


def verb(name: str, section: Section, *, operation: str | None = "") -> Callable[[Callable[..., Reply]], Verb]:
    """Make a command of a function that takes a `Call` and returns a `Reply`. By default its operation is its name."""

    def declare(function: Callable[..., Reply]) -> Verb:
        command = click.command(name, cls=Verb)(json_option(click.pass_obj(function)))
        command.section = section
        command.operation = name if operation == "" else operation
        return command

    return declare


def option_group(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    """One decorator for several options, which the help lists in this order."""

    def declare(function: F) -> F:
        for option in reversed(options):
            function = option(function)
        return function

    return declare


class _Text(click.ParamType[str]):
    name = "text"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        text = str(value).encode(errors="replace").decode().strip()
        if not text or len(text) > MAX_TEXT:
            self.fail(f"it must be between 1 and {MAX_TEXT:,} characters long", param, ctx)
        return text


TEXT = _Text()
json_option = click.option("--json", is_flag=True, expose_value=False, help="Print one JSON object.")
agent_option = click.option("--agent-id", help="Your id for a task claimed by hand. Inside a turn it is ignored.")
changed_by_option = click.option("--changed-by", default="human", help="The name to record.")


def split_commas(values: str | Iterable[str] | None) -> tuple[str, ...]:
    """`A,B`, or the same option given several times."""
    lists = [values] if isinstance(values, str) else values or []
    return tuple(dict.fromkeys(item.strip() for listed in lists for item in listed.split(",") if item.strip()))


def assignments(values: Iterable[str], option: str, form: str) -> dict[str, str]:
    pairs = {}
    for value in values:
        key, _, text = value.partition("=")
        if not key.strip() or not text.strip():
            raise click.UsageError(f"{option} takes {form}, not '{value:.80}'")
        pairs[key.strip()] = text.strip()
    return pairs


def numbered(values: Iterable[str], option: str, form: str) -> dict[int, str]:
    pairs = assignments(values, option, form)
    if not all(key.isascii() and key.isdigit() and len(key) < 9 for key in pairs):
        raise click.UsageError(f"{option} takes {form}, where N is a number")
    return {int(key): text for key, text in pairs.items()}
