"""The spending cap of `liza pair run`."""

from liza.pairing.headless import Halted, Team


class BudgetedTeam(Team):
    """Starts no round once this run has spent `max_cost_usd`."""

    async def _round(self, names: list[str]) -> None:
        cap = self.blackboard.read().increment.config.max_cost_usd
        spent = self.usage.cost_usd or 0
        if cap and spent >= cap:
            raise Halted(
                f"This run has spent ${spent:.2f} of its budget of ${cap:.2f}.",
                remedy="decide whether to go on: each run gets the budget anew, and --budget changes it",
            )
        await super()._round(names)
