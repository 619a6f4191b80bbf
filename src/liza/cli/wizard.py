"""The questions of a bare `liza init`. It only collects answers; nothing is written until all are in."""

import shutil
from pathlib import Path
from typing import Any

import click

from liza.agents.providers import catalog
from liza.cli import pairing_options
from liza.hooks.clis import CLIS
from liza.install import project, setup_command
from liza.util.refusal import suggestion


def ask(root: Path, options: dict[str, Any]) -> tuple[list[str], str | None]:
    """The providers and the goal, if any. Other answers go into `options`."""
    earlier = project.choices(root)
    found = [name for name, cli in CLIS.items() if shutil.which(cli.executable)]
    click.echo(f"Setting up Liza in {root}\n\nCoding agents:\n  {', '.join(CLIS)}")
    click.echo(f"Installed here: {', '.join(found) or 'none'}")
    providers = click.prompt("Which will you use", ", ".join(earlier.providers or found) or None, value_proc=_names)
    if options["project_only"] is None:
        click.echo()
        has_declined = earlier.project_only and not earlier.consent_pending
        options["project_only"] = not pairing_options.may_write_outside(root, providers, default=not has_declined)
    click.echo("\n  1  Pairing      you and one agent; you approve each change")
    click.echo("  2  Multi-agent  agents plan, build and review; you steer between sprints")
    if click.prompt("Mode", "1", type=click.Choice(["1", "2"]), show_choices=False) == "1":
        pairing_options.offer_features(root, providers, options)
        return providers, None
    goal = click.prompt("\nGoal, in a sentence")
    # Left to itself, a run takes the first CLI that is installed, which may not be one of these.
    usable = (name for name in providers if name in found and name in catalog.known())
    options["default_cli"] = options["default_cli"] or next(usable, None)
    if not options["spec"]:
        vision = "specs/vision.md" if (root / "specs/vision.md").is_file() else ""
        question = "Committed document that describes it" + ("" if vision else " (Enter for none)")
        spec = click.prompt(question, vision, show_default=bool(vision), value_proc=lambda name: _document(root, name))
        options["spec"] = spec
    has_setup = options["post_worktree_cmd"] or setup_command.at_top(root)
    guess = None if has_setup else setup_command.in_folders(root)
    if guess:
        options["post_worktree_cmd"] = click.prompt("Command that installs dependencies in a fresh checkout", guess)
    click.echo()
    return providers, goal


def _names(answer: str) -> list[str]:
    names = answer.lower().replace(",", " ").split()
    for name in names or [answer]:
        if name not in CLIS:
            raise click.UsageError(f"'{name}' is not in the list.{suggestion(name, CLIS)}")
    return names


def _document(root: Path, name: str) -> Path | None:
    if name.strip() and not (root / name.strip()).is_file():
        raise click.UsageError(f"There is no file {name} in this project.")
    return root / name.strip() if name.strip() else None
