"""The scores as one HTML page that needs no other file and no network."""

import time

from liza.evaluation.replay import wording
from liza.evaluation.replay.scores import Scores
from liza.evaluation.wording import left_out
from liza.gates.results import format_list
from liza.reports.html.page import templates
from liza.util.text import printable

_TONES = {"solved": "done", "claimed_done_but_wrong": "failed", "not_done": "abandoned", None: "open"}


def render(scores: Scores, project: str) -> str:
    template = templates().get_template("eval.html")
    page = template.render(
        scores=scores,
        project=project,
        now=time.time(),
        wording=wording,
        left_out=left_out(scores.left_out),
        tones=_TONES,
        format_list=format_list,
    )
    return printable(page)
