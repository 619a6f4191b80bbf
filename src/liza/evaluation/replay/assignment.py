"""What either side is given to work on."""

from collections.abc import Callable
from dataclasses import dataclass

from liza.checkouts.manager import CheckoutManager
from liza.evaluation.replay.attempt import Attempt
from liza.model.config import Config, Route


@dataclass
class Assignment:
    checkouts: CheckoutManager  # Of a repository that ends at `base`.
    base: str
    request: str
    route: Route
    config: Config
    budget_left: float | None  # In dollars, of the whole evaluation.
    attempt: Attempt
    on_save: Callable[[Attempt], None]
    say: Callable[[str], None]

    def save(self, attempt: Attempt) -> None:
        self.attempt = attempt
        self.on_save(attempt)
