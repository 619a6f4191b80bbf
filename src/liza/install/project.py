"""Activating the contract in a project, and taking it out again."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from liza import assets
from liza.git.repo import Repo
from liza.hooks import documents, session_state
from liza.hooks.clis import CLIS
from liza.install import home, native, receipt
from liza.install.changes import Change, File, Lines, Link
from liza.install.receipt import Receipt, Report, Stored
from liza.util import files

_SHAREABLE = (documents.GUARDRAILS, ".claudeignore", *native.HOOK_FILES.values())
_PLACEHOLDER = "<!-- From `liza init`: keeps OpenCode from reading the contract again in ~/.claude/CLAUDE.md. -->\n"


def receipt_path(root: Path) -> Path:
    """Beside git's own data, since deleting `.liza/` is how people start a goal afresh."""
    return Path(Repo(root).git("rev-parse", "--absolute-git-dir")) / "liza-installed.json"


def choices(root: Path) -> Stored:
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
        chosen = local.stored
        chosen.providers = [name for name in CLIS if name in {*chosen.providers, *providers}]
        if project_only is not None:
            chosen.project_only = project_only
            chosen.consent_pending = consent_pending
        if system_prompt is not None:
            chosen.system_prompt = system_prompt
        switches = {**dict.fromkeys(chosen.features, True), **(features or {})}
        chosen.features = sorted(name for name, is_on in switches.items() if is_on)
        if chosen.project_only:
            _Activation(root, local, None).run()
        else:
            with home.opened(report) as shared:
                home.set_up(shared, chosen.providers)
                shared.stored.projects = sorted({*shared.stored.projects, str(root)})
                _Activation(root, local, shared).run()
    for path in (root / documents.GUARDRAILS, root / ".claudeignore", *(documents.home() / n for n in home.PERSONAL)):
        report.kept.pop(str(path), None)  # They are there to be edited.
    return report


def deactivate(root: Path, report: Report) -> None:
    if (root / ".git").exists():
        with _opened(root, report) as local:
            for group in list(local.stored.groups):
                local.settle(group, [])
            kept = local.stored
            local.stored = Stored(kept.groups, kept.originals, kept.folders, kept.root)  # Without any choice.
        files.remove(Path(session_state.folder(str(root))))
    if str(root) in receipt.load(home.receipt_path()).projects:
        with home.opened(report) as shared:
            for group in [group for group in shared.stored.groups if group.endswith(f" for {root}")]:
                shared.settle(group, [])
            shared.stored.projects.remove(str(root))


def remove_everywhere(report: Report) -> None:
    for root in receipt.load(home.receipt_path()).projects:
        deactivate(Path(root), report)
    if home.receipt_path().exists():
        with home.opened(report) as shared:
            for group in reversed(list(shared.stored.groups)):
                shared.settle(group, [])


@contextmanager
def _opened(root: Path, report: Report) -> Iterator[Receipt]:
    with receipt.opened(receipt_path(root), report) as local:
        local.relocate(str(root))
        yield local


def _why_no_link(name: str, places: list[Path]) -> str:
    taken = " and ".join(str(path) for path in places if os.path.lexists(path))
    cause = f"your own files are at {taken}" if taken else "it has no project file"
    if name in native.NATIVE:
        instead = "Its project settings deliver the contract instead."
    else:
        instead = f"Tell it to read {documents.contract(documents.CORE)} first."
    return f"No link for {CLIS[name].title}: {cause}. {instead}"


class _Activation:
    def __init__(self, root: Path, local: Receipt, shared: Receipt | None) -> None:
        self.root = root
        self.local = local
        self.shared = shared  # None if nothing outside the project may change.
        self.chosen = local.stored
        self.report = local.report

    def run(self) -> None:
        root, chosen = self.root, self.chosen
        self._link()  # First, because the rest supplies what no link does.
        template = assets.path("templates", documents.GUARDRAILS).read_text(encoding="utf-8")
        wanted: list[Change] = [File(str(root / documents.GUARDRAILS), template)]
        for name in chosen.providers:
            wanted += native.wanted(name, root, chosen)
            if chosen.project_only and name in native.NATIVE:
                everywhere = {link.file.name for link in home.skill_links(CLIS[name].folder) if link.holds()}
                wanted += [link for link in home.skill_links(root / f".{name}") if link.file.name not in everywhere]
        self.local.settle("settings", wanted)
        self.local.settle("exclusions", self._exclusions())
        if "codex" in chosen.providers:
            self._trust()

    def _link(self) -> None:
        links: list[Change] = []
        for name in self.chosen.providers:
            if self.chosen.system_prompt and name in native.HOOK_FILES:
                continue
            path = self._place(name)
            if path:
                links.append(Link(str(path), str(documents.contract(documents.CORE))))
        here = [link for link in links if self._is_local(link.file)]
        self.local.settle("links", here)
        if self.shared:
            elsewhere = [link for link in links if link not in here]
            self.shared.settle(f"links for {self.root}", elsewhere + self._placeholder(elsewhere))

    def _place(self, name: str) -> Path | None:
        """The project's file if it is free, and otherwise the CLI's global one. A user's file is never replaced."""
        cli = CLIS[name]
        places = [self.root / file for file in cli.project_files[:1]]
        if cli.global_file:
            places.append(cli.global_file)
        ours = {change.path for change in self.local.made()}
        other = name in native.NATIVE and self._would_get_it_twice(name)
        if other:
            self.report.notes.append(f"{cli.title} gets the contract by its settings: {other} would read a link twice.")
            return None
        for path in reversed(places):
            if documents.is_our_link(path) and (path.exists() or str(path) in ours):
                self.report.notes.append(f"{cli.title} already finds the contract through {path}.")
                return path
        for path in places:
            if self.shared is None and not self._is_local(path):
                break
            placeholder = File(str(path), _PLACEHOLDER)
            if self.shared and placeholder.holds():
                placeholder.undo()
            if not os.path.lexists(path):
                if not self._is_local(path):
                    self.report.notes.append(f"{path} applies to all your projects; --project-only does without it.")
                if name == "mistral":
                    self.report.notes.append(f'Set system_prompt_id = "liza" in {cli.folder / "config.toml"}.')
                return path
        if self.shared or name not in native.NATIVE:
            self.report.warnings.append(_why_no_link(name, places))
        return None

    def _would_get_it_twice(self, name: str) -> str | None:
        """Another active CLI that has a global link, and would also read a link in this one's project file."""
        linked = [key for key, cli in CLIS.items() if cli.global_file and documents.is_our_link(cli.global_file)]
        file = CLIS[name].project_files[0]
        if name in linked or documents.is_users_own(self.root / file):
            return None
        for other in (CLIS[key] for key in linked if key in self.chosen.providers):
            read = [each for each in other.project_files if each == file or documents.is_users_own(self.root / each)]
            if read[:1] == [file]:
                return other.title
        return None

    def _placeholder(self, coming: list[Change]) -> list[Change]:
        """With no global file of its own, OpenCode reads Claude Code's, and would get the contract twice."""
        own = CLIS["opencode"].folder / "AGENTS.md"
        fallback = CLIS["claude"].folder / "CLAUDE.md"
        placeholder = File(str(own), _PLACEHOLDER)
        linked = {change.file for change in coming}
        fallback_is_ours = fallback in linked or documents.is_our_link(fallback)
        gets_it_twice = fallback_is_ours and documents.is_our_link(self.root / "AGENTS.md")
        is_free = placeholder.holds() or not (own in linked or os.path.lexists(own))
        if "opencode" in self.chosen.providers and gets_it_twice and is_free:
            return [placeholder]
        return []

    def _is_local(self, path: Path) -> bool:
        return path.is_relative_to(self.root) and path not in [cli.global_file for cli in CLIS.values()]

    def _exclusions(self) -> list[Change]:
        """What we made that is true of this machine only stays out of commits."""
        made = [change.file for change in self.local.made() if not self.chosen.originals.get(change.path)]
        exclude = Repo(self.root).git_dir / "info" / "exclude"
        names = {str(path.relative_to(self.root)) for path in made if path != exclude}.difference(_SHAREABLE)
        return [Lines(str(exclude), "/" + re.sub(r"([][*?\\])", r"\\\1", name) + "\n") for name in sorted(names)]

    def _trust(self) -> None:
        if self.shared:
            self.shared.settle(f"trust for {self.root}", native.codex_trust(self.root, self.chosen.features))
            if str(CLIS["codex"].folder / "config.toml") in self.report.written:
                self.report.notes.append("Codex now trusts this project and Liza's hooks, as it must to run them.")
        else:
            or_yes = " Or repeat this command with --yes." if self.chosen.consent_pending else ""
            self.report.warnings.append(
                f"Codex skips hooks until you trust them: start it here, and open /hooks.{or_yes}"
            )
