"""What a human must do for a provider that is not logged in."""

from liza.model.goal import Need
from liza.model.turn import Outage, on_worker


def login_needed(outage: Outage) -> Need:
    from liza.agents.providers import catalog

    command = on_worker(catalog.provider(outage.provider).login_command or "log in", outage.where)
    return Need("login", f"{outage.name} is not logged in: {outage.detail}", f"{command}, then liza run")
