import shutil
import time
from typing import Any

import click

from liza.agents.providers import catalog
from liza.cli import cluster_options, progress
from liza.commands.call import Call, Reply
from liza.commands.verb import Section, verb
from liza.execution import sandbox
from liza.git import command as git
from liza.util.text import printable

_PROGRAMS = ("exec", "acp")


@verb("worker", Section.RUN)
@cluster_options.declare
@click.option("--slots", type=click.IntRange(1, 256), default=2, show_default=True, help="Turns at once.")
@click.option(
    "--cli", "clis", multiple=True, help="A CLI to offer; repeatable. [default: all that are installed, programs too]"
)
def command(call: Call, /, slots: int, clis: tuple[str, ...], **options: Any) -> Reply:
    """Lend this machine to `liza run --temporal`, until interrupted.

    It runs whatever commands that run sends, with this machine's own logins.
    """
    cluster = cluster_options.take(options, required=True)
    assert cluster
    from liza.remote import worker

    git.require_git()
    if clis:
        offered = [name if name in _PROGRAMS else catalog.installed(name).name for name in clis]
    else:
        installed = [name for name, provider in catalog.known().items() if shutil.which(provider.executable)]
        offered = [*installed, *_PROGRAMS]

    def say(text: str) -> None:
        print(f"[{time.strftime('%H:%M:%S')}] {printable(text)}", file=progress.stream_for(call.json), flush=True)

    if not sandbox.available():
        say(f"No sandbox, because {sandbox.choose(network=True).why}: agents can read and write whatever you can.")
    name = worker.serve(cluster, offered, slots, say)
    return Reply({"worker": name}, f"{name} has left, and handed back what was unfinished.")
