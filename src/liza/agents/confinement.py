"""The sandbox and the variables of a turn. The trial of a CLI gets the same."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

from liza import client
from liza.agents.providers.base import Launch, Provider
from liza.agents.turn_socket import TurnSocket
from liza.checkouts.checkout import Checkout
from liza.execution import process
from liza.execution.sandboxes import policy
from liza.execution.sandboxes.placeholders import placeholder_settings
from liza.languages import registry


def blank_launch(checkout: Checkout, scratch: Path) -> Launch:
    """A launch in this checkout, with no prompt yet."""
    sandboxed = checkout.sandbox is not None
    writable = () if sandboxed else _writable_folders(checkout)
    root = checkout.repo.root
    return Launch("", "", checkout.path, scratch, sandboxed, config=checkout.config, project=root, writable=writable)


def _writable_folders(checkout: Checkout) -> tuple[Path, ...]:
    """What Liza's sandbox would let a turn write, outside its checkout."""
    home = Path.home()
    caches = [*policy.user_caches(home), home / "Library/Caches", *registry.download_caches(home)]
    caches = [folder for folder in caches if not checkout.repo.root.is_relative_to(folder.resolve())]
    folders = [*caches, *policy.granted_paths(checkout.repo, checkout.config)]
    return tuple(dict.fromkeys(folder.resolve() for folder in folders if os.path.isdir(folder)))


def environment(checkout: Checkout, provider: Provider, socket: TurnSocket) -> dict[str, str]:
    env = checkout.environment() | provider.cloud_variables()
    if not checkout.config.use_api_keys:
        env = {key: value for key, value in env.items() if key not in provider.key_variables}
    return env | {"PATH": f"{socket.bin}:{env.get('PATH', os.defpath)}", client.VARIABLE: str(socket.address)}


@contextmanager
def turn_command(
    checkout: Checkout, provider: Provider, argv: Sequence[str], env: Mapping[str, str], scratch: Path
) -> Iterator[process.Command]:
    """Any command, for `process.run`, in the sandbox that a turn of this provider gets. `scratch` has its socket."""
    state, settings = provider.state_paths(), provider.settings_paths()
    for path in state:
        if not (path.suffix or path.exists()):  # The sandbox can open only what exists.
            path.mkdir(parents=True, exist_ok=True)
    protects_settings = checkout.sandbox is not None and checkout.sandbox.protects_inside_writable
    with (
        placeholder_settings(settings) if protects_settings else nullcontext(),
        checkout.confined(argv, env, "turn", writable=[scratch, *state], protected=settings) as command,
    ):
        yield command
