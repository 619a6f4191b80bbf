"""The issue that a goal is for."""

import re
from contextlib import suppress

from liza.delivery.forges import projects, registry
from liza.delivery.forges.base import Project, Ticket
from liza.git.repo import Repo
from liza.util.refusal import Refusal
from liza.util.text import printable

_NUMBER = re.compile(r"#?([0-9]{1,12})")
_URL = re.compile(r"(?P<project>https?://.+?)(/-)?/(issues|work_items)/(?P<number>[0-9]{1,12})/?([?#].*)?")


def read(repo: Repo, number_or_url: str | int) -> Ticket:
    """A number is an issue of the repository's own project; a URL may name any."""
    project, number = parse(str(number_or_url))
    ticket = registry.forge_of(project or projects.upstream(repo)).ticket(number)
    return Ticket(ticket.number, printable(ticket.title).strip(), printable(ticket.body).strip(), ticket.url)


def reference(repo: Repo, url: str) -> str:
    """How a pull request of this repository names the issue."""
    with suppress(Refusal):  # The repository may have no remote on a forge.
        project, number = parse(url)
        ours = projects.upstream(repo)
        if project and (project.host, project.path.lower()) == (ours.host, ours.path.lower()):
            return f"#{number}"
    return url


def parse(given: str) -> tuple[Project | None, int]:
    number = _NUMBER.fullmatch(given.strip())
    if number:
        return None, int(number[1])
    url = _URL.fullmatch(given.strip())
    project = projects.from_url(url["project"]) if url else None
    if url is None or project is None:
        raise Refusal(
            f"'{given:.200}' is not an issue.",
            remedy="give its number, or its URL, such as https://github.com/OWNER/NAME/issues/7.",
        )
    return project, int(url["number"])
