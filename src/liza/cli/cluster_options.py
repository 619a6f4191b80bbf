"""The options by which `liza run` and `liza worker` find each other."""

import os
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import click

from liza.commands.verb import option_group
from liza.util.refusal import Refusal

if TYPE_CHECKING:
    from liza.remote.server import Cluster


declare = option_group(
    click.option("--temporal", metavar="HOST:PORT", help="The Temporal server through which workers get turns."),
    click.option("--exchange", metavar="GIT_URL", help="The repository through which their commits travel."),
    click.option("--insecure", is_flag=True, help="Allow a Temporal server on another machine without TLS."),
)


def take(options: dict[str, Any], *, required: bool = False) -> "Cluster | None":
    """Remove these options from the others. Temporal's library is imported only if they were given."""
    address, url, insecure = (options.pop(key) for key in ("temporal", "exchange", "insecure"))
    if address is None and url is None and not (insecure or required):
        return None
    if not (address and url) or url.startswith("-"):
        raise click.UsageError("Give both --temporal HOST:PORT and --exchange GIT_URL.", click.get_current_context())
    if not find_spec("temporalio"):
        raise Refusal(
            "Other machines need the temporal extra, which is not installed.",
            remedy="in Liza's source folder, pip install '.[temporal]'",
            code="temporal",
        )
    from liza.remote.server import Cluster

    return Cluster(address, os.path.abspath(url) if os.path.exists(url) else url, insecure)


def arguments(cluster: "Cluster | None") -> list[str]:
    if cluster is None:
        return []
    words = ["--temporal", cluster.address, "--exchange", cluster.exchange]
    return [*words, "--insecure"] if cluster.insecure else words
