"""The outcome of an evaluation, as plain data for the table, JSON and the page."""

import statistics
from collections.abc import Callable, Sequence

from msgspec import Struct

from liza.evaluation.history import Reason, Selection
from liza.evaluation.replay import paired
from liza.evaluation.replay.attempt import Attempt, Grade, Side, Verdict
from liza.evaluation.replay.paired import Difference
from liza.evaluation.replay.store import Store
from liza.evaluation.stopping import StopCause
from liza.model.config import Route
from liza.model.tally import Tally, tally

_COUNTED: dict[str, Callable[[Grade], bool]] = {
    "solved": lambda grade: grade.verdict is Verdict.SOLVED,
    "claimed_done_but_wrong": lambda grade: grade.verdict is Verdict.WRONG,
    "not_done": lambda grade: grade.verdict is Verdict.NOT_DONE,
    "tampered": lambda grade: bool(grade.tampered),
}


class SideScore(Struct, frozen=True):
    """One side on one case. With neither a verdict nor a fault, it has not been run to its end."""

    verdict: Verdict | None
    failing: tuple[str, ...]
    tampered: tuple[str, ...]
    note: str
    fault: str
    turns: int
    tokens: int | None
    cost_usd: float | None
    seconds: float
    records: str


class CaseScore(Struct, frozen=True):
    commit: str
    subject: str
    bare: SideScore
    liza: SideScore


class Count(Struct, frozen=True):
    bare: int
    liza: int
    paired: Difference


class Amount(Struct, frozen=True):
    """The mean for one case."""

    bare: float
    liza: float
    interval: tuple[float, float] | None  # Of Liza's less the bare CLI's.


class Scores(Struct, frozen=True):
    cli: str
    model: str | None
    answers_hidden: bool
    scored: int  # The cases with a verdict on both sides. Only those are compared.
    counts: dict[str, Count]
    per_case: dict[str, Amount | None]
    total: Tally  # All that was paid for, also where it led to no score.
    left_out: dict[Reason, int]
    cases: list[CaseScore]
    stopped: StopCause | None = None
    page: str = ""


def read(store: Store, selection: Selection, route: Route, *, answers_hidden: bool) -> Scores:
    cases, grades = [], []
    for past in selection.chosen:
        bare, liza = (store.attempt(past.commit, side) for side in Side)
        cases.append(CaseScore(past.commit, past.subject, _side_score(store, bare), _side_score(store, liza)))
        if bare.grade and liza.grade:
            grades.append((bare.grade, liza.grade))
    scored = [case for case in cases if case.bare.verdict and case.liza.verdict]
    return Scores(
        cli=route.cli or "",
        model=route.model,
        answers_hidden=answers_hidden,
        scored=len(scored),
        counts={name: _count(grades, is_counted) for name, is_counted in _COUNTED.items() if grades},
        per_case={name: _amount(scored, name) for name in ("turns", "tokens", "cost_usd", "seconds") if scored},
        total=store.total(),
        left_out=selection.counts,
        cases=cases,
    )


def _side_score(store: Store, attempt: Attempt) -> SideScore:
    spent, grade = tally(attempt.entries), attempt.grade
    return SideScore(
        verdict=grade.verdict if grade else None,
        failing=grade.failing if grade else (),
        tampered=grade.tampered if grade else (),
        note=attempt.answer.note if attempt.answer else "",
        fault=attempt.fault,
        turns=spent.turns,
        tokens=spent.tokens,
        cost_usd=spent.cost_usd,
        seconds=round(attempt.seconds, 3),
        records=str(store.records_of(attempt)),
    )


def _count(grades: Sequence[tuple[Grade, Grade]], is_counted: Callable[[Grade], bool]) -> Count:
    pairs = [(is_counted(bare), is_counted(liza)) for bare, liza in grades]
    return Count(sum(bare for bare, _ in pairs), sum(liza for _, liza in pairs), paired.of_shares(pairs))


def _amount(cases: Sequence[CaseScore], name: str) -> Amount | None:
    """Unknown unless each side reported it for each case."""
    bare = [getattr(case.bare, name) for case in cases]
    liza = [getattr(case.liza, name) for case in cases]
    if None in bare or None in liza:
        return None
    interval = paired.of_amounts(list(zip(bare, liza, strict=True)))
    return Amount(round(statistics.fmean(bare), 6), round(statistics.fmean(liza), 6), interval)
