"""Having a reviewer judge each twin."""

import asyncio
import random
from collections.abc import Callable, Sequence

from liza.evaluation import hiding
from liza.evaluation.calibration import case_review
from liza.evaluation.calibration.case_review import CaseReview
from liza.evaluation.calibration.cases import Case, Twins
from liza.evaluation.stopping import StopCause
from liza.model.config import Route
from liza.model.turn import PROVIDER_FAILURES
from liza.supervisor.main_loop import catch_signals
from liza.supervisor.runner import run_loop
from liza.util.files import scratch_folder

_AT_ONCE = 3


class Calibration:
    def __init__(self, chosen: Sequence[Twins], route: Route, *, of_one_project: bool = False) -> None:
        """In one project, a later commit holds an earlier one's answer. So its reviews share neither time nor cache."""
        self.route = route
        self.reviews: list[CaseReview] = []
        self.stopped: StopCause | None = None
        self._cases = [case for twins in chosen for case in twins]
        self._waiting = random.sample(chosen, len(chosen))
        self._of_one_project = of_one_project
        self._may_go_on = True

    @property
    def planned(self) -> int:
        return len(self._cases)

    def run(self, on_review: Callable[[int], None]) -> None:
        """Review the cases in random order, until Ctrl-C or until the provider refuses to go on.

        `on_review` is told how many are done. Afterwards `reviews` has those, in the order of the cases.
        """
        run_loop(self._review_side_by_side(on_review))
        self.reviews.sort(key=lambda review: self._cases.index(review.case))

    async def _review_side_by_side(self, on_review: Callable[[int], None]) -> None:
        at_once = 1 if self._of_one_project else _AT_ONCE
        tasks = [asyncio.create_task(self._review_in_turn(on_review)) for _ in range(at_once)]

        def interrupt() -> None:
            self.stopped = StopCause.INTERRUPTED
            self._may_go_on = False
            for task in tasks:
                task.cancel()

        catch_signals(interrupt)
        ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_EXCEPTION)
        self._may_go_on = False
        for task in ended:
            if not task.cancelled():
                task.result()  # Raises what it raised.

    async def _review_in_turn(self, on_review: Callable[[int], None]) -> None:
        """Both twins go to the same task, so that they are never reviewed at once."""
        while self._waiting:
            twins = self._waiting.pop()
            for case in random.sample(twins, 2):
                if not self._may_go_on:
                    return
                review = await self._review(case)
                self.reviews.append(review)
                on_review(len(self.reviews))
                if review.outcome in PROVIDER_FAILURES:
                    self._may_go_on = False

    async def _review(self, case: Case) -> CaseReview:
        if not self._of_one_project:
            return await case_review.run(case, self.route)
        with scratch_folder() as folder, hiding.own_cache(folder):
            return await case_review.run(case, self.route)
