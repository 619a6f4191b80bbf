import shutil

import click

from liza.agents.providers import catalog
from liza.commands import formats
from liza.commands.call import Call, Reply
from liza.commands.verb import Section, verb

_NOTES = """
"Real CLI" means that Liza's tests drive that version against a scripted model, not a real one.
Experimental: its models may not keep to the contract, so it is used only when you name it.
Also: --cli 'acp:COMMAND' for an agent that speaks the Agent Client Protocol, --cli 'exec:PROGRAM' for any program,
or an entry of your own in ~/.liza/providers.yaml."""


@verb("providers", Section.SET_UP)
@click.argument("action", required=False, type=click.Choice(["list"]), metavar="[list]")
def command(call: Call, action: str | None) -> Reply:
    """List the coding CLIs: which are installed, and how far each is verified."""
    result, rows = [], []
    for name, provider in catalog.known().items():
        path = shutil.which(provider.executable)
        result.append(
            {
                "id": name,
                "name": provider.title,
                "installed": bool(path),
                "path": path,
                "verified": provider.verified,
                "experimental": provider.experimental,
            }
        )
        title = f"{provider.title} (experimental)" if provider.experimental else provider.title
        rows.append([name, title, "yes" if path else "no", provider.verified])
    return Reply(result, f"{formats.table(['CLI', 'NAME', 'INSTALLED', 'VERIFIED'], rows)}\n{_NOTES}")
