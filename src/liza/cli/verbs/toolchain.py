import shutil
import subprocess
import sys
from typing import Any

import click

from liza.commands import formats
from liza.commands.call import Call, Reply
from liza.commands.verb import Section, option_group, split_commas, verb
from liza.install import toolchain
from liza.install.toolchain import Tool, ToolState
from liza.util.refusal import Refusal


@click.group("toolchain", no_args_is_help=False)
def command() -> None:
    """Optional programs that save agents tokens."""


command.section = Section.SET_UP  # type: ignore[attr-defined]


_selection = option_group(
    click.option(
        "--profile",
        type=click.Choice(toolchain.PROFILES),
        default="balanced",
        show_default=True,
        help="A set of tools.",
    ),
    click.option("--tool", multiple=True, metavar="NAME", help="Only this one."),
    click.option("--include", multiple=True, metavar="NAME", help="Add one."),
    click.option("--exclude", multiple=True, metavar="NAME", help="Leave one out."),
)


def _selected(options: dict[str, Any]) -> list[Tool]:
    return toolchain.selected(
        options["profile"], *(split_commas(options[key]) for key in ("tool", "include", "exclude"))
    )


def _states(tools: list[Tool]) -> tuple[list[dict[str, str]], str]:
    states = [(tool, tool.state()) for tool in tools]
    rows = [(tool.name, state, "" if state is ToolState.OK else tool.remedy()) for tool, state in states]
    result = [{"name": name, "state": state, "remedy": remedy} for name, state, remedy in rows]
    return result, formats.table([], [(name, state, remedy or " ") for name, state, remedy in rows])


@verb("list", Section.SET_UP)
def list_(call: Call) -> Reply:
    """Show every tool, and whether it is on PATH."""
    tools = toolchain.catalog()
    result = [
        {"name": tool.name, "profile": tool.profile, "installed": bool(shutil.which(tool.name)), "use": tool.use}
        for tool in tools
    ]
    rows = [(tool.name, tool.profile, "yes" if shutil.which(tool.name) else "no", tool.use) for tool in tools]
    return Reply(result, formats.table(["TOOL", "PROFILE", "HERE", "USE"], rows))


@verb("doctor", Section.SET_UP)
@_selection
def doctor(call: Call, /, **options: Any) -> Reply:
    """Run each tool. One that is installed and broken exits 1."""
    result, text = _states(_selected(options))
    broken = [row["name"] for row in result if row["state"] is ToolState.BROKEN]
    if broken and call.json:
        raise Refusal(f"These do not run: {', '.join(broken)}.", remedy="reinstall them.", details={"tools": result})
    return Reply(result, text, int(bool(broken)))


@verb("install", Section.SET_UP)
@_selection
@click.option("--dry-run", is_flag=True, help="Only print the commands.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
def install(call: Call, /, dry_run: bool, yes: bool, **options: Any) -> Reply:
    """Install what is missing, with the package managers that you have."""
    missing = [tool for tool in _selected(options) if not shutil.which(tool.name)]
    installers = {tool.name: tool.installer() for tool in missing}
    planned = {name: argv for name, argv in installers.items() if argv}
    result, text = _states(missing)
    asked_for = split_commas((*options["tool"], *options["include"]))
    for tool in missing:
        if tool.name in asked_for and tool.name not in planned and not dry_run:
            raise Refusal(f"No package manager here has {tool.name}.", remedy=f"{tool.remedy()}.")
    if dry_run or not planned:
        return Reply(result, text or "All of them are installed.")
    if not yes and not call.interactive:
        raise Refusal("Nothing is installed unasked.", remedy="see the commands with --dry-run, then add --yes.")
    if not yes and not click.confirm(f"{text}\nRun these commands"):
        return Reply(result, "Nothing was installed.")
    for argv in planned.values():
        subprocess.run(argv, stdin=subprocess.DEVNULL, stdout=sys.stderr)
    result, text = _states(missing)
    failed = [row["name"] for row in result if row["name"] in planned and row["state"] is not ToolState.OK]
    if failed:
        raise Refusal(
            f"These still do not run: {', '.join(failed)}.",
            remedy="read the installer's output above, and check that the folder it installs to is on PATH.",
            details={"tools": result},
        )
    return Reply(result, f"{text}\n  next: liza toolchain configure")


@verb("configure", Section.SET_UP)
def configure(call: Call) -> Reply:
    """Tell agents, in ~/.liza/AGENT_TOOLS.md, which tools really run here."""
    names = toolchain.configure()
    return Reply({"tools": names}, f"~/.liza/AGENT_TOOLS.md now lists {', '.join(names) or 'no optional tool'}.")


for _verb in (list_, doctor, install, configure):
    command.add_command(_verb)
