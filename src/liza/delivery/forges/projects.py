"""Which project on a forge a repository's remotes stand for."""

import os
import re
import shutil
import subprocess

from liza.delivery.forges import registry
from liza.delivery.forges.base import Project
from liza.git import remotes
from liza.git.repo import Repo
from liza.util.refusal import Refusal

_HOST = r"(?:[^/]*@)?(?P<host>\w[\w.-]*)"
_WEB_URL = re.compile(rf"https?://{_HOST}(?P<port>:\d+)?/(?P<path>.+)")
_SSH_URL = re.compile(rf"(?:ssh|git\+ssh|git)://{_HOST}(?::\d+)?/(?P<path>.+)")
_SSH_SHORT = re.compile(rf"{_HOST}:(?!//)(?P<path>.+)")
_PATH = re.compile(r"[\w.-]+(/[\w.-]+)+")


def from_url(url: str) -> Project | None:
    """None for a folder, or for anything else that is not on a forge."""
    found = _WEB_URL.fullmatch(url) or _SSH_URL.fullmatch(url) or _SSH_SHORT.fullmatch(url)
    if found is None:
        return None
    path = found["path"].strip("/").removesuffix(".git")
    if not _PATH.fullmatch(path):
        return None
    host = found["host"].lower() + (found.groupdict().get("port") or "")
    return Project(re.sub(r"^(www|ssh|altssh)\.(?=git(hub|lab)\.com$)", "", host), path)


def of_remote(repo: Repo, remote: str) -> Project:
    written = repo.settings.get(f"remote.{remote}.url", "")
    rewritten = repo.git("remote", "get-url", "--", remote)  # By `url.BASE.insteadOf`.
    candidates = [project for project in map(from_url, (written, rewritten)) if project]
    for project in candidates:
        if registry.known_by_name(project.host):
            return project
    if candidates and rewritten.startswith("http"):
        return candidates[-1]
    if candidates:
        return _behind_ssh_alias(candidates[-1])
    named = _from_environment()
    if named is None:
        raise Refusal(
            f"The remote {remote} is not a project on {' or '.join(forge.NAME for forge in registry.FORGES)}.",
            remedy=lambda liza: (
                f"`git remote set-url {remote} URL`. Without a forge, use `{liza} ship` and `git push`."
            ),
            code="forge",
        )
    return named


def upstream(repo: Repo) -> Project:
    """Where issues and pull requests are."""
    return of_remote(repo, remotes.upstream(repo))


def _from_environment() -> Project | None:
    for forge in registry.FORGES:
        named = os.environ.get(forge.PROJECT_VARIABLE, "")
        if named.count("/") == 1:
            return from_url(f"https://{registry.configured_host(forge) or forge.PUBLIC_HOST}/{named}")
        if named:
            return from_url(named) or from_url(f"https://{named}")
    return None


def _behind_ssh_alias(project: Project) -> Project:
    """People with two accounts give the forge a second name in their SSH settings."""
    if not shutil.which("ssh"):
        return project
    settings = subprocess.run(["ssh", "-G", project.host], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    found = re.search(r"^hostname (\S+)$", settings.stdout, re.MULTILINE)
    real = from_url(f"ssh://{found[1]}/{project.path}") if found else None
    return real if real and registry.known_by_name(real.host) else project
