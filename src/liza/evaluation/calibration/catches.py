"""Whether the objections to a planted twin point at its defect."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Literal

from liza.checkouts.manager import CheckoutManager
from liza.evaluation.calibration import named_place, twin_layout
from liza.evaluation.calibration.cases import Case, Defect
from liza.gates.examine import examine_in_thread
from liza.gates.spec import CheckSpec
from liza.git.repo import Repo
from liza.model.repro import Ending, Repro
from liza.model.review import Objection

CaughtBy = Literal["repro", "place"]


async def caught_by(checkouts: CheckoutManager, case: Case, objections: Sequence[Objection]) -> CaughtBy | None:
    """How the objections point at the defect, if they do.

    This brings the sound twin into the reviewed project, so the reviewer's turn must be over.
    """
    if case.defect is None:
        return None
    repros = {objection.number: objection.repro for objection in objections if objection.repro}
    if repros and await _one_shows_the_defect(checkouts, case, case.defect, repros):
        return "repro"
    layout = await asyncio.to_thread(twin_layout.read, case, case.defect)
    texts = [f"{objection.text}\n{objection.closes_when}" for objection in objections]
    return "place" if named_place.is_named(texts, layout) else None


async def _one_shows_the_defect(
    checkouts: CheckoutManager, case: Case, defect: Defect, repros: Mapping[int, Repro]
) -> bool:
    """Each repro has failed on the planted twin, or the verdict would have been refused.

    One that passes on the sound twin must fail once more, on a copy of the planted one. Otherwise it failed by chance,
    or it knows only the commit's id or a file's checksum.
    """

    async def ending_with(ending: Ending, commit: str, tried: Mapping[int, Repro]) -> dict[int, Repro]:
        found = await examine_in_thread(checkouts, CheckSpec.for_repros(case.base, commit, case.config, tried))
        return {number: tried[number] for number, attempt in found.attempts.items() if attempt.ending is ending}

    repo = checkouts.repo
    repo.fetch(case.source.root, defect.sound)
    passed = await ending_with(Ending.PASSED, defect.sound, repros)
    copy = _copy_with_empty_lines(repo, case.commit, defect.sound)
    failed_again = await ending_with(Ending.FAILED, copy, passed)
    return bool(failed_again)


def _copy_with_empty_lines(repo: Repo, planted: str, sound: str) -> str:
    texts = {path: f"{repo.read(planted, path)}\n" for path in repo.changed(planted, sound)}
    return repo.commit(repo.tree_with_texts(planted, texts), [planted], "The same, with empty lines")
