"""Activating the contract in a project, and taking it out again."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from liza import assets
from liza.git.repo import Repo
from liza.hooks import documents, session_state
from liza.hooks.clis import CLIS
from liza.install import contract_links, home, provider_settings, receipt
from liza.install.changes import Change, File, Lines
from liza.install.contract_links import ContractLinks
from liza.install.receipt import Installed, Receipt, Report
from liza.util import files

_SHAREABLE = (documents.GUARDRAILS, ".claudeignore", *provider_settings.HOOK_FILES.values())


def receipt_path(root: Path) -> Path:
    """Beside git's own data, since deleting `.liza/` is how people start a goal afresh."""
    return Path(Repo(root).git("rev-parse", "--absolute-git-dir")) / "liza-installed.json"


def choices(root: Path) -> Installed:
    return receipt.load(receipt_path(root))


def activate(
    root: Path,
    providers: Iterable[str] = (),
    *,
    project_only: bool | None = None,
    consent_pending: bool = False,
    system_prompt: bool | None = None,
    features: Mapping[str, bool] | None = None,
) -> Report:
    """Add providers to those that are active. A choice that is not given stays as it was."""
    report = Report()
    with _opened(root, report) as local:
        chosen = local.installed
        chosen.providers = [name for name in CLIS if name in {*chosen.providers, *providers}]
        if project_only is not None:
            chosen.project_only = project_only
            chosen.consent_pending = consent_pending
        if system_prompt is not None:
            chosen.system_prompt = system_prompt
        switches = {**dict.fromkeys(chosen.features, True), **(features or {})}
        chosen.features = sorted(name for name, is_on in switches.items() if is_on)
        if chosen.project_only:
            _install(root, local, None)
        else:
            with home.opened(report) as shared:
                home.set_up(shared, chosen.providers)
                shared.installed.projects = sorted({*shared.installed.projects, str(root)})
                _install(root, local, shared)
    personal = [documents.home() / name for name in home.PERSONAL]
    for path in (root / documents.GUARDRAILS, root / ".claudeignore", *personal):
        report.kept.pop(str(path), None)  # They are there to be edited.
    return report


def deactivate(root: Path, report: Report) -> None:
    if (root / ".git").exists():
        with _opened(root, report) as local:
            for group in list(local.installed.groups):
                local.sync(group, [])
            kept = local.installed  # All but the person's choices.
            local.installed = Installed(kept.groups, kept.originals, kept.folders, kept.root)
        files.remove(Path(session_state.folder(str(root))))
    if str(root) in receipt.load(home.receipt_path()).projects:
        with home.opened(report) as shared:
            shared.sync(contract_links.global_group(root), [])
            shared.sync(_trust_group(root), [])
            shared.installed.projects.remove(str(root))


def remove_everywhere(report: Report) -> None:
    for root in receipt.load(home.receipt_path()).projects:
        deactivate(Path(root), report)
    if home.receipt_path().exists():
        with home.opened(report) as shared:
            for group in reversed(list(shared.installed.groups)):
                shared.sync(group, [])


@contextmanager
def _opened(root: Path, report: Report) -> Iterator[Receipt]:
    with receipt.opened(receipt_path(root), report) as local:
        local.relocate(str(root))
        yield local


def _install(root: Path, local: Receipt, shared: Receipt | None) -> None:
    """`shared` is the home folder's receipt, or None if nothing outside the project may change."""
    ContractLinks(root, local, shared).make()  # First, because the settings supply what no link does.
    local.sync("settings", _settings(root, local.installed))
    local.sync("exclusions", _exclusions(root, local.installed))
    if "codex" in local.installed.providers:
        _make_codex_trust_hooks(root, local, shared)


def _settings(root: Path, chosen: Installed) -> Iterator[Change]:
    template = assets.path("templates", documents.GUARDRAILS).read_text(encoding="utf-8")
    yield File(str(root / documents.GUARDRAILS), template)
    for name in chosen.providers:
        yield from provider_settings.wanted(name, root, chosen)
        if chosen.project_only and name in provider_settings.PROVIDERS:
            linked_globally = {link.file.name for link in home.skill_links(CLIS[name].folder) if link.is_applied()}
            yield from (link for link in home.skill_links(root / f".{name}") if link.file.name not in linked_globally)


def _exclusions(root: Path, installed: Installed) -> Iterator[Change]:
    """What we made that is true of this machine only stays out of commits."""
    made = [change.file for change in installed.changes() if not installed.originals.get(change.path)]
    exclude = Repo(root).git_dir / "info" / "exclude"
    names = {str(path.relative_to(root)) for path in made if path != exclude}
    for name in sorted(names.difference(_SHAREABLE)):
        escaped = re.sub(r"([][*?\\])", r"\\\1", name)
        yield Lines(str(exclude), f"/{escaped}\n")


def _trust_group(root: Path) -> str:
    return f"trust for {root}"


def _make_codex_trust_hooks(root: Path, local: Receipt, shared: Receipt | None) -> None:
    report = local.report
    if shared is None:
        or_yes = " Or repeat this command with --yes." if local.installed.consent_pending else ""
        report.warnings.append(f"Codex skips hooks until you trust them: start it here, and open /hooks.{or_yes}")
        return
    shared.sync(_trust_group(root), provider_settings.codex_trust(root, local.installed.features))
    if str(provider_settings.codex_config()) in report.written:
        report.notes.append("Codex now trusts this project and Liza's hooks, as it must to run them.")
