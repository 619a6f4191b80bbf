"""Writes `docs/commands.md` from the commands themselves. Run by `make reference`."""

import inspect

import click

from liza.cli import main
from liza.commands.verb import Section
from support import ROOT

PAGE = ROOT / "docs" / "commands.md"
_HEAD = """# Commands

`make reference` writes this page from the commands, so it says what `liza COMMAND --help` says. Each also takes
[`--json`](json.md) and `--help`.
"""


def commands(command=main.liza, name="liza"):
    """Every command with its full name, each group before what it holds."""
    yield name, command
    if isinstance(command, click.Group):
        context = click.Context(command)
        for inner in command.list_commands(context):
            yield from commands(command.get_command(context, inner), f"{name} {inner}")


def options(command):
    return [item for item in command.params if isinstance(item, click.Option) and not item.hidden]


def text():
    everything = dict(commands())
    parts = [_HEAD, _entry("liza", main.liza)]
    for section in Section:
        parts.append(f"## {section}\n")
        for name, command in everything.items():
            top = everything[" ".join(name.split()[:2])]
            if getattr(top, "section", None) is section and not command.hidden:
                parts.append(_entry(name, command))
    return "\n".join(parts)


def _entry(name, command):
    context = click.Context(command, info_name=name)
    usage = " ".join([name, *command.collect_usage_pieces(context)])
    lines = [f"### {name}", "", f"`{usage}`", "", inspect.cleandoc(command.help).replace("\b\n", ""), ""]
    records = [option.get_help_record(context) for option in options(command) if option.name != "json"]
    if records:
        lines += ["| Option | Meaning |", "|---|---|"]
        lines += [f"| `{_cell(flags)}` | {_cell(meaning)} |" for flags, meaning in records]
        lines.append("")
    return "\n".join(lines)


def _cell(words):
    return " ".join(words.split()).replace("|", "\\|")


if __name__ == "__main__":
    PAGE.write_text(text())
