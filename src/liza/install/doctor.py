"""Checking that what was installed is in force."""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from liza.agents import trial
from liza.agents.providers import catalog
from liza.execution import sandbox
from liza.git import command as git
from liza.hooks import documents
from liza.hooks.clis import CLIS
from liza.install import contract_links, home, probes, project, provider_settings, receipt, run_readiness
from liza.install.changes import Change, File, LeftAlone, Setting
from liza.install.checks import Check, State
from liza.install.receipt import Installed
from liza.install.run_readiness import Base
from liza.model.config import Config
from liza.util.refusal import Refusal
from liza.util.text import one_line


def run_checks(root: Path | None, config: Config, base: Base | None, in_use: Sequence[str]) -> Iterator[Check]:
    """`in_use` has the CLIs that a run would launch."""
    yield Check(State.OK, "git", git.Git(Path("/"))("--version"))
    yield from _sandbox()
    yield from _home()
    chosen = project.choices(root) if root else Installed()
    present = [name for name, cli in CLIS.items() if shutil.which(cli.executable)]
    if not (present or chosen.providers or in_use):
        yield Check(State.WARN, "providers", "no coding agent is installed", catalog.provider("claude").install_command)
    for name in dict.fromkeys([*chosen.providers, *in_use, *present]):
        yield _provider(name, config, base, in_use=name in in_use)
        if root and name in chosen.providers:
            yield _contract(name, root, chosen)
            if name in provider_settings.HOOK_FILES:
                yield _hooks(name, root, installed=name in present)
    if root and not chosen.providers:
        yield Check(State.OK, "pairing", "not set up in this project; `liza init` does that")


def _sandbox() -> Iterator[Check]:
    choice = sandbox.choose(network=True)
    if choice.sandbox:
        yield Check(State.OK, "sandbox", f"{choice.sandbox.name} works")
    else:
        remedy = "correct one of the following" if choice.failures else choice.remedy
        yield Check(State.WARN, "sandbox", "none: agents can write wherever you can", remedy)
    for failure in choice.failures:
        yield Check(State.WARN, failure.name, f"cannot be used: {failure.error}", failure.remedy)


def _home() -> Iterator[Check]:
    installed = receipt.load(home.receipt_path())
    if not installed.changes():
        yield Check(State.OK, "contract", "as shipped; `liza setup` makes copies that you can edit")
        return
    differing = [file for file in home.shipped() if not file.is_applied()]
    stale = _missing_or_outdated(installed, differing)
    if stale:
        yield Check(State.WARN, "contract", f"{len(stale)} missing or out of date, such as {min(stale)}", "liza setup")
    else:
        edited = ", ".join(str(file.file.relative_to(documents.home())) for file in differing)
        yield Check(State.OK, "contract", "~/.liza is current" + (f", with your edits to {edited}" if edited else ""))


def _missing_or_outdated(installed: Installed, differing: Sequence[File]) -> set[str]:
    """`differing` are the shipped files whose copies are not the same. An edited copy is not outdated."""
    differing_paths = {file.path for file in differing}
    outdated = {change.path for change in installed.changes() if change.path in differing_paths and change.is_applied()}
    missing = {file.path for file in differing if not file.file.exists()}
    skill_links = [link for name in CLIS for link in installed.groups.get(home.skills_group(name), ())]
    unlinked = {link.path for link in skill_links if not link.is_applied()}
    return outdated | missing | unlinked


def _provider(name: str, config: Config, base: Base | None, *, in_use: bool) -> Check:
    subject = one_line(name, 40)
    try:
        provider = catalog.installed(name)
        borrowed = trial.project_checkout(base.checkouts, config, base.commit) if base else trial.empty_checkout(config)
        with borrowed as checkout:
            return run_readiness.cli(subject, provider, checkout, in_use=in_use)
    except Refusal as refusal:
        return Check(State.WARN, subject, refusal.message, refusal.remedy)


def _contract(name: str, root: Path, chosen: Installed) -> Check:
    subject = f"{name} contract"
    again = f"liza init --{name}"
    for path in (*(root / file for file in CLIS[name].project_files), CLIS[name].global_file):
        if path and documents.is_our_link(path) and not path.exists():
            return Check(State.FAIL, subject, f"{path} is a broken link", f"liza setup, or delete it and {again}")
    for link in chosen.groups.get(contract_links.LOCAL_GROUP, ()):
        if link.file.name in CLIS[name].project_files and documents.is_users_own(link.file):
            return Check(State.WARN, subject, f"{link.path} is your own file now, and git still ignores it", again)
    links = [path for path in CLIS[name].reads(root) if documents.is_our_link(path)]
    if len(links) > 1:
        return Check(State.WARN, subject, f"it arrives twice, by {links[0]} and {links[1]}", again)
    if not links and name not in provider_settings.PROVIDERS:
        return Check(State.FAIL, subject, "no link leads to it", again)
    if provider_settings.has_earlier_launcher(name, root):
        return Check(State.WARN, subject, "its hooks work, but are those of an earlier version", again)
    for change in provider_settings.wanted(name, root, chosen):
        try:
            if not change.is_applied() and not _is_optional(change):
                return Check(State.FAIL, subject, f"{change.path} lacks Liza's part, or has an old one", again)
        except LeftAlone as reason:
            return Check(State.FAIL, subject, f"{change.path} {reason}", f"repair it, then {again}")
    return Check(State.OK, subject, f"through {links[0]}" if links else "through the project's settings")


def _is_optional(change: Change) -> bool:
    is_permission = isinstance(change, Setting) and change.keys[0] == "permissions"
    return is_permission or change.file.name == ".claudeignore"


def _hooks(name: str, root: Path, *, installed: bool) -> Check:
    subject = f"{name} hooks"
    again = f"liza init --{name}"
    if not probes.guard_denies(name, root):
        return Check(State.FAIL, subject, "the guard let a forced push through", again)
    if not installed:
        return Check(State.OK, subject, "the guard denies a forced push")
    if name == "claude" and not probes.claude_runs_hooks(root):
        remedy = "look for disableAllHooks or an invalid field in its settings files (`claude doctor` names one)"
        return Check(State.FAIL, subject, "Claude Code started without running them", remedy)
    if name == "codex" and not probes.codex_trusts_hooks(root):
        return Check(State.FAIL, subject, "Codex would skip them", f"{again}, or trust the project and /hooks in Codex")
    return Check(State.OK, subject, f"{CLIS[name].title} loads them, and the guard denies a forced push")
