"""What to tell a user whose login may be in the keyring, which the sandbox hides."""

import os
import re
import shlex
from pathlib import Path
from urllib.parse import unquote

from liza.agents.providers.base import Provider
from liza.checkouts.checkout import Checkout
from liza.execution.sandboxes import policy


def login_remedy(provider: Provider, checkout: Checkout, liza: str) -> str:
    """Empty where the sandbox cannot be the cause."""
    bus = _hidden_session_bus(checkout) if provider.login_without_keyring else None
    if bus is None:
        return ""
    opened = shlex.quote(",".join([*checkout.config.sandbox_writable, str(bus)]))
    return (
        f"{provider.login_command}. If you are logged in, the login may be in the keyring, which the sandbox hides:"
        f" {provider.login_without_keyring}. Or open the keyring, which lets agents and tests read every secret in it"
        f" and start programs outside the sandbox: {liza} config set sandbox_writable {opened}"
    )


def _hidden_session_bus(checkout: Checkout) -> Path | None:
    """The keyring is reached through it."""
    if not (checkout.sandbox and checkout.sandbox.hides_sockets):
        return None
    named = re.search(r"unix:path=([^,;]+)", os.environ.get("DBUS_SESSION_BUS_ADDRESS", ""))
    runtime = os.environ.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}"
    bus = Path(unquote(named[1])) if named else Path(runtime, "bus")
    if not os.path.exists(bus):
        return None
    access = policy.build(checkout.repo, checkout.config, writable=[]).access
    real = bus.resolve()
    nearest_rule = next((access[path] for path in (real, *real.parents) if path in access), "read")
    return bus if nearest_rule == "none" else None
