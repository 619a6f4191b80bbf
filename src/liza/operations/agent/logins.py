"""What a human must do for a provider that is not logged in, or cannot be launched."""

from liza.model.goal import Need
from liza.model.turn import Outage, Outcome, on_worker

KINDS = ("login", "launch")


def login_needed(outage: Outage, liza: str) -> Need:
    from liza.agents.providers import catalog

    if outage.cause is Outcome.LOGIN_FAILED:
        kind, problem = "login", "is not logged in"
        remedy = outage.remedy or catalog.provider(outage.provider).login_command or "log in"
    else:
        kind, problem = "launch", "cannot be launched"
        remedy = outage.remedy or "correct that (`liza doctor` tries it in the sandbox)"
    return Need(
        kind, f"{outage.name} {problem}: {outage.detail}", f"{on_worker(remedy, outage.where)}, then {liza} run"
    )
