from pathlib import Path
from typing import Any

import click

from liza.cli import provider_flags
from liza.commands.call import Call, Reply
from liza.commands.verb import Section, verb
from liza.hooks import documents
from liza.install import changes, home, wording
from liza.install.receipt import Report


@verb("setup", Section.SET_UP)
@provider_flags.declare
@click.option(
    "--agent-tools", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="Your own AGENT_TOOLS.md."
)
@click.option("--force", is_flag=True, help="Replace contracts and skills that you edited, keeping a .bak of each.")
@click.option("--yes", "-y", is_flag=True, expose_value=False, hidden=True)
def command(call: Call, /, agent_tools: Path | None, force: bool, **options: Any) -> Reply:
    """Put the contract and skills in ~/.liza, or upgrade them.

    A provider's flag also links the skills into its folder. Files that you edited are kept.
    """
    report = Report()
    with home.opened(report) as record:
        home.set_up(record, provider_flags.chosen(options), force=force)
    if agent_tools:
        tools = documents.home() / documents.TOOLS
        changes.rewrite(tools, documents.read(agent_tools) + "\n")
        report.written[str(tools)] = ""
        report.kept.pop(str(tools), None)
    kept = [Path(path) for path in report.kept]
    if any(path.is_relative_to(documents.home()) and path.name not in home.PERSONAL for path in kept):
        report.notes.append("`liza setup --force` takes the new contracts and skills, and keeps a .bak of yours.")
    return wording.reply(report, None, "  next: `liza init` in a project")
