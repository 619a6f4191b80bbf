"""Finding a command, running it, and wording its reply or refusal."""

import importlib
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

import click
import msgspec
from click.exceptions import NoArgsIsHelpError

from liza.commands.call import Call, Reply
from liza.commands.verb import ExtraArguments, Section
from liza.util.refusal import Refusal, suggestion
from liza.util.text import printable

_HELP = {"-h", "--help"}
LIST_ALL = "liza.list_all"  # In a context's `meta`: its help lists every command.
# What people type for a command when they know it from other tools. Spelling alone would suggest a wrong one.
_MEANT = {
    **dict.fromkeys(("abort", "kill", "halt", "quit", "exit", "end"), "stop"),
    **dict.fromkeys(("continue", "go", "restart"), "run"),
    **dict.fromkeys(("list", "goals", "ps"), "ls"),
    **dict.fromkeys(("push", "pr", "publish", "merge"), "ship"),
    **dict.fromkeys(("fix", "new", "create"), "do"),
    **dict.fromkeys(("clean", "rm", "remove", "delete", "reset"), "cleanup"),
    **dict.fromkeys(("test", "lint", "review", "verify"), "check"),
    **dict.fromkeys(("dashboard", "ui", "top"), "tui"),
    **dict.fromkeys(("cost", "costs", "budget"), "usage"),
    **dict.fromkeys(("approve", "unpause"), "resume"),
    **dict.fromkeys(("show", "tasks"), "get"),
    "cancel": "cancel-task",
    "unblock": "unblock-task",
    "answer": "unblock-task",
}
_ALIASES = {"watch": "tui", "checkpoint": "sprint-checkpoint"}


class Verbs(click.Group):
    """The commands of some packages, each imported only when it is used."""

    packages: Sequence[str] = ("liza.commands.verbs",)
    everyday: Sequence[str] = ()  # If there are any, the short help lists only these.

    def _modules(self) -> dict[str, str]:
        return {
            name.removesuffix(".py").replace("_", "-"): f"{package}.{name.removesuffix('.py')}"
            for package in self.packages
            for name in os.listdir(importlib.import_module(package).__path__[0])
            if name.endswith(".py") and not name.startswith("_")
        }

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(self._modules())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module = self._modules().get(_ALIASES.get(cmd_name, cmd_name))
        return importlib.import_module(module).command if module else None

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        known = self._modules()
        if not ctx.resilient_parsing and _ALIASES.get(args[0], args[0]) not in known:
            if ctx.obj.caller.turn:
                raise Refusal(
                    f"Agents have no command '{args[0]}'.{suggestion(args[0], known)}",
                    remedy="`liza --help` lists yours. For what only a human may do, use `liza mark-blocked`.",
                    code="permission_denied",
                )
            meant = suggestion(_MEANT.get(args[0].lower(), args[0]), known)
            remedy = "`liza help all` lists them."
            raise Refusal(f"There is no command '{args[0]}'.{meant}", remedy=remedy, code="usage")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if self.everyday and not ctx.meta.get(LIST_ALL):
            self._format_everyday(ctx, formatter)
        else:
            self._format_all(ctx, formatter)

    def _format_everyday(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        commands = [(name, self.get_command(ctx, name)) for name in self.everyday]
        with formatter.section("Everyday commands"):
            formatter.write_dl([(name, command.get_short_help_str(100)) for name, command in commands if command])
        formatter.write_paragraph()
        formatter.write_text("`liza help all` lists every command, and `liza help COMMAND` explains one.")

    def _format_all(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        commands = [(name, self.get_command(ctx, name)) for name in self.list_commands(ctx)]
        for section in Section:
            rows = [
                (name, command.get_short_help_str(80))
                for name, command in commands
                if command and not command.hidden and getattr(command, "section", None) is section
            ]
            if rows:
                with formatter.section(section):
                    formatter.write_dl(rows)


def execute(group: click.Group, argv: Sequence[str], call: Call) -> tuple[int, str, str]:
    """The exit code, and what to print on standard output and standard error."""
    code, out, err = _execute(group, argv, call)
    warnings = "".join(f"warning: {printable(warning)}\n" for warning in call.warnings)
    return code, out, warnings + err


def _execute(group: click.Group, argv: Sequence[str], call: Call) -> tuple[int, str, str]:
    call.json = "--json" in argv
    try:
        reply = _invoke(group, _protect_leading_dashes(argv), call)
    except click.UsageError as error:
        where = error.ctx.command_path if error.ctx else "liza"
        problem = "Missing command." if isinstance(error, NoArgsIsHelpError) else error.format_message()
        remedy = f"see `{where} --help`."
        if isinstance(error, click.NoSuchOption) and error.option_name in ("-g", "--goal"):
            remedy = f"put it before the command: liza -g NAME {where.removeprefix('liza ')}"
        elif isinstance(error, ExtraArguments):
            remedy = f"put a text of several words in quotes, or {remedy}"
        return failure(call, Refusal(problem, remedy=remedy, code="usage"), 2)
    except Refusal as refusal:
        return failure(call, refusal, 2 if refusal.code == "usage" else 1)
    except UnicodeEncodeError as error:
        if not any(error.object in word for word in argv):
            raise
        return failure(call, Refusal(f"{error.object!a:.100} is not UTF-8.", remedy="give it as UTF-8 text."))
    if call.json:
        return reply.code, _envelope({"ok": True, "result": reply.result}), ""
    return reply.code, reply.text and printable(reply.text).rstrip("\n") + "\n", ""


def failure(call: Call, refusal: Refusal, code: int = 1) -> tuple[int, str, str]:
    remedy = refusal.remedy_for(call.liza)
    error = {"code": refusal.code, "message": refusal.message, "remedy": remedy, "details": refusal.details}
    reply = {"ok": False, "error": error}
    if call.refusal_file:
        with suppress(FileNotFoundError), call.refusal_file.open("r+", encoding="utf-8") as file:
            file.write(_envelope(reply))  # Unless the dashboard that waited for it has left.
    if call.json:
        return code, _envelope(reply), ""
    return code, "", printable(f"error: {refusal.message}\n  next: {remedy}\n")


def _protect_leading_dashes(argv: Sequence[str]) -> list[str]:
    """Click would take an argument such as "- did this" for an option. A space before it is stripped again later."""
    return [
        f" {word}" if re.match(r"-[^=\s]*\s", word) and not re.fullmatch(r"--[\w-]+", before) else word
        for before, word in pairwise(["", *argv])
    ]


def _invoke(group: click.Group, argv: list[str], call: Call) -> Reply:
    asked_about = _asks_for_help(group, argv, call)
    if asked_about:  # Click would print its help on the supervisor's terminal, not the agent's.
        return Reply({"help": asked_about.get_help()}, asked_about.get_help())
    with group.make_context("liza", argv, obj=call) as context:
        reply: Reply = group.invoke(context)
    return reply


def _asks_for_help(group: click.Group, argv: list[str], call: Call) -> click.Context | None:
    """The command whose help is wanted, if any is. An option's value may be `-h` without asking for it."""
    if argv and _HELP.isdisjoint(argv):
        return None
    context = click.Context(group, info_name="liza", obj=call, max_content_width=120)
    is_asked = not argv
    words = iter(argv)
    for word in words:
        command = context.command
        if word == "--":
            break
        if word in _HELP:
            is_asked = True
        elif _takes_a_value(command, word):
            next(words, None)
        elif isinstance(command, click.Group):
            inner = command.get_command(context, word)
            context = click.Context(inner, context, word) if inner else context
    return context if is_asked else None


def _takes_a_value(command: click.Command, flag: str) -> bool:
    options = (option for option in command.params if isinstance(option, click.Option))
    return any(flag in option.opts and not option.is_flag for option in options)


def _envelope(content: object) -> str:
    return msgspec.json.encode(content).decode() + "\n"
