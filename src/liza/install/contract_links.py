"""Choosing and making the link by which each CLI finds the contract, so that none gets it twice."""

import os
from pathlib import Path

from liza.hooks import documents
from liza.hooks.clis import CLIS
from liza.install import provider_settings
from liza.install.changes import Change, File, Link
from liza.install.receipt import Receipt

LOCAL_GROUP = "links"
_PLACEHOLDER = "<!-- From `liza init`: keeps OpenCode from reading the contract again in ~/.claude/CLAUDE.md. -->\n"


def global_group(root: Path) -> str:
    """The group, in the home folder's receipt, of the global links that a project needs."""
    return f"links for {root}"


class ContractLinks:
    def __init__(self, root: Path, local: Receipt, shared: Receipt | None) -> None:
        """`shared` is the home folder's receipt, or None if nothing outside the project may change."""
        self._root = root
        self._local = local
        self._shared = shared
        self._chosen = local.installed
        self._report = local.report

    def make(self) -> None:
        links: list[Change] = []
        for name in self._chosen.providers:
            has_it_in_system_prompt = self._chosen.system_prompt and name in provider_settings.HOOK_FILES
            path = None if has_it_in_system_prompt else self._choose_place(name)
            if path:
                links.append(Link(str(path), str(documents.contract(documents.CORE))))
        in_project = [link for link in links if self._is_in_project(link.file)]
        self._local.sync(LOCAL_GROUP, in_project)
        if self._shared:
            elsewhere = [link for link in links if link not in in_project]
            self._shared.sync(global_group(self._root), elsewhere + self._opencode_placeholder(elsewhere))

    def _choose_place(self, name: str) -> Path | None:
        """The project's file if it is free, and otherwise the CLI's global one. A user's file is never replaced."""
        cli = CLIS[name]
        notes = self._report.notes
        has_settings = name in provider_settings.PROVIDERS
        other = self._cli_that_would_read_it_twice(name) if has_settings else None
        if other:
            notes.append(f"{cli.title} gets the contract by its settings: {other} would read a link twice.")
            return None
        places = [self._root / file for file in cli.project_files[:1]]
        if cli.global_file:
            places.append(cli.global_file)
        linked = self._already_linked(places)
        if linked:
            notes.append(f"{cli.title} already finds the contract through {linked}.")
            return linked
        free = self._first_free(places)
        if free is None:
            if self._shared or not has_settings:
                self._report.warnings.append(_why_no_link(name, places))
            return None
        if not self._is_in_project(free):
            notes.append(f"{free} applies to all your projects; --project-only does without it.")
        if name == "mistral":
            notes.append(f'Set system_prompt_id = "liza" in {cli.folder / "config.toml"}.')
        return free

    def _already_linked(self, places: list[Path]) -> Path | None:
        """A global link is preferred. A broken one counts only if it is in this project's receipt."""
        ours = {change.path for change in self._local.installed.changes()}
        for path in reversed(places):
            if documents.is_our_link(path) and (path.exists() or str(path) in ours):
                return path
        return None

    def _first_free(self, places: list[Path]) -> Path | None:
        """A placeholder of ours is removed to make room."""
        for path in places:
            if self._shared is None and not self._is_in_project(path):
                return None
            placeholder = File(str(path), _PLACEHOLDER)
            if self._shared and placeholder.is_applied():
                placeholder.undo()
            if not os.path.lexists(path):
                return path
        return None

    def _cli_that_would_read_it_twice(self, name: str) -> str | None:
        """The title of another active CLI that has a global link, and would also read this one's project file."""
        file = CLIS[name].project_files[0]
        if _has_global_link(name) or documents.is_users_own(self._root / file):
            return None
        for other in self._chosen.providers:
            if _has_global_link(other) and self._would_read(other, file):
                return CLIS[other].title
        return None

    def _would_read(self, name: str, file: str) -> bool:
        """A CLI reads only the first of its project files that exists."""
        for candidate in CLIS[name].project_files:
            if candidate == file:
                return True
            if documents.is_users_own(self._root / candidate):
                return False
        return False

    def _opencode_placeholder(self, global_links: list[Change]) -> list[Change]:
        """With no global file of its own, OpenCode reads Claude Code's, and would get the contract twice."""
        own = CLIS["opencode"].folder / "AGENTS.md"
        fallback = CLIS["claude"].folder / "CLAUDE.md"
        placeholder = File(str(own), _PLACEHOLDER)
        linked = {change.file for change in global_links}
        fallback_is_ours = fallback in linked or documents.is_our_link(fallback)
        gets_it_twice = fallback_is_ours and documents.is_our_link(self._root / "AGENTS.md")
        is_free = placeholder.is_applied() or not (own in linked or os.path.lexists(own))
        if "opencode" in self._chosen.providers and gets_it_twice and is_free:
            return [placeholder]
        return []

    def _is_in_project(self, path: Path) -> bool:
        """A project may be the home folder, and then has the global files in it too."""
        is_global = any(path == cli.global_file for cli in CLIS.values())
        return path.is_relative_to(self._root) and not is_global


def _has_global_link(name: str) -> bool:
    path = CLIS[name].global_file
    return path is not None and documents.is_our_link(path)


def _why_no_link(name: str, places: list[Path]) -> str:
    taken = " and ".join(str(path) for path in places if os.path.lexists(path))
    cause = f"your own files are at {taken}" if taken else "it has no project file"
    if name in provider_settings.PROVIDERS:
        instead = "Its project settings deliver the contract instead."
    else:
        instead = f"Tell it to read {documents.contract(documents.CORE)} first."
    return f"No link for {CLIS[name].title}: {cause}. {instead}"
