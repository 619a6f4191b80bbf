"""What `liza init` takes and asks when it sets up pairing."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from liza.commands.call import Call
from liza.hooks.clis import CLIS
from liza.hooks.session_state import APPROVAL_GATE, STOP_CHECK

if TYPE_CHECKING:
    from liza.install.receipt import Report

_FEATURES = {
    STOP_CHECK: "Run `liza check` whenever the agent has changed code, and send it back if that fails",
    APPROVAL_GATE: "Deny the agent's edits until you have approved its request",
}


def declare(function: Callable[..., Any]) -> Callable[..., Any]:
    for name, effect in reversed(_FEATURES.items()):
        function = click.option(f"--{name}/--no-{name}", default=None, help=f"{effect}.")(function)
    help_text = "Write nothing outside this project."
    return click.option("--project-only/--no-project-only", default=None, help=help_text)(function)


def features(options: dict[str, Any]) -> dict[str, bool]:
    """Those that were switched on or off."""
    given = {name: options[name.replace("-", "_")] for name in _FEATURES}
    return {name: wanted for name, wanted in given.items() if wanted is not None}


def require_cli_with_hooks(providers: list[str], options: dict[str, Any]) -> None:
    if features(options) and not _has_hooks(providers):
        flag = f"--{next(iter(features(options)))}"
        raise click.UsageError(f"{flag} needs --claude or --codex, as in `liza init --claude {flag}`.")


def offer_features(root: Path, providers: list[str], options: dict[str, Any]) -> None:
    from liza.install import project

    given, earlier = features(options), project.choices(root).features
    for name, effect in _FEATURES.items():
        if _has_hooks(providers) and name not in given:
            options[name.replace("-", "_")] = click.confirm(effect, name in earlier)


def activate(call: Call, providers: list[str], options: dict[str, Any]) -> "Report":
    """It writes outside the project only with the person's consent. Where nobody can be asked, it does without."""
    from liza.install import project

    earlier, project_only = project.choices(call.root), options["project_only"]
    chose_project_only = earlier.project_only and not earlier.consent_pending
    has_consented = not earlier.project_only and set(providers) <= set(earlier.providers)
    consent_pending = False
    if project_only is None and not (chose_project_only or has_consented):
        if options["yes"]:
            project_only = False
        elif call.interactive:
            project_only = not may_write_outside(call.root, providers)
        else:
            project_only = consent_pending = True
    report = project.activate(
        call.root, providers, project_only=project_only, consent_pending=consent_pending, features=features(options)
    )
    again = " ".join(["liza init", *(f"--{name}" for name in providers)])
    if consent_pending:
        places = ", ".join(_outside(call.root, providers))
        report.notes.append(f"Nothing outside this project was changed. `{again} --yes` also sets up {places}.")
    switched_on = project.choices(call.root).features
    report.notes += [f"--{name} is on: {effect}." for name, effect in _FEATURES.items() if name in switched_on]
    if _has_hooks(providers) and not switched_on and report.written:
        report.notes.append(
            f'Optional: `{again} --{STOP_CHECK}` lets no failing check pass for "done",'
            f" and `--{APPROVAL_GATE}` denies edits until you approve."
        )
    return report


def may_write_outside(root: Path, providers: list[str], *, default: bool = True) -> bool:
    from liza.install import project

    all_active = list(dict.fromkeys([*project.choices(root).providers, *providers]))
    click.echo("Pairing normally also writes these. It can do without them.")
    for place, purpose in _outside(root, all_active).items():
        click.echo(f"  {place}: {purpose}")
    return click.confirm("May Liza write outside this project", default)


def _outside(root: Path, providers: list[str]) -> dict[str, str]:
    from liza.hooks import documents
    from liza.install import wording

    places = {documents.home(): "the contract and the skills, for you to edit"}
    for name in providers:
        cli = CLIS[name]
        places[cli.folder / "skills"] = "links to the skills"
        has_room_in_project = any(not documents.is_users_own(root / file) for file in cli.project_files[:1])
        if cli.global_file and not has_room_in_project and not documents.is_users_own(cli.global_file):
            places[cli.global_file] = "a link to the contract, which then applies to ALL your projects"
        if name == "codex":
            places[cli.folder / "config.toml"] = "trust for this project and Liza's hooks"
        if name == "opencode":
            places.setdefault(cli.folder / "AGENTS.md", "one line, if it would otherwise load the contract twice")
    return {wording.short(str(place), None): purpose for place, purpose in places.items()}


def _has_hooks(providers: list[str]) -> bool:
    from liza.install import provider_settings

    return bool(provider_settings.HOOK_FILES.keys() & set(providers))
