"""The forges that Liza knows, and which of them a host runs."""

import os
import shutil

from liza.delivery.forges.api import Api, ForgeError
from liza.delivery.forges.base import Forge, Project
from liza.delivery.forges.github import GitHub
from liza.delivery.forges.gitlab import GitLab

FORGES: tuple[type[Forge], ...] = (GitHub, GitLab)


def configured_host(forge: type[Forge]) -> str:
    """The host that the user's environment gives to this forge's program, or nothing."""
    return os.environ.get(forge.HOST_VARIABLE, "").rpartition("://")[2].strip("/").lower()


def known_by_name(host: str) -> type[Forge] | None:
    """As far as can be told without asking anyone."""
    for forge in FORGES:
        if host and host == configured_host(forge):
            return forge
    return next((forge for forge in FORGES if host.startswith(f"{forge.NAME.lower()}.")), None)


def forge_of(project: Project) -> Forge:
    forge = known_by_name(project.host) or _logged_in_to(project.host)
    if forge is None:
        logins = " or ".join(f"`{forge.PROGRAM} auth login --hostname {project.host}`" for forge in FORGES)
        raise ForgeError(
            f"Liza cannot tell whether {project.host} runs {' or '.join(forge.NAME for forge in FORGES)}.",
            remedy=f"log in with {logins}.",
        )
    return forge(project)


def _logged_in_to(host: str) -> type[Forge] | None:
    for forge in FORGES:
        if shutil.which(forge.PROGRAM):
            status = Api(forge.PROGRAM, host, {}).run(["auth", "status", "--hostname", host])
            if status.returncode == 0:
                return forge
    return None
